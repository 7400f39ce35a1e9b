"""The pickles of GMR, the General Motion Retargeting library."""

from pathlib import Path

from skillkit.errors import SkillkitError
from skillkit.formats.g1_arrays import JOINT_COUNT, in_either_order, settled
from skillkit.formats.interface import MotionFormat, Request
from skillkit.formats.limits import numbers, stated_rate
from skillkit.formats.physics import clear_best
from skillkit.formats.pickles import read_pickled_dict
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
    fps, rate_note = request.frame_rate(stated_rate(record.get("fps")))
    return settled(in_either_order(position, rotation, angles), _order, fps, rate_note, request)


def _order(misfits: dict[str, float]) -> tuple[str, str]:
    if clear_best(misfits) == "wxyz":
        return "wxyz", "The quaternion order is wxyz: GMR's own xyzw does not fit."
    return "xyzw", "The quaternion order is GMR's xyzw."


FORMAT = MotionFormat(_read, (".pkl", ".pickle"))
