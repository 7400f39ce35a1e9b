"""Where the centre of mass must go for the feet to be able to carry it."""

import numpy as np
from scipy import sparse
from scipy.ndimage import binary_dilation, gaussian_filter1d, grey_opening, maximum_filter1d
from scipy.sparse.linalg import spsolve

from skillkit.motion.footsteps import runs
from skillkit.motion.plan import PLAN_FPS

GRAVITY = 9.81
_STEP_FRAMES, _MOST_LOWERED = 15, 0.03


def nearest_support(points: np.ndarray, feet: np.ndarray, stance: np.ndarray) -> np.ndarray:
    """For each frame's point (x, y), the nearest one on a line between two feet in stance."""
    first, second = np.triu_indices(feet.shape[1])
    start, line = feet[:, first, :2], feet[:, second, :2] - feet[:, first, :2]
    share = ((points[:, None] - start) * line).sum(-1) / ((line**2).sum(-1) + 1e-9)
    candidates = start + np.clip(share, 0, 1)[..., None] * line
    distance = np.linalg.norm(candidates - points[:, None], axis=-1)
    distance[~(stance[:, first] & stance[:, second])] = np.inf
    return candidates[np.arange(len(points)), distance.argmin(1)]


def level_path(com: np.ndarray, flying: np.ndarray) -> np.ndarray:
    """On flat feet, a person's stride would vault over a straight leg and drop onto the next."""
    height = com[:, 2]
    low = np.maximum(grey_opening(height, _STEP_FRAMES, mode="nearest"), height - _MOST_LOWERED)
    low = gaussian_filter1d(low, 1.5, mode="nearest")
    leaping = gaussian_filter1d(maximum_filter1d(flying, 13).astype(float), 2)
    return np.column_stack([com[:, :2], low + leaping * (height - low)])


def balanced_path(
    com: np.ndarray, feet: np.ndarray, stance: np.ndarray, *, pinned: bool, centred: bool = False
) -> np.ndarray:
    """The path near `com` whose centre of pressure stays on the soles, and that falls in flight.

    Its start does not move if it is `pinned`. A `centred` pressure keeps off the soles' edges.
    """
    reach, insistence = (0.0, 8.0) if centred else (0.025, 4.0)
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
    weights = np.full(frames, insistence**2)
    for end, beside in ((0, 1), (-1, -2)):  # unless it is cut from a longer one, in mid-stride
        weights[end] *= stance[end].all() and np.abs(com[end] - com[beside]).max() * PLAN_FPS < 0.3
    weighted = pressure.T @ sparse.diags(weights)
    staying = np.where(pinned & (np.arange(frames) < 2), 1e4, 1.0)
    system = (sparse.diags(staying) + weighted @ pressure).tocsc()
    for _ in range(4):
        present = pressure @ path[:, :2]
        support = nearest_support(present, feet, stance)
        off = present - support
        slack = reach * (stance.sum(1, keepdims=True) == 1)
        wanted = support + off * np.minimum(
            1, slack / (np.linalg.norm(off, axis=-1)[:, None] + 1e-9)
        )
        path[:, :2] = spsolve(
            system, staying[:, None] * com[:, :2] + weighted @ (wanted * supported[:, None])
        )
    return path
