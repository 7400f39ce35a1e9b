"""Times each feature through the command line and Python, small and large, with peak memory.

    python benchmarks/commands.py [NAME...] [--only command|python]

Compiled kernels are warm once used. Seeds are new each time, so references are not cached,
except in `eval-1000-cached`, which follows `eval-1000`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np

from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose

COMMAND = str(Path(sys.executable).with_name("skillkit"))
SEED = int(time.time())
MOTION_SECONDS = (3, 60)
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
    "eval-1000-cached": (
        f"eval pick --episodes 1000 --seed {SEED}",
        f"sk.evaluate('pick', episodes=1000, seed={SEED})",
    ),
    "dream-1000": ("dream pick -n 1000 --seed {seed}", "sk.dream('pick', 1000, seed={seed})"),
    "chain": (
        "chain open_drawer pick --episodes 10 --seed {seed}",
        "sk.chain(['open_drawer', 'pick'], episodes=10, seed={seed})",
    ),
    "report": ("report kick --episodes 10", "sk.report(['kick'], episodes=10)"),
    "export": (
        "export open_drawer:deployable --out b",
        "sk.export('open_drawer:deployable', 'b')",
    ),
    **{
        f"{name}-{seconds}s": (line.replace("FILE", file), call.replace("FILE", repr(file)))
        for seconds in MOTION_SECONDS
        for file in [f"sway{seconds}.npz"]
        for name, line, call in (
            ("convert", "motion convert FILE --out a.npz", "sk.convert_motion(FILE, 'a.npz')"),
            ("inspect", "motion inspect FILE", "sk.inspect_motion(FILE)"),
            ("track", "track FILE", "sk.track(FILE)"),
        )
    },
    "video": ("play pick --video a.mp4", "sk.play('pick', video='a.mp4')"),
}


def write_motions(folder: str) -> None:
    """A standing G1 that turns its waist and swings its arms."""
    robot = g1().body
    for seconds in MOTION_SECONDS:
        poses = np.tile(standing_pose(robot), (seconds * 30 + 1, 1))
        upper_body = 7 + robot.joint_names.index("waist_yaw_joint")
        poses[:, upper_body:] += 0.15 * np.sin(np.arange(len(poses)) / 10)[:, None]
        parts = {"root_pos": poses[:, :3], "root_quat": poses[:, 3:7], "joint_pos": poses[:, 7:]}
        np.savez(f"{folder}/sway{seconds}.npz", fps=30, joint_names=robot.joint_names, **parts)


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*CASES])
    parser.add_argument("--only", choices=("command", "python"))
    given, seeds = parser.parse_args(), count(SEED + 1)
    for name in given.names:
        line, call = CASES[name]
        line = line.format(seed=SEED if name == "eval-1000" else next(seeds))
        program = f"import skillkit as sk; print({call.format(seed=next(seeds))})"
        ways = {"command": [COMMAND, *line.split()], "python": [sys.executable, "-c", program]}
        for interface in [given.only] if given.only else ways:
            with tempfile.TemporaryDirectory() as scratch:
                write_motions(scratch)
                found = measure(ways[interface], scratch)
            print(json.dumps({"case": name, "interface": interface, **found}), flush=True)
