"""Settling the conventions of a 29-joint G1's motion that comes as bare numbers."""

from collections.abc import Callable, Mapping

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.interface import Request
from skillkit.formats.limits import check_timing
from skillkit.formats.physics import TO_Z_UP, floor_height, misfit, turned
from skillkit.formats.poses import QUATERNION_ORDERS, joined
from skillkit.formats.trajectory import Trajectory

JOINT_COUNT = 29
_UNITS = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001}
_FURTHEST_FLOOR = 0.25
_UNUSUAL = 0.01  # the misfit that another unit must save to be believed
_STANDING = 0.15  # the most misfit of a robot on its feet


def _in_radians(angles: np.ndarray) -> tuple[np.ndarray, str]:
    """No joint turns as far as 3.5 rad, and in any pose some joint is bent by 3.5 degrees."""
    if np.quantile(np.abs(angles).max(1), 0.75) > 3.5:
        return np.radians(angles), "Angles are in degrees: as radians they pass every limit."
    return angles, "Angles are in radians."


def settled(
    readings: Mapping[str, np.ndarray],
    choose: Callable[[dict[str, float]], tuple[str, str]],
    fps: float,
    rate_note: str,
    request: Request,
) -> Trajectory:
    """The reading of the poses that `choose` picks, and explains, given each one's misfit."""
    placements = {}
    for name, poses in readings.items():
        check_timing(len(poses), fps)
        angles, angle_note = _in_radians(poses[:, 7:])
        placements[name] = _placed(np.hstack([poses[:, :7], angles]), fps, request)
    misfits = {name: placement[1] for name, placement in placements.items()}
    check_floor(placements[min(misfits, key=misfits.__getitem__)][0], request)
    name, choice_note = choose(misfits)
    poses, _, place_note = placements[name]
    notes = (choice_note, place_note, angle_note, rate_note, *check_floor(poses, request))
    return Trajectory(fps, poses, free_waist_g1().joint_names, notes)


def in_either_order(
    position: np.ndarray, quaternion: np.ndarray, angles: np.ndarray
) -> dict[str, np.ndarray]:
    return {
        name: joined(position, quaternion[:, parts], angles)
        for name, parts in QUATERNION_ORDERS.items()
    }


def _placed(poses: np.ndarray, fps: float, request: Request) -> tuple[np.ndarray, float, str]:
    """The poses in metres with z up, their misfit, and a note on the unit and the axis."""
    robot, placements = free_waist_g1(), []
    for up in [request.up] if request.up else ["z", "y"]:
        upright = turned(poses, TO_Z_UP[up])
        for unit, metres in _UNITS.items():
            scaled = np.hstack([upright[:, :3] * metres, upright[:, 3:]])
            cost = misfit(robot, scaled, fps)
            # Turned on its side, any robot near y = 0 lies on the floor, but none stands on it.
            if up == (request.up or "z") or cost < _STANDING:
                cost += _UNUSUAL * (metres != 1)
                placements.append((scaled, cost, f"Lengths are in {unit}, and {up} is up."))
    return min(placements, key=lambda placement: placement[1])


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
