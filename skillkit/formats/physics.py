"""Telling the true reading of a file from the false ones, by what a body on a floor can do."""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit.errors import SkillkitError
from skillkit.motion.footsteps import runs
from skillkit.robots.kinematics import site_frames
from skillkit.robots.model import Robot

GRAVITY = 9.81
# Turns that bring each axis to +z. With y up, z becomes forward.
TO_Z_UP = {
    "z": np.eye(3),
    "y": np.eye(3)[[2, 0, 1]],
    "x": np.eye(3)[[1, 2, 0]],
}
TO_Z_UP |= {f"-{axis}": np.diag([1, -1, -1]) @ turn for axis, turn in TO_Z_UP.items()}
_JUDGED_FRAMES = 300
_CLEAR_OF_FLOOR, _LOWEST_ARC = 0.04, 0.03


def turned(poses: np.ndarray, turn: np.ndarray) -> np.ndarray:
    rotations = Rotation.from_matrix(turn) * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    return np.hstack([poses[:, :3] @ turn.T, rotations.as_quat(scalar_first=True), poses[:, 7:]])


def beyond_limits(robot: Robot, angles: np.ndarray) -> np.ndarray:
    return np.abs(angles - np.clip(angles, *robot.per_joint("limits").T))


def floor_height(robot: Robot, poses: np.ndarray) -> float:
    """Where the floor would be, to judge by the robot's lowest point."""
    sites = site_frames(robot, poses[_judged(poses)])[0]
    return float(np.quantile(sites[..., 2].min(1), 0.2))


def misfit(robot: Robot, poses: np.ndarray, fps: float) -> float:
    """Roughly in metres: how far the robot is from resting on still, flat feet, within limits."""
    frames = _judged(poses)
    (sites, rotations), (later, _) = (site_frames(robot, poses[frames + gap]) for gap in (0, 1))
    feet = [robot.site_index(foot) for foot in robot.feet]
    slide = np.linalg.norm((later - sites)[:, feet], axis=-1).min(1) * fps
    tilt = np.arccos(rotations[:, feet, 2, 2].clip(-1, 1)).min(1)
    lowest = sites[..., 2].min(1)
    # A floor that is a little off says nothing about which reading is right.
    height = np.abs(lowest - np.median(lowest).clip(-0.08, 0.08))
    strain = beyond_limits(robot, poses[frames, 7:]).sum(1)
    return float(np.mean(0.2 * slide + 0.15 * tilt + height + 0.1 * strain))


def clear_best(misfits: Mapping[str, float]) -> str | None:
    """The reading that fits far better than every other, if there is one."""
    best, *others = sorted(misfits, key=misfits.__getitem__)
    clear = all(misfits[other] > 1.3 * misfits[best] + 0.002 for other in others)
    return best if clear else None


def settle(
    matter: str, misfits: Mapping[str, float], formats: Mapping[str, str], given: str | None
) -> tuple[str, str]:
    """The reading to use and a note. `formats` names the format that insists on each reading."""
    best = clear_best(misfits)
    if given and best not in (None, given):
        doubt = f"Check the result: the body moves far more plausibly with {best}."
        return given, f"The {matter} is {given}, as given. {doubt}"
    if given:
        return given, f"The {matter} is {given}, as given."
    if best is None:
        choices = " or ".join(f"--format {name} ({key})" for key, name in formats.items())
        raise SkillkitError(f"The motion does not show its {matter}. Give {choices}.")
    return best, f"The {matter} is {best}: the other does not fit the body or the floor."


def rate_of_free_fall(centre: np.ndarray, points: np.ndarray) -> float | None:
    """The frame rate at which the jumps fall with gravity, or None if there is no clear jump.

    `centre` (frames, 3) is the centre of mass, and `points` (frames, n, 3) may touch the floor.
    """
    lowest, rates = points[..., 2].min(1), []
    for start, stop in runs(lowest > np.quantile(lowest, 0.15) + _CLEAR_OF_FLOOR):
        frames = np.arange(stop - start) - (stop - start - 1) / 2
        if len(frames) < 5 or start == 0 or stop == len(lowest):
            continue
        heights = centre[start:stop, 2]
        curve = np.polyfit(frames, heights, 2)
        arc = -curve[0] * frames[0] ** 2
        error = np.std(np.polyval(curve, frames) - heights)
        # Someone on a step or a bar is also off the floor, but some part of them rests.
        pace = np.linalg.norm(np.diff(points[start:stop], axis=0), axis=-1).min(1)
        resting = np.mean(pace * len(frames) < 0.3 * arc)
        pushed = np.hypot(*np.polyfit(frames, centre[start:stop, :2], 2)[0]) > -0.2 * curve[0]
        rises = np.ptp(lowest[start:stop]) > 0.5 * np.ptp(heights)
        if arc > _LOWEST_ARC and error < 0.04 * arc and resting < 0.25 and rises and not pushed:
            rates.append(np.sqrt(GRAVITY / (-2 * curve[0])))
    return float(np.median(rates)) if rates else None


def rate_disagrees(fps: float, falling: float) -> bool:
    """Whether the difference is more than a body's size or a stylised jump explains."""
    return not 1 / 1.6 < falling / fps < 1.6


def _judged(poses: np.ndarray) -> np.ndarray:
    return np.unique(np.linspace(0, len(poses) - 2, _JUDGED_FRAMES).astype(int))
