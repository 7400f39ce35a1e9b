"""Trains skills with default settings, then measures the result on 1,000 fresh goals.

python benchmarks/skills.py SKILL...
"""

import json
import math
import statistics
import sys
import tempfile
from pathlib import Path

from commands import COMMAND, measure

SEEDS = (0, 1, 2)


def seconds_to(rate: float, run: str) -> float:
    lines = map(json.loads, (Path(run) / "log.jsonl").read_text().splitlines())
    passed = (line["seconds"] for line in lines if line.get("validation/success", 0) >= rate)
    return next(passed, math.inf)


if __name__ == "__main__":
    for skill in sys.argv[1:]:
        times = []
        for seed in SEEDS:
            with tempfile.TemporaryDirectory() as run:
                train = ["train", skill, "--out", run, "--seed", str(seed)]
                for words in (train, ["eval", run, "--episodes", "1000"]):
                    print(json.dumps({"skill": skill, **measure([COMMAND, *words, "--json"])}))
                times.append(seconds_to(0.95, run))
        print(json.dumps({"skill": skill, "median_seconds_to_95": statistics.median(times)}))
