"""Where the centre of mass must go for the feet to be able to carry it."""

import numpy as np
from scipy import sparse
from scipy.ndimage import binary_dilation
from scipy.sparse.linalg import spsolve

from skillkit.motion.footsteps import runs
from skillkit.motion.plan import PLAN_FPS

GRAVITY = 9.81
_PRESSURE_WEIGHT = 4.0
_SOLE_REACH = 0.025


def nearest_support(points: np.ndarray, feet: np.ndarray, stance: np.ndarray) -> np.ndarray:
    """For each frame's point (x, y), the nearest one on a line between two feet in stance."""
    first, second = np.triu_indices(feet.shape[1])
    start, line = feet[:, first, :2], feet[:, second, :2] - feet[:, first, :2]
    share = ((points[:, None] - start) * line).sum(-1) / ((line**2).sum(-1) + 1e-9)
    candidates = start + np.clip(share, 0, 1)[..., None] * line
    distance = np.linalg.norm(candidates - points[:, None], axis=-1)
    distance[~(stance[:, first] & stance[:, second])] = np.inf
    return candidates[np.arange(len(points)), distance.argmin(1)]


def balanced_path(
    com: np.ndarray, feet: np.ndarray, stance: np.ndarray, *, pinned: bool
) -> np.ndarray:
    """The path near `com` whose centre of pressure stays on the soles, and that falls in flight.

    Its start does not move if it is `pinned`.
    """
    frames, supported, path = len(com), stance.sum(1) > 0, com.copy()
    bend = sparse.diags([1.0, -2.0, 1.0], [-1, 0, 1], (frames, frames)).tolil()
    bend[0, 0] = bend[-1, -1] = -1.0  # the motion starts and ends at rest
    acceleration = bend.tocsr() * PLAN_FPS**2
    falling = np.zeros(frames, bool)
    for start, stop in runs(~supported):
        falling[start:stop] = start > 0 and stop < frames and stop - start < 0.8 * PLAN_FPS
    # Flight's acceleration is gravity's; the push-off and landing bend smoothly to meet it.
    firmness = acceleration.T @ sparse.diags(np.where(falling, 0.3, 0.012) ** 2)
    pushing = binary_dilation(falling, iterations=4)
    lacking = (-GRAVITY * falling - acceleration @ com[:, 2]) * pushing
    # The legs are stretched at take-off and touchdown, so those heights cannot give.
    holding = sparse.diags(np.where(falling, 0.05, np.where(binary_dilation(falling), 1e4, 1.0)))
    path[:, 2] += spsolve((holding + firmness @ acceleration).tocsc(), firmness @ lacking)
    lean = path[:, 2] / np.clip(GRAVITY + acceleration @ path[:, 2], 0.6 * GRAVITY, 2 * GRAVITY)
    pressure = sparse.diags(supported * 1.0) - sparse.diags(lean) @ acceleration
    weights = np.full(frames, _PRESSURE_WEIGHT**2)
    for end, beside in ((0, 1), (-1, -2)):  # unless it is cut from a longer one, in mid-stride
        weights[end] *= stance[end].all() and np.abs(com[end] - com[beside]).max() * PLAN_FPS < 0.3
    weighted = pressure.T @ sparse.diags(weights)
    staying = np.where(pinned & (np.arange(frames) < 2), 1e4, 1.0)
    system = (sparse.diags(staying) + weighted @ pressure).tocsc()
    for _ in range(4):
        present = pressure @ path[:, :2]
        support = nearest_support(present, feet, stance)
        off = present - support
        slack = _SOLE_REACH * (stance.sum(1, keepdims=True) == 1)
        wanted = support + off * np.minimum(
            1, slack / (np.linalg.norm(off, axis=-1)[:, None] + 1e-9)
        )
        path[:, :2] = spsolve(
            system, staying[:, None] * com[:, :2] + weighted @ (wanted * supported[:, None])
        )
    return path
