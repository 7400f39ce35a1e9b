"""The termination schemes and the repairs on a hard squat, each trained from scratch in MuJoCo.

python benchmarks/terminations.py [--samples 600000] [--seed 0]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import skillkit as sk
from skillkit.robots.description import g1
from skillkit.robots.kinematics import site_frames, standing_pose

FPS, LAST_UPDATES, STAGES = 30, 20, 7
SCHEMES = ("auto", "loose", "strict", "curriculum", "gradual", "adaptive")
# Under strict terminations, as in the study. None is the repairs that the motion needs.
REPAIRS = (["hold"], ["smooth"], ["hold", "smooth"], None)


def write_hard_squat(file: Path) -> None:
    """Deep, quick and with its weight behind its heels, as generated squats tend to be."""
    robot, times = g1().body, np.arange(5 * FPS + 1) / FPS
    depth = (1 - np.cos(np.pi * np.interp(times, [0.2, 1.1, 3, 4], [0, 1, 1, 0]))) / 2
    poses = np.tile(standing_pose(robot), (len(times), 1))
    for joint, angle in {"hip_pitch": -1.8, "knee": 1.75, "ankle_pitch": -0.15}.items():
        columns = robot.pose_columns([f"{side}_{joint}_joint" for side in ("left", "right")])[7:]
        poses[:, columns] += angle * depth[:, None]
    poses[:, 3], poses[:, 5] = np.cos(0.1 * depth), np.sin(0.1 * depth)
    sole = site_frames(robot, poses)[0][:, robot.site_index(robot.feet[0])]
    poses[:, :3] -= sole - sole[0]
    parts = {"root_pos": poses[:, :3], "root_quat": poses[:, 3:7], "joint_pos": poses[:, 7:]}
    np.savez(file, fps=FPS, joint_names=robot.joint_names, **parts)


def trial(file: Path, scheme: str, repairs: list[str] | None, samples: int, seed: int) -> dict:
    stage = samples // (2 if scheme == "curriculum" else STAGES)
    settings = {"terminations": scheme, "termination_stage": stage, "target": 2}
    with tempfile.TemporaryDirectory() as run:
        options = {"samples": samples, "seed": seed, "sim": "mujoco", "from_scratch": True}
        trained = sk.track(file, run, repairs=repairs, settings={"train": settings}, **options)
        played = sk.evaluate(run, episodes=40, sim="mujoco")
        log = [json.loads(line) for line in Path(run, "log.jsonl").read_text().splitlines()]
    first, *last = [line for line in log if "endings/early" in line][-LAST_UPDATES - 1 :]
    early, completed = (sum(x[f"endings/{way}"] for x in last) for way in ("early", "completed"))
    learned = (line["samples"] for line in log if line.get("validation/success", 0) >= 0.95)
    return {
        "scheme": scheme,
        "repairs": repairs,
        "changes": trained["motions"][0]["notes"],
        "episode_steps": (last[-1]["samples"] - first["samples"]) / (early + completed),
        "ended_early": early / (early + completed),
        "threshold": last[-1]["terminations/threshold"],
        "samples_to_95": next(learned, None),
    } | {key: played[key] for key in ("success_rate", "error_body_pos", "mjpe")}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=600_000)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    cases = [("auto", None), *((scheme, []) for scheme in SCHEMES)]
    with tempfile.TemporaryDirectory() as scratch:
        write_hard_squat(file := Path(scratch, "squat.npz"))
        for scheme, repairs in cases + [("strict", repairs) for repairs in REPAIRS]:
            print(json.dumps(trial(file, scheme, repairs, given.samples, given.seed)), flush=True)
