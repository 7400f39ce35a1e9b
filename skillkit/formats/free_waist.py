"""The 29-joint G1 of other tools' files, and its motions on a G1 whose waist only turns."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit.formats.poses import rotation_vectors, with_joints
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.description import g1
from skillkit.robots.kinematics import kinematics, link_frames, site_frames
from skillkit.robots.model import Robot

WAIST_JOINTS = ("waist_roll_joint", "waist_pitch_joint")
_WAIST, _PIVOT, _WAIST_LIMITS = "waist_yaw_link", np.array([-0.0039635, 0, 0.044]), (-0.52, 0.52)
# For each site that is kept, the weights of its position and of its rotation.
_FOOT, _HAND, _CHEST, _ROOT = (150.0, 25.0), (40.0, 3.0), (15.0, 3.0), (3.0, 0.7)
_JOINT_WEIGHT, _DAMPING = 1.5, 40.0
_ITERATIONS, _CHUNK = 25, 2000


@cache
def free_waist_g1() -> Robot:
    """Its links and joints are in Unitree's order, which is also mjlab's."""
    body = g1().body
    at = body.link_names.index(_WAIST)
    waist = body.links[at]
    assert waist.joint
    roll, pitch = (
        replace(waist.joint, name=name, axis=axis, limits=_WAIST_LIMITS)
        for name, axis in zip(WAIST_JOINTS, np.eye(3), strict=False)
    )
    spine = (
        replace(waist, mass=0.0),
        replace(waist, name="waist_roll_link", parent=_WAIST, pos=_PIVOT, joint=roll, mass=0.0),
        replace(
            waist, name="torso_link", parent="waist_roll_link", joint=pitch, com=waist.com - _PIVOT
        ),
    )
    arms = (
        replace(link, parent="torso_link", pos=link.pos - _PIVOT) if link.parent == _WAIST else link
        for link in body.links[at + 1 :]
    )
    sites = {
        name: replace(site, link="torso_link", pos=site.pos - _PIVOT)
        for name, site in body.sites.items()
        if site.link == _WAIST
    }
    return replace(body, links=(*body.links[:at], *spine, *arms), sites={**body.sites, **sites})


def with_free_waist(motion: Trajectory) -> np.ndarray:
    """Poses of the 29-joint G1, with the waist straight if the motion does not bend it."""
    padded = np.pad(motion.poses, [(0, 0), (0, len(WAIST_JOINTS))])
    widened = Trajectory(motion.fps, padded, [*motion.joint_names, *WAIST_JOINTS])
    return with_joints(widened, free_waist_g1().joint_names)


def lock_waist(motion: Trajectory, body: Robot) -> tuple[np.ndarray, str]:
    """Poses in which the pelvis leans in place of the waist, and a note on what that cost."""
    weights = {
        **dict.fromkeys(body.feet, _FOOT),
        **dict.fromkeys(body.hands, _HAND),
        body.human.chest: _CHEST,
        body.root: _ROOT,
    }
    free, original = free_waist_g1(), with_free_waist(motion)
    sites, kept = [free.site_index(name) for name in weights], list(weights)
    poses, misses = with_joints(motion, body.joint_names), np.zeros((len(original), len(kept)))
    for start in range(0, len(poses), _CHUNK):
        part = slice(start, start + _CHUNK)
        points, rotations = (each[:, sites] for each in site_frames(free, original[part]))
        poses[part], misses[part] = _solve(body, poses[part], weights, points, rotations)
    hands, chest, feet = (
        100 * misses[:, [kept.index(name) for name in names]].max()
        for names in (body.hands, [body.human.chest], body.feet)
    )
    return poses, (
        f"Locked the waist's roll and pitch. The hands stay within {hands:.1f} cm of their path, "
        f"the torso within {chest:.1f} cm and the feet within {feet:.1f} cm."
    )


def _solve(
    body: Robot,
    start: np.ndarray,
    weights: dict[str, tuple[float, float]],
    points: np.ndarray,
    rotations: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Newton on each frame alone, which keeps the rate and adds no smoothing."""
    sites, frames = [body.site_index(name) for name in weights], len(start)
    scale = np.repeat(list(weights.values()), 3, axis=1)
    carried = [[body.sites[s].link in body.subtree(k) for k in body.link_names] for s in weights]
    moves = np.array(carried)[:, [0, 0, 0, *range(1, len(body.links))], None]
    low, high = body.per_joint("limits").T
    low, high = np.minimum(low, start[:, 7:]), np.maximum(high, start[:, 7:])
    poses, diagonal = start.copy(), np.arange(6 + len(body.joints))
    for _ in range(_ITERATIONS):
        links = link_frames(body, poses)
        at, facing = (each.numpy()[:, sites] for each in kinematics(body).sites(links))
        turn = rotation_vectors(rotations @ facing.swapaxes(-1, -2))
        error = np.concatenate([points - at, turn], -1) * scale
        jacobian = (_jacobian(body, links.numpy(), at, moves) * scale).reshape(
            frames, len(diagonal), -1
        )
        slope = (jacobian @ error.reshape(frames, -1, 1))[..., 0]
        slope[:, 6:] += _JOINT_WEIGHT**2 * (start - poses)[:, 7:]
        # A joint is stiffer the nearer it is to the limit that it is pushed towards.
        room = np.where(slope[:, 6:] > 0, high - poses[:, 7:], poses[:, 7:] - low)
        curvature = jacobian @ jacobian.swapaxes(1, 2) + _DAMPING * np.eye(len(diagonal))
        stiffness = _JOINT_WEIGHT**2 + np.abs(slope[:, 6:]) / (room + 1e-4)
        curvature[:, diagonal[6:], diagonal[6:]] += stiffness
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        step /= np.maximum(1, np.abs(step).max(1, keepdims=True) / 0.2)
        root = Rotation.from_quat(poses[:, 3:7], scalar_first=True)
        poses[:, 3:7] = (Rotation.from_rotvec(step[:, 3:6]) * root).as_quat(scalar_first=True)
        poses[:, :3] += step[:, :3]
        poses[:, 7:] = np.clip(poses[:, 7:] + step[:, 6:], low, high)
    return poses, np.linalg.norm(site_frames(body, poses)[0][:, sites] - points, axis=-1)


def _jacobian(body: Robot, links: np.ndarray, points: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """(frames, 6 + joints, sites, 6): how each site shifts and turns with each coordinate."""
    hinges = np.einsum("fjab,jb->fja", links[:, 1:, :, :3], body.per_joint("axis"))
    axes = np.concatenate([np.broadcast_to(np.eye(3), (len(links), 3, 3)), hinges], 1)
    pivots = links[..., 3][:, [0, 0, 0, *range(1, len(body.links))]]
    spins = axes[:, :, None] * moves.swapaxes(0, 1)
    swings = np.concatenate([np.cross(spins, points[:, None] - pivots[:, :, None]), spins], -1)
    shifts = np.broadcast_to(np.eye(3, 6)[:, None], (len(links), 3, points.shape[1], 6))
    return np.concatenate([shifts, swings], 1)
