"""What the network sees: motion as root velocity plus root-relative joints, and control hints."""

import numpy as np
import torch
from torch import Tensor

from skillkit.motion.skeleton import SMPL

JOINTS = len(SMPL.joints)
MOTION_SIZE = JOINTS * 3 + 2  # the last two are foot contacts
HINT_SIZE = JOINTS * 5 + 4
_STEP_SCALE, _POSE_SCALE = 0.02, 0.2
_HINT_REACH_FRAMES = 10


def encode(positions: Tensor, contacts: Tensor, rest: Tensor) -> Tensor:
    """Positions (..., frames, joints, 3) that start above the origin, as unit-scale features."""
    path = positions[..., 0, :2]
    step = torch.diff(path, dim=-2, prepend=torch.zeros_like(path[..., :1, :]))
    pose = (positions - _on_floor(path) - rest).flatten(-2) / _POSE_SCALE
    return torch.cat([step / _STEP_SCALE, pose[..., 2:], contacts], dim=-1)


def root_path(features: Tensor) -> Tensor:
    return (features[..., :2] * _STEP_SCALE).cumsum(-2)


def decode(features: Tensor, rest: Tensor) -> Tensor:
    pose = torch.nn.functional.pad(features[..., 2:-2], (2, 0)).unflatten(-1, (JOINTS, 3))
    return pose * _POSE_SCALE + rest + _on_floor(root_path(features))


def _on_floor(path: Tensor) -> Tensor:
    return torch.nn.functional.pad(path, (0, 1)).unsqueeze(-2)


def control_hints(targets: np.ndarray, mask: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Spread sparse control points over time, so that nearby frames need not search for them.

    The last four columns are a rough root path through the points and its velocity.
    """
    frames = np.arange(len(mask))
    path = np.zeros((len(mask), 2))
    guided = np.flatnonzero(mask[1:].any(-1)) + 1
    if len(guided):
        say = mask[guided] * np.where(np.arange(JOINTS) < SMPL["neck"], 10.0, 1.0)
        points = ((targets[guided] - rest)[..., :2] * say[..., None]).sum(1) / say.sum(1)[:, None]
        path = np.stack([np.interp(frames, [0, *guided], [0, *axis]) for axis in points.T], -1)
    hints = np.zeros((len(mask), JOINTS, 5))
    for joint in np.flatnonzero(mask.any(0)):
        times = np.flatnonzero(mask[:, joint])
        nearest = times[np.abs(frames[:, None] - times).argmin(-1)]
        closeness = np.exp(-np.abs(frames - nearest) / _HINT_REACH_FRAMES)[:, None]
        offset = targets[nearest, joint] - rest[joint]
        offset[:, :2] -= path[nearest]
        hints[:, joint] = np.hstack([mask[:, [joint]], closeness, closeness * offset / _POSE_SCALE])
    step = np.clip(np.diff(path, axis=0, prepend=0) / _STEP_SCALE, -8, 8)
    return np.hstack([hints.reshape(len(mask), -1), step, path]).astype(np.float32)
