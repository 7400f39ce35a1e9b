"""The built-in reasons to reject a reference. Each has a threshold of its name in `Filters`."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from skillkit.config import Filters
from skillkit.motion.balance import GRAVITY, nearest_support
from skillkit.motion.footsteps import runs
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.kinematics import centre_of_mass, site_frames
from skillkit.robots.model import Robot


def measure(reference: Reference, robot: Robot) -> dict[str, float]:
    """What each filter compares with its threshold, in the order that they are tried."""
    robot, stance = robot.with_hands(reference.hand_poses), reference.stance
    feet = site_frames(robot, reference.poses)[0][:, [robot.site_index(f) for f in robot.feet]]
    slide = np.linalg.norm(np.diff(feet, axis=0), axis=-1)[stance[1:] & stance[:-1]]
    speeds = np.abs(np.diff(reference.poses[:, 7:], axis=0)) * REFERENCE_FPS
    flights = [stop - start for start, stop in runs(stance.sum(1) == 0)]
    return {
        "goal_error": reference.goal_error,
        "collision": reference.penetration,
        "flight": max(flights, default=0) / REFERENCE_FPS,
        "foot_slide": float(slide.mean() * REFERENCE_FPS) if len(slide) else 0.0,
        "limits": float((speeds / robot.per_joint("speed")).max()),
        "step_haste": _haste(feet, stance),
        "stride": _stride(feet, stance),
        "balance": _imbalance(
            centre_of_mass(robot, reference.poses), feet, stance & ~reference.seated[:, None]
        ),
    }


def rejection(reference: Reference, robot: Robot, filters: Filters) -> str | None:
    measured = measure(reference, robot)
    return next((name for name, v in measured.items() if not v <= getattr(filters, name)), None)


def _haste(feet: np.ndarray, stance: np.ndarray) -> float:
    """Of the steps between two stances, leaving out leaps."""
    steps = (
        np.linalg.norm(feet[stop, foot] - feet[start - 1, foot]) / (stop - start + 1) ** 2
        for foot in range(feet.shape[1])
        for start, stop in runs(~stance[:, foot])
        if start and stop < len(stance) and stance[start:stop].any(1).all()
    )
    return float(max(steps, default=0) * REFERENCE_FPS**2)


def _stride(feet: np.ndarray, stance: np.ndarray) -> float:
    """How much further apart than at the start two feet come to stand."""
    apart = np.linalg.norm(feet[:, :, None] - feet[:, None], axis=-1)
    return float(((apart - apart[0]) * (stance[:, :, None] & stance[:, None])).max(initial=0))


def _imbalance(com: np.ndarray, feet: np.ndarray, stance: np.ndarray) -> float:
    window = REFERENCE_FPS // 4
    acceleration = np.gradient(np.gradient(com, axis=0), axis=0) * REFERENCE_FPS**2
    acceleration = uniform_filter1d(acceleration, 5, axis=0)
    load = np.maximum(GRAVITY + acceleration[:, 2:], 0.5 * GRAVITY)
    pressure = com[:, :2] - com[:, 2:] * acceleration[:, :2] / load
    off = (pressure - nearest_support(pressure, feet, stance)) * stance.any(1, keepdims=True)
    return float(np.linalg.norm(uniform_filter1d(off, window, axis=0), axis=-1).max())
