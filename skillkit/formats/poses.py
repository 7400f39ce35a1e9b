"""Checking a robot's poses, and changing their joints or their rate."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation, RotationSpline

from skillkit.errors import SkillkitError
from skillkit.formats.physics import beyond_limits
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.model import Robot

QUATERNION_ORDERS = {"wxyz": [0, 1, 2, 3], "xyzw": [3, 0, 1, 2]}  # where w, x, y and z are
_FAR_BEYOND_LIMIT = 1.5


def joined(position: np.ndarray, quaternion: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Poses whose quaternions have length 1."""
    lengths = np.linalg.norm(quaternion, axis=1, keepdims=True)
    if len(bad := np.flatnonzero(np.abs(lengths - 1) > 0.1)):
        raise SkillkitError(
            f"The root's quaternion has length {lengths[bad[0], 0]:.3g} in frame {bad[0]}, not 1. "
            "A pose is a position, a quaternion and the joint angles, in that order."
        )
    return np.hstack([position, quaternion / lengths, angles])


def with_joints(motion: Trajectory, names: Sequence[str]) -> np.ndarray:
    """The poses with just these joints, in this order."""
    if missing := [name for name in names if name not in motion.joint_names]:
        raise SkillkitError(
            f"It lacks {len(missing)} of the robot's {len(names)} joints, such as {missing[0]}. "
            "Use it with the robot that it was made for."
        )
    return motion.poses[:, [*range(7), *(7 + motion.joint_names.index(name) for name in names)]]


def check_angles(robot: Robot, poses: np.ndarray) -> None:
    """Generated motions pass a limit by a little. Only a misread passes one by this much."""
    if len(bad := np.argwhere(beyond_limits(robot, poses[:, 7:]) > _FAR_BEYOND_LIMIT)):
        frame, joint = bad[0, 0], robot.joints[bad[0, 1]]
        raise SkillkitError(
            f"{joint.name} is {poses[frame, 7 + bad[0, 1]]:.3g} rad in frame {frame}, far outside "
            f"{joint.limits[0]:.2f} to {joint.limits[1]:.2f}. Check that frame, the angles' unit "
            "and the order of the joints."
        )


def rotation_vectors(matrices: np.ndarray) -> np.ndarray:
    return Rotation.from_matrix(matrices.reshape(-1, 3, 3)).as_rotvec().reshape(matrices.shape[:-1])


def frame_times(frames: int, fps: float, new_fps: float) -> tuple[np.ndarray, np.ndarray]:
    """The times of a motion's frames, and of those that span it at another rate."""
    count = int((frames - 1) / fps * new_fps + 1e-6) + 1
    return np.arange(frames) / fps, np.arange(max(count, 2)) / new_fps


def resampled(poses: np.ndarray, fps: float, new_fps: float) -> np.ndarray:
    if fps == new_fps:
        return poses
    known, times = frame_times(len(poses), fps, new_fps)
    smooth = CubicSpline(known, poses)(times)
    rotations = RotationSpline(known, Rotation.from_quat(poses[:, 3:7], scalar_first=True))
    smooth[:, 3:7] = rotations(times).as_quat(scalar_first=True)
    return without_flips(np.clip(smooth, *_ranges(poses)))


def without_flips(poses: np.ndarray) -> np.ndarray:
    """q and -q are one rotation, but interpolating between them gives neither."""
    flipped = (poses[1:, 3:7] * poses[:-1, 3:7]).sum(1, keepdims=True) < 0
    poses = poses.copy()
    poses[1:, 3:7] *= np.cumprod(np.where(flipped, -1, 1), axis=0)
    return poses


def _ranges(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A spline overshoots, and a joint that rests at its limit must not."""
    low, high = poses.min(0), poses.max(0)
    low[:7], high[:7] = -np.inf, np.inf
    return low, high
