"""When a recorded person is really in the air. At all other times a foot carries them.

A foot that pivots, skids or pushes off with its toes is never seen at rest, so by its speed alone a
jog or a turn would become a series of leaps.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from skillkit.motion.balance import GRAVITY
from skillkit.motion.footsteps import FootPath
from skillkit.motion.plan import PLAN_FPS
from skillkit.motion.skeleton import SMPL

_SOLES = [[SMPL[f"{side}_{joint}"] for joint in ("ankle", "foot")] for side in ("left", "right")]
_TRUNK = [SMPL[joint] for joint in ("pelvis", "spine2", "left_knee", "right_knee", "neck")]
_CLEAR, _OUT_OF_REACH = 0.045, 0.15  # metres above the floor, at the person's scale
_FLOOR_FRAMES = 25


def bear_weight(feet: list[FootPath], positions: np.ndarray, rest: np.ndarray) -> None:
    """Where neither foot rests and the body is not falling, put the likelier one in stance."""
    soles = positions[:, _SOLES]
    heights = (soles - rest[_SOLES])[..., 2].min(-1)
    speeds = np.linalg.norm(np.gradient(soles, axis=0), axis=-1).min(-1) * PLAN_FPS
    lowest = heights.min(1)
    # Recorded floors wander by centimetres, so the lowest point nearby stands for the floor.
    clear = lowest - minimum_filter1d(lowest, _FLOOR_FRAMES).clip(-_CLEAR, _CLEAR) > _CLEAR
    bend = np.diff(gaussian_filter1d(positions[:, _TRUNK, 2].mean(1), 0.7), 2)
    falling = np.pad(bend, 1, mode="edge") * PLAN_FPS**2 < -0.4 * GRAVITY
    airborne = (clear & falling) | (lowest > _OUT_OF_REACH)
    unsupported = ~airborne & ~np.any([foot.stance for foot in feet], axis=0)
    cost = speeds + 10 * heights
    for foot, own in zip(feet, (cost - cost.min(1, keepdims=True)).T, strict=True):
        foot.stance |= unsupported & (own < 0.4)
