"""Guidance while sampling: bend a predicted motion onto its control points, and keep its bones."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from skillkit.motion.skeleton import SMPL

_SPREAD_FRAMES = 5.0
_PARENTS = np.array(SMPL.parents[1:])
# (bones, joints): +1 at each bone's child and -1 at its parent.
_BONES = np.eye(len(SMPL.joints))[1:] - np.eye(len(SMPL.joints))[_PARENTS]


def _lineage(joint: int) -> list[int]:
    return [joint, *_lineage(SMPL.parents[joint])] if joint else [0]


def _followers(joint: int) -> np.ndarray:
    """How far each joint moves when `joint` is moved: what hangs from it fully, the rest less."""
    share = np.array([float(joint in _lineage(other)) for other in range(len(SMPL.joints))])
    for ancestor, part in zip(_lineage(joint)[1:-1], (0.55, 0.2, 0.1), strict=False):
        share[ancestor] = part
    if joint == 0:
        for name, part in (("knee", 0.6), ("ankle", 0.2), ("foot", 0.2)):
            share[[SMPL[f"left_{name}"], SMPL[f"right_{name}"]]] = part
    return share


class Constraints:
    def __init__(self, targets: np.ndarray, mask: np.ndarray, bone_lengths: np.ndarray) -> None:
        self._targets, self._mask, self._bone_lengths = targets, mask, bone_lengths
        frames = np.arange(len(mask))
        # A Matern kernel spreads each correction over time, so that no frame jumps.
        gap = np.abs(frames[:, None] - frames) * 3**0.5 / _SPREAD_FRAMES
        kernel = (1 + gap) * np.exp(-gap)
        self._from_start = kernel[0][:, None, None] * mask[0][:, None]
        self._guided = []
        self._freedom = np.ones(mask.shape)
        self._freedom[:, [SMPL["left_ankle"], SMPL["right_ankle"]]] = 0.2
        for joint in np.flatnonzero(mask[1:].any(0)).tolist():
            times = np.flatnonzero(mask[:, joint])
            among = kernel[np.ix_(times, times)] + 0.01 * np.eye(len(times))
            spread = np.linalg.solve(among, kernel[times]).T
            self._guided.append((joint, times, spread, _followers(joint)[:, None]))
            self._freedom[:, joint] *= 1.02 - kernel[times].max(0)

    def apply(self, positions: np.ndarray, rounds: int) -> np.ndarray:
        positions = positions + self._from_start * (self._targets[0] - positions[0])
        self._steer(positions)
        for _ in range(rounds):
            for joint, times, spread, followers in self._guided:
                shift = spread @ (self._targets[times, joint] - positions[times, joint])
                positions += shift[:, None] * followers
            self._relax_bones(positions)
        return positions

    def _steer(self, positions: np.ndarray) -> None:
        """Carry the whole body towards its control points, in the frames where it travels."""
        guided = np.flatnonzero(self._mask.any(1))
        if not len(guided):
            return
        say = self._mask[guided] * np.where(np.arange(len(SMPL.joints)) < SMPL["neck"], 10, 1)
        errors = (self._targets - positions)[guided, :, :2]
        shifts = (errors * say[..., None]).sum(1) / (say.sum(1, keepdims=True) + 0.5)
        steps = np.linalg.norm(np.diff(positions[:, 0, :2], axis=0, prepend=0), axis=-1)
        progress = np.cumsum(steps + 0.001)
        for axis in range(2):
            shift = np.interp(progress, progress[guided], shifts[:, axis])
            positions[..., axis] += gaussian_filter1d(shift, 1.5, mode="nearest")[:, None]

    def _relax_bones(self, positions: np.ndarray) -> None:
        shared = (self._freedom @ np.abs(_BONES).T)[..., None]
        for _ in range(5):
            bones = _BONES @ positions
            excess = 1 - self._bone_lengths / (
                np.sqrt(np.einsum("tbi,tbi->tb", bones, bones)) + 1e-6
            )
            positions -= self._freedom[..., None] * (
                _BONES.T @ (bones * (0.8 * excess[..., None] / shared))
            )
