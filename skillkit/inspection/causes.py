"""The reasons why a robot cannot follow a motion, each measured in every frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.signal import savgol_filter

from skillkit.formats.physics import beyond_limits
from skillkit.inspection.contacts import TOUCHING, Contacts
from skillkit.inspection.dynamics import demand
from skillkit.inspection.poses import frames_in, rate
from skillkit.motion.balance import GRAVITY
from skillkit.motion.footsteps import runs
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.kinematics import centre_of_mass


@dataclass(frozen=True)
class Cause:
    unit: str
    limit: float  # a frame beyond this is at fault
    grave: float  # training is not expected to make up for this much, if it lasts


CAUSES = {
    "joint_limits": Cause("rad", 0.03, 0.5),
    "joint_speed": Cause("of limit", 0.8, 1.2),
    "torque": Cause("of limit", 1.5, 2.25),
    "jitter": Cause("m", 0.015, 0.06),
    "foot_slide": Cause("m/s", 0.15, 0.8),
    "floating": Cause("m", 0.02, 0.2),
    "penetration": Cause("m", 0.02, 0.15),
    "balance": Cause("m", 0.08, 0.2),
    "flight": Cause("m", 0.04, 0.3),
    "self_collision": Cause("m", 0.03, 0.12),
}
_GRAVE_SECONDS, _WITHIN_SECONDS = 0.4, 3.0
Measures = dict[str, np.ndarray]


def measure(contacts: Contacts) -> Measures:
    """Each cause's value in each frame."""
    robot, angles, needed = contacts.robot, contacts.poses[:, 7:], demand(contacts)
    speeds = np.abs(np.diff(angles, axis=0, append=angles[-1:])) * REFERENCE_FPS
    smooth = savgol_filter(contacts.centres, 7, 3, axis=0)
    return {
        "joint_limits": beyond_limits(robot, angles).max(1),
        "joint_speed": (speeds / robot.per_joint("speed")).max(1),
        "torque": np.abs(_mean_over(0.1, needed.torque)).max(1),
        "jitter": np.linalg.norm(contacts.centres - smooth, axis=-1).max(1),
        "foot_slide": _slide(contacts),
        "floating": contacts.floor.clip(0),
        "penetration": (-contacts.lowest).clip(0),
        "balance": _imbalance(needed.unmet * ~contacts.airborne[:, None]),
        "flight": _unlike_falling(contacts),
        "self_collision": contacts.self_overlap,
    }


def at_fault(measures: Measures, *causes: str) -> np.ndarray:
    """The frames in which any of the causes is beyond its limit."""
    return np.any([measures[name] > CAUSES[name].limit for name in causes], axis=0)


def grave(measures: Measures) -> list[str]:
    """The causes that are grave for a moment, or milder for long enough to weigh as much."""
    window = np.ones(frames_in(_WITHIN_SECONDS)) / REFERENCE_FPS
    worst = {name: np.convolve(_severity(measures, name), window).max() for name in CAUSES}
    return [name for name, seconds in worst.items() if seconds >= _GRAVE_SECONDS]


def excess(measures: Measures, *causes: str) -> float:
    """Seconds at fault, each weighted by its severity."""
    return float(sum(_severity(measures, name).sum() for name in causes) / REFERENCE_FPS)


def _severity(measures: Measures, name: str) -> np.ndarray:
    """0 up to the limit, and 1 where it is grave."""
    cause = CAUSES[name]
    return np.asarray((measures[name] - cause.limit).clip(0) / (cause.grave - cause.limit))


def _mean_over(seconds: float, values: np.ndarray) -> np.ndarray:
    return np.asarray(uniform_filter1d(values, frames_in(seconds), axis=0))


def _slide(contacts: Contacts) -> np.ndarray:
    """A foot may pivot or roll, so its slowest point counts. Some point must always hold."""
    speeds = np.where(contacts.heights < TOUCHING, contacts.speeds, np.inf)
    feet = np.column_stack([speeds[:, spheres].min(1) for spheres in contacts.of_foot])
    slide = np.maximum(np.where(contacts.stance, feet, 0).max(1), feet.min(1))
    slide[np.isinf(slide) | contacts.on_floor] = 0
    return np.asarray(median_filter(slide, frames_in(0.3)))


def _imbalance(unmet: np.ndarray) -> np.ndarray:
    """A lean that lasts topples the robot where a passing one does not, so it counts for more."""
    passing, lasting = (np.linalg.norm(_mean_over(s, unmet), axis=1) for s in (0.25, 1.0))
    return np.asarray(np.maximum(passing, 2 * np.minimum(lasting, passing)))


def _unlike_falling(contacts: Contacts) -> np.ndarray:
    """The robot can either fall freely or stay on the floor. The nearer of the two counts."""
    com, apart = centre_of_mass(contacts.robot, contacts.poses), np.zeros(len(contacts.poses))
    rising = rate(com[:, 2])
    for start, stop in runs(contacts.airborne):
        times = np.arange(stop - start) / REFERENCE_FPS
        arc = np.linspace(com[start], com[stop - 1], stop - start)
        arc[:, 2] += GRAVITY / 2 * times * (times[-1] - times)
        # The arc's height must also be earned by the speed at take-off.
        launch = rising[max(start - 3, 0) : start + 3].max(initial=0)
        unearned = arc[:, 2].max() - arc[0, 2] - launch**2 / (2 * GRAVITY)
        apart[start:stop] = np.linalg.norm(com[start:stop] - arc, axis=1).clip(unearned)
    return np.asarray(np.minimum(apart, contacts.heights.min(1).clip(0)))
