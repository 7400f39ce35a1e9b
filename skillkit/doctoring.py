"""`doctor`: what this machine has, and what it lacks."""

import subprocess
import sys
from typing import Any

import torch

from skillkit.caches import cache_dir
from skillkit.errors import SkillkitError
from skillkit.runs import versions
from skillkit.sim.opengl import INSTALL_LINE, require_opengl
from skillkit.workers import available_cores

# In a process of its own, since a broken driver can take the interpreter down.
_PROBE = """
from skillkit.sim.opengl import prefer_offscreen
prefer_offscreen()
import mujoco, os
context = mujoco.GLContext(8, 8)
context.make_current()
print(os.environ.get("MUJOCO_GL", "native"))
"""


def doctor() -> dict[str, Any]:
    """Versions, devices, OpenGL and caches, with `problems` that would stop training."""
    found, opengl = versions(), None
    problems = [f"{name} is not installed." for name, version in found.items() if not version]
    try:
        require_opengl()
        probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True)
        opengl = probe.stdout.strip() or None
        if not opengl:
            cause = probe.stderr.strip().rpartition("\n")[2]
            problems.append(f"No OpenGL context opens ({cause}). Try: {INSTALL_LINE}")
    except SkillkitError as error:
        problems.append(str(error))
    gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    size = sum(path.stat().st_size for path in cache_dir().rglob("*") if path.is_file())
    return {
        "ok": not problems,
        "problems": problems,
        "versions": found,
        "devices": {"workers": available_cores(), "gpus": gpus},
        "opengl": opengl,
        "cache": {"cache_folder": str(cache_dir()), "cache_megabytes": round(size / 1e6)},
    }
