"""Time until 95% of episodes complete one clip: `skillkit track` and mjlab, scored alike.

    python -m venv mjlab-env && mjlab-env/bin/pip install mjlab==1.6.1
    python benchmarks/beside_mjlab.py CLIP mjlab-env/bin/python

mjlab stops when it succeeds, or has had 20 times our default time and 5 times ours from scratch.
Ours from scratch is given 6 minutes.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from commands import COMMAND, measure

import skillkit as sk
from skillkit.formats.free_waist import free_waist_g1, with_free_waist
from skillkit.formats.poses import joined
from skillkit.formats.trajectory import Trajectory
from skillkit.learn.judging import HEIGHT_APART, LIMB_APART, ROOT_APART, SHARE_ASTRAY
from skillkit.robots.kinematics import site_frames

EPISODES, GOAL = 40, 0.95
OURS = {"default": ([], 20), "from scratch": (["--from-scratch", "--minutes", "6"], 5)}


def score(episodes: list[np.ndarray], clip: np.ndarray) -> dict[str, float]:
    """By the rule for a tracked motion, from poses of the 29-joint G1 alone: so less its speeds."""
    robot = free_waist_g1()
    sites = [robot.site_index(site) for site in (robot.root, *robot.ends)]
    wanted, completed, errors = site_frames(robot, clip)[0][:, sites], [], []
    for poses in episodes:
        frames = min(len(poses), len(clip))
        apart = site_frames(robot, poses[:frames])[0][:, sites] - wanted[:frames]
        limbs = np.linalg.norm(apart[:, 1:] - apart[:, :1], axis=-1)
        near = np.linalg.norm(apart[:, 0], axis=-1).max() <= ROOT_APART
        level = np.abs(apart[:, 0, 2]).max() <= HEIGHT_APART
        completed.append(near and level and (limbs > LIMB_APART).mean(0).max() <= SHARE_ASTRAY)
        errors.append(limbs.mean())
    return {"completed": float(np.mean(completed)), "limb_error_m": float(np.mean(errors))}


def ours(file: Path, options: list[str], run: Path, clip: np.ndarray) -> dict[str, float]:
    timed = measure([COMMAND, "track", str(file), "--out", str(run), "--json", *options])
    sk.evaluate(run, episodes=EPISODES, rollouts=run / "rollouts")
    episodes = []
    for each in map(np.load, sorted((run / "rollouts").iterdir())):
        poses = joined(each["root_pos"], each["root_quat"], each["joint_pos"])
        episodes.append(with_free_waist(Trajectory(50, poses, list(each["joint_names"]))))
        episodes[-1][:, :2] += clip[0, :2] - poses[0, :2]
    samples = json.loads(str(timed["output"]))["samples"]
    return {"seconds": timed["seconds"], "samples": samples, **score(episodes, clip)}


def mjlab(python: str, file: Path, clip: np.ndarray) -> Iterator[dict[str, float]]:
    script = Path(__file__).with_name("mjlab_side.py")
    words = [python, script, file, file.parent, str(EPISODES)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=file.parent) as process:
        try:
            for line in process.stdout:
                if line.startswith("PLAYED"):
                    played = json.loads(line.removeprefix("PLAYED"))
                    scores = score(list(np.load(played.pop("file"))), clip)
                    yield played | scores
        finally:
            process.kill()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        file, limit = Path(scratch) / "clip.npz", 0.0
        sk.convert_motion(sys.argv[1], file, to="mjlab-npz")
        arrays = np.load(file)
        clip = joined(arrays["body_pos_w"][:, 0], arrays["body_quat_w"][:, 0], arrays["joint_pos"])
        for name, (options, factor) in OURS.items():
            result = ours(file, options, Path(scratch) / name, clip)
            print(json.dumps({"trainer": f"skillkit, {name}", **result}), flush=True)
            limit = max(limit, factor * result["seconds"] * (result["completed"] >= GOAL))
        for result in mjlab(str(Path(sys.argv[2]).absolute()), file, clip):
            print(json.dumps({"trainer": "mjlab", **result}), flush=True)
            if result["completed"] >= GOAL or result["seconds"] >= limit:
                break
