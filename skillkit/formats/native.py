"""skillkit's own NPZ, which names its joints and so suits any robot."""

from pathlib import Path

import numpy as np

from skillkit import storage
from skillkit.errors import SkillkitError
from skillkit.formats.archives import has_array, read_npz
from skillkit.formats.interface import MotionFormat, Request
from skillkit.formats.limits import check_timing, numbers, stated_rate
from skillkit.formats.physics import clear_best, floor_height, misfit
from skillkit.formats.poses import QUATERNION_ORDERS, check_angles, joined, with_joints
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.model import Robot

_HIGHEST_FLOOR = 3.0


def _read(path: Path, request: Request) -> Trajectory:
    arrays = read_npz(path, "format", "fps", "root_pos", "root_quat", "joint_pos", "joint_names")
    if (version := arrays.get("format", np.array(1)).tolist()) != storage.FORMAT_VERSION:
        raise SkillkitError(
            f"It has format {version}, and this skillkit reads format {storage.FORMAT_VERSION}. "
            "Upgrade robot-skillkit."
        )
    names = arrays.get("joint_names", np.zeros(0))
    if names.ndim != 1 or names.dtype.kind not in "US" or len(set(names)) != len(names):
        raise SkillkitError("It needs `joint_names`, a list that names each joint once.")
    if "fps" not in arrays and request.fps is None:
        raise SkillkitError("It has no `fps`. Give --fps.")
    position = numbers("root_pos", arrays.get("root_pos"), None, 3)
    quaternion = numbers("root_quat", arrays.get("root_quat"), len(position), 4)
    angles = numbers("joint_pos", arrays.get("joint_pos"), len(position), len(names))
    fps, note = request.frame_rate(stated_rate(arrays.get("fps")))
    check_timing(len(position), fps)
    motion = Trajectory(
        fps, joined(position, quaternion, angles), names.astype(str).tolist(), (note,)
    )
    if "format" not in arrays:
        _check_conventions(motion, request.robot.body)
    return motion


def _check_conventions(motion: Trajectory, body: Robot) -> None:
    """For a file that another program laid out as ours."""
    poses = with_joints(motion, body.joint_names)
    check_angles(body, poses)
    if abs(height := floor_height(body, poses)) > _HIGHEST_FLOOR:
        raise SkillkitError(f"The robot is {height:.3g} m off the floor. Store metres, with z up.")
    swapped = np.hstack([poses[:, :3], poses[:, 3:7][:, QUATERNION_ORDERS["xyzw"]], poses[:, 7:]])
    misfits = {"wxyz": misfit(body, poses, motion.fps), "xyzw": misfit(body, swapped, motion.fps)}
    if clear_best(misfits) == "xyzw" and misfits["wxyz"] > 3 * misfits["xyzw"]:
        raise SkillkitError("The feet only rest if `root_quat` is xyzw. Store it as wxyz.")


def _write(motion: Trajectory, path: Path) -> None:
    position, quaternion, angles = np.split(motion.poses.astype(np.float32), [3, 7], axis=1)
    arrays = {"root_pos": position, "root_quat": quaternion, "joint_pos": angles}
    storage.write_npz(path, {"fps": motion.fps, "joint_names": motion.joint_names, **arrays})


FORMAT = MotionFormat(_read, (".npz",), has_array("root_quat"), _write)
