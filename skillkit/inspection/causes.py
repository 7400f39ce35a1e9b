"""The reasons why a robot cannot follow a motion, each measured in every frame."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion, median_filter, uniform_filter1d
from scipy.signal import savgol_filter

from skillkit.inspection.contacts import TOUCHING, Contacts
from skillkit.inspection.dynamics import demand
from skillkit.inspection.poses import frames_in, rate
from skillkit.motion.balance import GRAVITY
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.kinematics import centre_of_mass


@dataclass(frozen=True)
class Cause:
    unit: str
    limit: float  # a frame beyond this is at fault
    grave: float  # beyond this, training is not expected to make up for it


CAUSES = {
    "joint_limits": Cause("rad", 0.03, 0.5),
    "joint_speed": Cause("of limit", 0.8, 1.2),
    "torque": Cause("of limit", 1.25, 2.0),
    "jitter": Cause("m", 0.015, 0.06),
    "foot_slide": Cause("m/s", 0.15, 0.8),
    "floating": Cause("m", 0.02, 0.2),
    "penetration": Cause("m", 0.02, 0.15),
    "balance": Cause("m", 0.06, 0.2),
    "flight": Cause("g", 0.4, 0.8),
    "self_collision": Cause("m", 0.03, 0.12),
}
Measures = dict[str, np.ndarray]


def measure(contacts: Contacts) -> Measures:
    """Each cause's value in each frame."""
    robot, angles, needed = contacts.robot, contacts.poses[:, 7:], demand(contacts)
    speeds = np.abs(np.diff(angles, axis=0, append=angles[-1:])) * REFERENCE_FPS
    unmet = needed.unmet * ~contacts.airborne[:, None]
    smooth = savgol_filter(contacts.centres, 7, 3, axis=0)
    return {
        "joint_limits": np.abs(angles - angles.clip(*robot.per_joint("limits").T)).max(1),
        "joint_speed": (speeds / robot.per_joint("speed")).max(1),
        "torque": np.abs(_mean_over(0.1, needed.torque)).max(1),
        "jitter": np.linalg.norm(contacts.centres - smooth, axis=-1).max(1),
        "foot_slide": _slide(contacts),
        "floating": contacts.floor.clip(0),
        "penetration": (-contacts.lowest).clip(0),
        "balance": np.linalg.norm(_mean_over(0.25, unmet), axis=1),
        "flight": _unlike_falling(contacts),
        "self_collision": contacts.self_overlap,
    }


def at_fault(measures: Measures, *causes: str) -> np.ndarray:
    """The frames in which any of the causes is beyond its limit."""
    return np.any([measures[name] > CAUSES[name].limit for name in causes], axis=0)


def excess(measures: Measures, *causes: str) -> float:
    """Seconds at fault, each weighted by how far it is on the way from the limit to grave."""
    beyond = (
        (measures[name] - CAUSES[name].limit) / (CAUSES[name].grave - CAUSES[name].limit)
        for name in causes
    )
    return float(sum(each.clip(0).sum() for each in beyond) / REFERENCE_FPS)


def _mean_over(seconds: float, values: np.ndarray) -> np.ndarray:
    return np.asarray(uniform_filter1d(values, frames_in(seconds), axis=0))


def _slide(contacts: Contacts) -> np.ndarray:
    """A foot may pivot or roll, so its slowest point counts. Some point must always hold."""
    speeds = np.where(contacts.heights < TOUCHING, contacts.speeds, np.inf)
    feet = np.column_stack([speeds[:, spheres].min(1) for spheres in contacts.of_foot])
    slide = np.maximum(np.where(contacts.stance, feet, 0).max(1), feet.min(1))
    slide[np.isinf(slide) | contacts.on_floor] = 0
    return np.asarray(median_filter(slide, frames_in(0.3)))


def _unlike_falling(contacts: Contacts) -> np.ndarray:
    acceleration = rate(rate(centre_of_mass(contacts.robot, contacts.poses)))
    lift = np.linalg.norm(_mean_over(0.1, acceleration) / GRAVITY + [0, 0, 1], axis=1)
    # Near take-off and touchdown the differences reach into frames on the floor.
    return np.asarray(lift * binary_erosion(contacts.airborne, iterations=4))
