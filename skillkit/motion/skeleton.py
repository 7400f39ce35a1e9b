"""The human skeleton that the built-in prior and its training data use."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[str, ...]
    parents: tuple[int, ...]

    def __getitem__(self, joint: str) -> int:
        return self.joints.index(joint)

    def mirrored(self, positions: np.ndarray) -> np.ndarray:
        """Positions (..., joints, 3) with left and right exchanged."""
        order = [self[swap_sides(joint)] for joint in self.joints]
        return positions[..., order, :] * np.array([1, -1, 1], positions.dtype)

    def heading(self, positions: np.ndarray) -> np.ndarray:
        """The yaw that the hips face."""
        across = positions[..., self["left_hip"], :] - positions[..., self["right_hip"], :]
        return np.arctan2(-across[..., 0], across[..., 1])

    def at_origin(self, positions: np.ndarray) -> np.ndarray:
        """A motion (frames, joints, 3) moved to start above the origin, facing +x."""
        yaw = self.heading(positions[0])
        cos, sin = np.cos(yaw), np.sin(yaw)
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]], positions.dtype)
        return (positions - positions[0, 0] * np.array([1, 1, 0], positions.dtype)) @ turn

    def bone_lengths(self, positions: np.ndarray) -> np.ndarray:
        return np.linalg.norm(positions[..., 1:, :] - positions[..., self.parents[1:], :], axis=-1)


def swap_sides(text: str) -> str:
    return "left".join(part.replace("left", "right") for part in text.split("right"))


SMPL = Skeleton(
    "smpl22",
    (
        *("pelvis", "left_hip", "right_hip", "spine1", "left_knee", "right_knee", "spine2"),
        *("left_ankle", "right_ankle", "spine3", "left_foot", "right_foot", "neck"),
        *("left_collar", "right_collar", "head", "left_shoulder", "right_shoulder"),
        *("left_elbow", "right_elbow", "left_wrist", "right_wrist"),
    ),
    (-1, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9, 12, 13, 14, 16, 17, 18, 19),
)
