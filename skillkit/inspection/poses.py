"""Operations on a run of poses: root position, quaternion (wxyz) and joint angles."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from skillkit.motion.assemble import resampled_poses
from skillkit.motion.reference import REFERENCE_FPS


def at_frames(poses: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The poses at fractional frames. The first and last are held beyond the ends."""
    return resampled_poses(
        CubicSpline, np.arange(len(poses)), poses, frames.clip(0, len(poses) - 1)
    )


def root_rotation(poses: np.ndarray) -> Rotation:
    return Rotation.from_quat(poses[..., 3:7], scalar_first=True)


def seen_from(start: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """The poses, in the frame where `start` is above the origin and faces +x."""
    turn = Rotation.from_euler("z", -2 * np.arctan2(start[6], start[3]))
    moved = poses.copy()
    moved[:, :3] = turn.apply(poses[:, :3] - start[:3] * [1, 1, 0])
    quat = (turn * root_rotation(poses)).as_quat(scalar_first=True)
    moved[:, 3:7] = quat * np.copysign(1, quat[0, 0])
    return moved


def blend(poses: np.ndarray, others: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Each frame moved that share of the way to the other."""
    others = others.copy()
    others[:, 3:7] *= np.copysign(1, (poses * others)[:, 3:7].sum(1, keepdims=True))
    mixed = (poses + share[:, None] * (others - poses)).astype(np.float32)
    mixed[:, 3:7] /= np.linalg.norm(mixed[:, 3:7], axis=1, keepdims=True)
    return mixed


def rate(values: np.ndarray) -> np.ndarray:
    """Change per second, along the first axis."""
    return np.asarray(np.gradient(values, axis=0) * REFERENCE_FPS)


def frames_in(seconds: float) -> int:
    """The odd number of frames that a centred filter of about that length needs."""
    return int(seconds * REFERENCE_FPS) // 2 * 2 + 1
