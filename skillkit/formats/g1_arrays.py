"""Settling the conventions of a 29-joint G1's motion that comes as bare numbers."""

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.interface import Request
from skillkit.formats.physics import TO_Z_UP, floor_height, misfit, turned

JOINT_COUNT = 29
_UNITS = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001}
_FURTHEST_FLOOR = 0.25
_UNUSUAL = 0.05  # the misfit that another unit or axis must save to be believed


def in_radians(angles: np.ndarray) -> tuple[np.ndarray, str]:
    """No joint turns as far as 3.5 rad, and in any pose some joint is bent by 3.5 degrees."""
    if np.quantile(np.abs(angles).max(1), 0.75) > 3.5:
        return np.radians(angles), "Angles are in degrees: as radians they pass every limit."
    return angles, "Angles are in radians."


def placed(poses: np.ndarray, fps: float, request: Request) -> tuple[np.ndarray, float, str]:
    """The poses in metres with z up, their misfit, and a note on the unit and the axis."""
    robot, readings = free_waist_g1(), []
    for up in [request.up] if request.up else ["z", "y"]:
        upright = turned(poses, TO_Z_UP[up])
        for unit, metres in _UNITS.items():
            scaled = np.hstack([upright[:, :3] * metres, upright[:, 3:]])
            cost = misfit(robot, scaled, fps) + _UNUSUAL * ((metres != 1) + (up != "z"))
            readings.append((scaled, cost, f"Lengths are in {unit}, and {up} is up."))
    return min(readings, key=lambda reading: reading[1])


def check_floor(poses: np.ndarray, request: Request) -> tuple[str, ...]:
    height = floor_height(free_waist_g1(), poses)
    if abs(height) < _FURTHEST_FLOOR:
        return ()
    fault = f"The robot's lowest point is mostly {height:.2f} m from the floor"
    if request.up:
        return (f"Check the result. {fault}.",)
    raise SkillkitError(
        f"{fault}, in the likeliest unit and up axis. Check --format and the root's position, or "
        "give --up to read it as it is."
    )
