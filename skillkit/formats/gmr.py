"""The pickles of GMR, the General Motion Retargeting library."""

from pathlib import Path

from skillkit.errors import SkillkitError
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.g1_arrays import JOINT_COUNT, check_floor, in_radians, placed
from skillkit.formats.interface import MotionFormat, Request
from skillkit.formats.limits import check_timing, numbers, stated_rate
from skillkit.formats.physics import clear_best
from skillkit.formats.pickles import read_pickled_dict
from skillkit.formats.poses import QUATERNION_ORDERS, joined
from skillkit.formats.trajectory import Trajectory


def _read(path: Path, request: Request) -> Trajectory:
    record = read_pickled_dict(path.read_bytes())
    position = numbers("root_pos", record.get("root_pos"), None, 3)
    rotation = numbers("root_rot", record.get("root_rot"), len(position), 4)
    angles = numbers("dof_pos", record.get("dof_pos"), len(position), None)
    if angles.shape[1] != JOINT_COUNT:
        raise SkillkitError(
            f"It moves {angles.shape[1]} joints, not {JOINT_COUNT}. Retarget it to unitree_g1."
        )
    angles, angle_note = in_radians(angles)
    fps, rate_note = request.frame_rate(stated_rate(record.get("fps")))
    check_timing(len(position), fps)
    readings = {
        name: placed(joined(position, rotation[:, parts], angles), fps, request)
        for name, parts in QUATERNION_ORDERS.items()
    }
    if clear_best({name: reading[1] for name, reading in readings.items()}) == "wxyz":
        order, order_note = "wxyz", "The quaternion order is wxyz: GMR's xyzw does not fit."
    else:
        order, order_note = "xyzw", "The quaternion order is GMR's xyzw."
    poses, _, place_note = readings[order]
    notes = (order_note, place_note, angle_note, rate_note, *check_floor(poses, request))
    return Trajectory(fps, poses, free_waist_g1().joint_names, notes)


FORMAT = MotionFormat(_read, (".pkl", ".pickle"))
