"""Kimodo's NPZ: the joints of a G1 or of a person, in metres with y up and z forward."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit.errors import SkillkitError
from skillkit.formats.archives import has_array, read_npz
from skillkit.formats.free_waist import free_waist_g1
from skillkit.formats.g1_arrays import check_floor
from skillkit.formats.interface import SMPL_LANDMARKS, HumanMotion, MotionFormat, Request
from skillkit.formats.limits import numbers, stated_rate
from skillkit.formats.physics import TO_Z_UP
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.kinematics import link_frames
from skillkit.robots.model import cross_matrix

_G1_JOINTS = 34
_G1_LINKS = np.delete(np.arange(_G1_JOINTS), [7, 14, 25, 33])  # all but the toes and the hands
_SAME_BODY = 0.05
_PEOPLE = {
    22: ("SMPL-X", SMPL_LANDMARKS),
    30: ("SOMA", [22, 23, 24, 25, 11, 12, 13, 26, 27, 28, 29, 17, 18, 19]),
    77: ("SOMA", [67, 68, 69, 70, 12, 13, 14, 72, 73, 74, 75, 40, 41, 42]),
}


def _read(path: Path, request: Request) -> Trajectory | HumanMotion:
    arrays = read_npz(path, "fps", "posed_joints", "global_rot_mats")
    fps, rate_note = request.frame_rate(stated_rate(arrays.pop("fps", None)))
    notes: tuple[str, ...] = (rate_note,)
    if np.ndim(arrays.get("posed_joints", 0)) == 4:
        index, sample_note = request.choose_sample(min(map(len, arrays.values())))
        arrays, notes = {name: array[index] for name, array in arrays.items()}, notes + sample_note
    joints = numbers("posed_joints", arrays.get("posed_joints"), None, None, 3)
    if joints.shape[1] in _PEOPLE:
        name, landmarks = _PEOPLE[joints.shape[1]]
        return HumanMotion(fps, joints[:, landmarks], (f"The skeleton is {name}.", *notes))
    if joints.shape[1] != _G1_JOINTS:
        raise SkillkitError(
            f"It has {joints.shape[1]} joints. Export the G1 ({_G1_JOINTS}), SMPL-X (22) or "
            "SOMA (30 or 77)."
        )
    rotations = numbers("global_rot_mats", arrays.get("global_rot_mats"), *joints.shape[:2], 3, 3)
    turn = TO_Z_UP[request.up or "y"]
    poses = _poses(joints[:, _G1_LINKS] @ turn.T, turn @ rotations[:, _G1_LINKS] @ TO_Z_UP["y"].T)
    notes += (f"The skeleton is the G1's, in metres, and {request.up or 'y'} is up.",)
    return Trajectory(fps, poses, free_waist_g1().joint_names, notes + check_floor(poses, request))


def _poses(positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """Each joint's angle is how far its link is turned about the joint's axis."""
    robot, angles = free_waist_g1(), []
    if len(bad := np.argwhere(np.abs(np.linalg.det(rotations) - 1) > 0.1)):
        raise SkillkitError(f"`global_rot_mats` holds no rotation in frame {bad[0, 0]}.")
    for index, (link, joint) in enumerate(zip(robot.links[1:], robot.joints, strict=True), 1):
        unturned = rotations[:, robot.link_names.index(link.parent or "")] @ link.rotation
        turn = unturned.swapaxes(1, 2) @ rotations[:, index]
        sine = (turn * cross_matrix(joint.axis)).sum((1, 2))
        cosine = (turn * (np.eye(3) - np.outer(joint.axis, joint.axis))).sum((1, 2))
        middle = np.mean(joint.limits)
        angles.append((np.arctan2(sine, cosine) - middle + np.pi) % (2 * np.pi) + middle - np.pi)
    root = Rotation.from_matrix(rotations[:, 0]).as_quat(scalar_first=True)
    poses = np.column_stack([positions[:, 0], root, *angles])
    gap = np.linalg.norm(link_frames(robot, poses).numpy()[..., 3] - positions, axis=-1).mean()
    if gap > _SAME_BODY:
        raise SkillkitError(
            f"Its rotations put the G1's links {gap:.2f} m from its `posed_joints`. "
            "Use the file as Kimodo wrote it."
        )
    return poses


FORMAT = MotionFormat(_read, (".npz",), has_array("posed_joints"))
