"""A robot's motion as a file gives it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Trajectory:
    fps: float
    poses: np.ndarray  # (frames, 7 + joints): root position, quaternion (wxyz), joint angles
    joint_names: list[str]  # those of the robot's body, in its order
    notes: tuple[str, ...] = ()  # what was read, and how each convention was settled

    @property
    def seconds(self) -> float:
        return (len(self.poses) - 1) / self.fps
