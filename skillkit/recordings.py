"""Motion files standing in for a prior."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.interpolate import PchipInterpolator

from skillkit.caches import fingerprint
from skillkit.formats.reading import motion_files, read_motion
from skillkit.inspection.poses import seen_from
from skillkit.motion.assemble import resampled_poses
from skillkit.motion.plan import PLAN_FPS
from skillkit.robots.kinematics import site_frames, standing_sites
from skillkit.robots.model import Robot


class Recordings:
    """Draws one of the motions that come nearest to the control points. IK does the rest.

    A motion keeps its own pace: it is cut to the guidance's length, or holds its last pose.
    """

    fps, max_seconds = PLAN_FPS, 600.0

    def __init__(self, path: Path, robot: Robot) -> None:
        self._robot, self.skeleton, self.rest = robot.body, robot.name, standing_sites(robot.body)
        self._motions = []
        for file in motion_files(path):
            motion = read_motion(file, robot=robot)
            known = np.arange(len(motion.poses)) / motion.fps
            times = np.arange(int(motion.seconds * PLAN_FPS) + 1) / PLAN_FPS
            poses = resampled_poses(PchipInterpolator, known, motion.poses, times)
            self._motions.append(seen_from(poses[0], poses))
        self.fingerprint = fingerprint(self._motions)

    def sample(
        self, prompt: str, targets: np.ndarray, mask: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        fitted = [poses[np.arange(len(mask)).clip(max=len(poses) - 1)] for poses in self._motions]
        misses = [
            np.linalg.norm((site_frames(self._robot, poses)[0] - targets)[mask], axis=-1).mean()
            for poses in fitted
        ]
        chosen: np.ndarray = fitted[np.argmin(misses * rng.uniform(1, 1.5, len(misses)))]
        return chosen


recordings = cache(Recordings)
