"""Success through `deploy`, in real time, on the goals that `eval` draws.

    python benchmarks/deployed.py RUN... [--episodes 20] [--seed 0]

The simulated robot's true motion is judged by the rules of `eval`. Its log holds no forces, so each
frame's contacts come from one step out of the logged state before it, under the logged targets.
"""

import argparse
import json
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import skillkit_deploy
import torch
from skillkit_deploy.state import Phase

import skillkit as sk
from skillkit.dreams import Purpose, dream_goals
from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.sim.world import SUBSTEPS
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained


class Replay:
    """A simulator that goes through a log, whatever it is told to do."""

    def __init__(self, simulator, log: Path, joints: list[str]) -> None:
        self._simulator, self.device = simulator, simulator.device
        self.configure, self.write = simulator.configure, simulator.write
        truth, steps = np.load(log / "episode.npz"), np.load(log / "steps.npz")
        order = [steps["joint_names"].tolist().index(name) for name in joints]
        targets = steps["targets"][steps["phase"] >= Phase.RUN][:, order]
        qpos, qvel, targets = (
            torch.tensor(values[:, None]).float()
            for values in (truth["qpos"], truth["qvel"], targets)
        )
        self._steps = zip(pairwise(zip(qpos, qvel, strict=True)), targets, strict=False)

    def step(self, _):
        (before, (qpos, qvel)), targets = next(self._steps)
        self.write(torch.tensor([0]), *before)
        reading = self._simulator.step(targets[:, None].repeat(1, SUBSTEPS, 1))
        return replace(reading, qpos=qpos, qvel=qvel)


def verdict(trained: Trained, episode, log: Path) -> str:
    course, policy = SkillCourse(trained.skill), trained.policy
    environment = build_environment(course, [episode], "mujoco", 1, schedule=policy.schedule)
    rollout = environment.rollout
    rollout.simulator = Replay(rollout.simulator, log, rollout.world.robot.joint_names)
    return judging.verdicts(*judging.play(environment, policy.actor, [0], [[0]]), course.rules)[0]


def trial(run: str, episodes: int, seed: int, folder: Path) -> dict[str, object]:
    trained, outcomes, step_times = Trained.load(run), Counter(), []
    sk.export(run, folder / "bundle")
    for dream in list(dream_goals(trained.skill, seed, Purpose.EVALUATION, range(episodes))):
        log = folder / str(dream.index)
        result = skillkit_deploy.deploy(folder / "bundle", dream.goal.plain(), out=log, hold=0.2)
        step_times.append(result["step_p99_ms"] or np.nan)
        if not result["ok"]:
            outcomes[f"stopped: {result['cause']}"] += 1
        else:
            outcomes[verdict(trained, dream.episode, log) if dream.episode else "no_reference"] += 1
    return {"run": run, "outcomes": outcomes, "median_step_p99_ms": np.nanmedian(step_times)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for run in arguments.runs:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(trial(run, arguments.episodes, arguments.seed, Path(scratch))))
