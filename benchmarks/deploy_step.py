"""Times the runner's control step: reading the state, the checks, the policy, and sending.

python benchmarks/deploy_step.py BUNDLE
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from skillkit_deploy import deploy
from skillkit_deploy.bundle import PERIOD
from skillkit_deploy.state import Phase

STEPS = 1000


def timed_steps(bundle: str) -> np.ndarray:
    """Of each step that ran the policy in one episode: its seconds, and those since it was due."""
    with tempfile.TemporaryDirectory() as folder:
        # A stall belongs in the figures, and must not end the episode.
        deploy(bundle, out=folder, hold=10, limits={"late": 5, "stale": 5})
        with np.load(Path(folder, "steps.npz")) as log:
            running = np.isin(log["phase"], (Phase.RUN, Phase.HOLD))
            if not running.any():
                sys.exit("The policy never ran. `skillkit deploy` shows why.")
            late = log["time"] - PERIOD * np.arange(len(running))
            return np.column_stack([log["seconds"], log["seconds"] + late])[running]


if __name__ == "__main__":
    seconds = np.empty((0, 2))
    while len(seconds) < STEPS:
        seconds = np.vstack([seconds, timed_steps(sys.argv[1])])
    figures = {
        f"{clock}_p{percent}_ms": round(1000 * np.percentile(column, percent), 3)
        for clock, column in zip(("step", "since_due"), seconds.T, strict=True)
        for percent in (50, 99)
    }
    print(json.dumps({"steps": len(seconds), **figures}))
