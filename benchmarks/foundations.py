"""The prior, retargeting and the general tracker, on subjects that they never trained on.

python benchmarks/foundations.py CMU_FOLDER
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np

from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG, TrackerCourse
from skillkit.motion.dataset import load_clips
from skillkit.motion.generate import retarget_human
from skillkit.motion.priors import load_prior
from skillkit.motion.repertoire import on_level_floor
from skillkit.motion.skeleton import SMPL
from skillkit.robots.description import g1

GUIDED = ("pelvis", "head", "left_wrist", "right_wrist", "left_ankle", "right_ankle")


def prior_quality(clips: list) -> dict[str, float]:
    """Each clip gives its description, and one random joint at three random frames."""
    prior, rng = load_prior("diffusion"), np.random.default_rng(0)
    misses, bones, at_points, elsewhere = [], [], [], []
    for description, positions in clips:
        mask = np.zeros(positions.shape[:2], bool)
        joint = SMPL[rng.choice(GUIDED)]
        frames = rng.choice(np.arange(5, len(positions) - 1), 3, replace=False)
        mask[frames, joint] = True
        known = description if prior.vocabulary.encode(description).any() else ""
        motion = prior.sample(known, positions, mask, rng)
        misses += list(np.linalg.norm(motion - positions, axis=-1)[mask])
        bones.append(np.abs(SMPL.bone_lengths(motion) / SMPL.bone_lengths(positions) - 1).ravel())
        for motions, found in ((motion, at_points), (positions, elsewhere)):
            found += list(
                np.linalg.norm(np.diff(motions[:, joint], 2, axis=0), axis=-1)[frames - 1]
            )
    errors = np.concatenate(bones)
    return {
        "control_error_mean_m": np.mean(misses),
        "control_error_max_m": np.max(misses),
        "bone_error_mean": errors.mean(),
        "bone_error_99th_percentile": np.percentile(errors, 99),
        "acceleration_at_controls_mps2": np.mean(at_points) * prior.fps**2,
        "recorded_acceleration_there_mps2": np.mean(elsewhere) * prior.fps**2,
    }


def tracker_quality(clips: list) -> dict[str, object]:
    """No clip is dropped for being hard: only those that leave the level floor or lie on it."""
    rest, robot = load_prior("diffusion").rest, g1()
    motions = [positions for _, positions in clips if on_level_floor(positions)]
    retarget_human(robot, motions[0], rest)
    began = time.monotonic()
    episodes = [Episode(retarget_human(robot, positions, rest)) for positions in motions]
    speed = sum(map(len, motions)) / (time.monotonic() - began)
    course, numbers = TrackerCourse(TRACKER_CONFIG, []), range(len(episodes))
    environment = build_environment(course, episodes, "mujoco", len(episodes))
    played = judging.play(environment, Policy.load(TRACKER).actor, numbers, [[n] for n in numbers])
    outcomes = Counter(judging.verdicts(*played, course.rules))
    return {"retargeted_frames_per_second": speed, "clips": len(episodes), "outcomes": outcomes}


if __name__ == "__main__":
    held_out = load_clips([Path(sys.argv[1])], held_out=True)
    clips = [
        (c.description, SMPL.at_origin(c.positions[:200]))
        for c in held_out
        if len(c.positions) >= 40
    ]
    print(json.dumps(prior_quality(clips) | tracker_quality(clips), default=float, indent=1))
