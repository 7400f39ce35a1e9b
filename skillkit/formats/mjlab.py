"""The NPZ of mjlab, whose joints are in depth-first order, and of BeyondMimic (breadth-first)."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit import storage
from skillkit.formats.archives import has_array, read_npz
from skillkit.formats.free_waist import free_waist_g1, with_free_waist
from skillkit.formats.g1_arrays import JOINT_COUNT, settled
from skillkit.formats.interface import MotionFormat, Request
from skillkit.formats.limits import numbers, stated_rate
from skillkit.formats.physics import settle
from skillkit.formats.poses import joined, resampled, rotation_vectors
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.kinematics import link_frames

_FPS = 50.0
_FORMATS = {"depth-first": "mjlab-npz", "breadth-first": "beyondmimic-npz"}
_SAME_BODY = 0.03  # metres between a link in the file and in our model


def _link_orders() -> dict[str, np.ndarray]:
    """For each order, where each of our links is in it. A joint is one before its link."""
    depths: dict[str | None, int] = {None: 0}
    for link in free_waist_g1().links:
        depths[link.name] = depths[link.parent] + 1
    by_depth = np.argsort(list(depths.values())[1:], kind="stable")
    return {"depth-first": np.sort(by_depth), "breadth-first": np.argsort(by_depth)}


def _read(path: Path, request: Request, order: str | None = None) -> Trajectory:
    arrays = read_npz(path, "fps", "joint_pos", "body_pos_w", "body_quat_w")
    angles = numbers("joint_pos", arrays.get("joint_pos"), None, JOINT_COUNT)
    bodies = numbers("body_pos_w", arrays.get("body_pos_w"), len(angles), None, 3)
    rotations = numbers("body_quat_w", arrays.get("body_quat_w"), *bodies.shape[:2], 4)
    fps, rate_note = request.frame_rate(stated_rate(arrays.get("fps")), _FPS)
    readings, gaps = {}, {}
    for name, links in _link_orders().items():
        readings[name] = joined(bodies[:, 0], rotations[:, 0], angles[:, links[1:] - 1])
        if bodies.shape[1] == len(links):
            ours = link_frames(free_waist_g1(), readings[name]).numpy()[..., 3]
            gaps[name] = float(np.linalg.norm(ours - bodies[:, links], axis=-1).mean())

    def choose(misfits: dict[str, float]) -> tuple[str, str]:
        evidence = gaps if min(gaps.values(), default=np.inf) < _SAME_BODY else misfits
        return settle("joint order", evidence, _FORMATS, order)

    return settled(readings, choose, fps, rate_note, request)


def _write(motion: Trajectory, path: Path) -> None:
    """mjlab plays one frame for each control step, whatever rate the file states."""
    poses = resampled(with_free_waist(motion), motion.fps, _FPS)
    frames = link_frames(free_waist_g1(), poses).numpy().astype(float)
    rotations = frames[..., :3]
    turns = rotation_vectors(rotations[1:] @ rotations[:-1].swapaxes(-1, -2))
    quaternions = Rotation.from_matrix(rotations.reshape(-1, 3, 3)).as_quat(scalar_first=True)
    turns = np.pad(turns, [(1, 1), (0, 0), (0, 0)], "edge")
    arrays = {
        "joint_pos": poses[:, 7:],
        "joint_vel": np.gradient(poses[:, 7:], axis=0) * _FPS,
        "body_pos_w": frames[..., 3],
        "body_quat_w": quaternions.reshape(len(poses), -1, 4),
        "body_lin_vel_w": np.gradient(frames[..., 3], axis=0) * _FPS,
        "body_ang_vel_w": (turns[1:] + turns[:-1]) / 2 * _FPS,
    }
    singles = {name: array.astype(np.float32) for name, array in arrays.items()}
    storage.write_npz(path, {"fps": [_FPS], **singles})


EITHER = MotionFormat(_read, (".npz",), has_array("body_pos_w"))
MJLAB = MotionFormat(partial(_read, order="depth-first"), write=_write)
BEYONDMIMIC = MotionFormat(partial(_read, order="breadth-first"))
