"""Times each feature through the command line and Python, small and large, with peak memory.

    python benchmarks/commands.py [NAME...]

Compiled kernels are warm once used. Seeds are new each time, so references are not cached.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("skillkit"))
SEED = int(time.time())
CASES = {
    "help": ("--help", "sk.__all__"),
    "list": ("list", "sk.list_skills()"),
    "check": ("check pick", "sk.check('pick')"),
    "dream-1": ("dream pick -n 1 --seed {seed}", "sk.dream('pick', 1, seed={seed})"),
    "dream-100": ("dream pick -n 100 --seed {seed}", "sk.dream('pick', 100, seed={seed})"),
    "eval-10": (
        "eval pick --episodes 10 --seed {seed}",
        "sk.evaluate('pick', episodes=10, seed={seed})",
    ),
    "eval-1000": (
        "eval pick --episodes 1000 --seed {seed}",
        "sk.evaluate('pick', episodes=1000, seed={seed})",
    ),
    "video": ("play pick --video a.mp4", "sk.play('pick', video='a.mp4')"),
}


def resident_megabytes(pid: int) -> float:
    """Of a process and its children, from Linux's process table."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0.0
    own = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
    return own + sum(resident_megabytes(int(child)) for child in children)


def measure(arguments: list[str], folder: str | None = None) -> dict[str, object]:
    began, peak = time.monotonic(), 0.0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(arguments, cwd=folder, stdout=output)
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process.pid))
            time.sleep(0.02 if time.monotonic() - began < 10 else 0.25)
        seconds = round(time.monotonic() - began, 2)
        output.seek(0)
        result = {"seconds": seconds, "megabytes": round(peak), "status": process.returncode}
        return result | {"output": output.read()}


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        line, call = (text.format(seed=SEED + i) for i, text in enumerate(CASES[name]))
        python = [sys.executable, "-c", f"import skillkit as sk; print({call})"]
        for interface, arguments in {"command": [COMMAND, *line.split()], "python": python}.items():
            with tempfile.TemporaryDirectory() as scratch:
                print(
                    json.dumps(
                        {"case": name, "interface": interface, **measure(arguments, scratch)}
                    )
                )
