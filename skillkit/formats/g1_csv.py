"""The G1 CSV of Kimodo (quaternions wxyz) and of BeyondMimic and mjlab (xyzw)."""

import io
import re
from functools import partial
from pathlib import Path

import numpy as np

from skillkit import storage
from skillkit.errors import SkillkitError
from skillkit.formats.free_waist import free_waist_g1, with_free_waist
from skillkit.formats.g1_arrays import JOINT_COUNT, in_either_order, settled
from skillkit.formats.interface import MotionFormat, Request
from skillkit.formats.limits import check_frames
from skillkit.formats.physics import settle
from skillkit.formats.poses import resampled
from skillkit.formats.tables import Table, read_table, widest_row
from skillkit.formats.trajectory import Trajectory

_FPS, _WIDTH = 30.0, 7 + JOINT_COUNT
_FORMATS = {"wxyz": "kimodo-csv", "xyzw": "mjlab-csv"}


def _read(path: Path, request: Request, order: str | None = None) -> Trajectory:
    table = read_table(path)
    check_frames(len(table.values))
    columns, named_order = _pose_columns(table)
    fps, rate_note = request.frame_rate(_stated_rate(table, columns, request), _FPS)
    readings = in_either_order(*np.split(table.values[:, columns], [3, 7], axis=1))
    choose = partial(settle, "quaternion order", formats=_FORMATS, given=order or named_order)
    return settled(readings, choose, fps, rate_note, request)


def _pose_columns(table: Table) -> tuple[list[int], str | None]:
    """The columns of a pose in the format's order, and the quaternion's order if it is named."""
    names = [re.sub(r"[^a-z]", "", name.lower()) for name in table.header]
    width, joints = len(names), free_waist_g1().joint_names
    if not _WIDTH <= width <= _WIDTH + 2:
        raise SkillkitError(
            f"It has {width} columns, and a G1's CSV has {_WIDTH}: the pelvis's position and "
            f"quaternion, and {JOINT_COUNT} joints. A frame number and a time may come first."
        )
    counters = [i for i, name in enumerate(names) if re.match("frame|index|time|t$", name)]
    columns = [i for i in range(width) if i not in counters[: width - _WIDTH]][-_WIDTH:]
    stems = [joint.removesuffix("_joint").replace("_", "") for joint in joints]
    named = [next((i for i, name in enumerate(names) if stem in name), None) for stem in stems]
    if len(found := [i for i in named if i is not None]) == JOINT_COUNT:
        columns = [i for i in columns if i not in found][-7:] + found
    elif any(i not in (None, column) for i, column in zip(named, columns[7:], strict=True)):
        raise SkillkitError(
            f"Its header puts the joints in another order, but has no {joints[named.index(None)]}. "
            "Name every joint, or remove the header and use Unitree's order."
        )
    root, order = _root_columns(names, columns[:7])
    return root + columns[7:], order


def _root_columns(names: list[str], columns: list[int]) -> tuple[list[int], str | None]:
    """Names that end in their axes, such as `pos_x` and `qw`, decide the order."""
    turns = [i for i in columns if re.search("q|rot|ori", names[i])] or columns[3:]
    position, quaternion = (
        {names[i].removesuffix("m")[-1:]: i for i in columns if (i in turns) == turning}
        for turning in (False, True)
    )
    if set(position) != set("xyz") or set(quaternion) != set("wxyz"):
        return columns, None
    order = "xyzw" if "".join(quaternion) == "xyzw" else "wxyz"
    return [*map(position.__getitem__, "xyz"), *map(quaternion.__getitem__, order)], order


def _stated_rate(table: Table, pose_columns: list[int], request: Request) -> float | None:
    """Checks that each other column counts frames or time, and gives the rate of the latter."""
    rate = None
    for column in sorted(set(range(len(table.header))) - set(pose_columns)):
        values, name = table.values[:, column], table.header[column].lower()
        steps = np.diff(values)
        usual = np.median(steps)
        if len(bad := np.flatnonzero(~(np.abs(steps - usual) < 0.5 * usual))):
            raise SkillkitError(
                f"Column {column + 1} is beyond a pose's {_WIDTH} and must count frames or time, "
                f"but goes from {values[bad[0]]:g} to {values[bad[0] + 1]:g} at line "
                f"{table.lines[bad[0] + 1]}. Restore the rows' order, or remove the column."
            )
        milliseconds = re.search(r"(\b|_)ms\b|milli", name)
        if milliseconds or usual < 1:
            measured = (1000 if milliseconds else 1) / np.polyfit(range(len(values)), values, 1)[0]
            rate = round(measured) if abs(measured - round(measured)) < 0.02 else measured
        elif usual != 1 and request.fps is None:
            raise SkillkitError(
                f"Column {column + 1} counts in steps of {usual:g}, in no known unit. Give --fps."
            )
    return rate


def _write_xyzw(motion: Trajectory, path: Path) -> None:
    """The file cannot state its rate, so it gets the one that its readers assume."""
    poses = resampled(with_free_waist(motion), motion.fps, _FPS)
    poses[:, 3:7] = np.roll(poses[:, 3:7], -1, axis=1)
    buffer = io.BytesIO()
    np.savetxt(buffer, poses, fmt="%.8f", delimiter=",")
    storage.write_bytes(path, buffer.getvalue())


EITHER = MotionFormat(_read, (".csv", ".tsv"), lambda path: widest_row(path)[0] >= _WIDTH - 2)
KIMODO = MotionFormat(partial(_read, order="wxyz"))
MJLAB = MotionFormat(partial(_read, order="xyzw"), write=_write_xyzw)
