"""Default training's time to 95% on three seeds, and the first seed's policy in both engines.

python benchmarks/skills.py SKILL... [--seeds 0 1 2] [--episodes 200] [--out FOLDER]
"""

import argparse
import json
import math
import statistics
import tempfile
from pathlib import Path

from commands import COMMAND, measure

GOAL = 0.95


def trained(skill: str, run: Path, seed: int, *options: str) -> dict[str, float]:
    """Seconds are from the command's start."""
    words = ["train", skill, "--out", str(run), "--seed", str(seed), "--json", *options]
    timed = measure([COMMAND, *words])
    first = json.loads((run / "log.jsonl").read_text().splitlines()[0])
    found = json.loads(str(timed["output"]))
    return found | {"first_update": first["seconds"], "megabytes": timed["megabytes"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--episodes", default="200")
    parser.add_argument("--out", type=Path, help="keeps the runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for skill in given.skills:
            runs = [(given.out or Path(scratch)) / f"{Path(skill).name}-{s}" for s in given.seeds]
            times = []
            for run, seed in zip(runs, given.seeds, strict=True):
                found = trained(skill, run, seed, "--set", f"train.target={GOAL}")
                times.append(found["seconds"] if found["success_rate"] >= GOAL else math.inf)
                print(json.dumps({"skill": skill, "seed": seed, **found}), flush=True)
            summary = {"skill": skill, "median_seconds": statistics.median(times)}
            for sim in ("genesis", "mujoco"):
                words = ["eval", str(runs[0]), "--episodes", given.episodes, "--sim", sim, "--json"]
                played = json.loads(str(measure([COMMAND, *words])["output"]))
                summary[sim] = {key: played[key] for key in ("success_rate", "failures")}
            print(json.dumps(summary), flush=True)
