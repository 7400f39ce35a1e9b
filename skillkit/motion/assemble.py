"""Completing a solved body motion into a reference: control rate, fingers and measurements."""

import numpy as np
import torch
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.spatial.transform import Rotation

from skillkit.motion.footsteps import SMALLEST_STEP
from skillkit.motion.plan import PLAN_FPS, Grip, Plan
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.kinematics import kinematics, site_frames
from skillkit.robots.spheres import spheres_of
from skillkit.scene.distances import Obstacles

_CLOSING_STEPS = 20


def goal_error(plan: Plan, body_poses: np.ndarray) -> float:
    sites = site_frames(plan.robot.body, body_poses)[0]
    worst = 0.0
    for site, track in plan.tracks.items():
        miss = np.linalg.norm(sites[:, plan.robot.site_index(site)] - track.points, axis=-1)
        counts = plan.reaching(site) | (track.exact & (miss > SMALLEST_STEP))  # not worth a step
        worst = max(worst, float(miss[counts].max(initial=0)))
    return worst


def assemble(plan: Plan, body_poses: np.ndarray, stance: np.ndarray) -> Reference:
    robot, planned = plan.robot, np.arange(plan.frames) / PLAN_FPS
    times = np.arange(int(plan.seconds * REFERENCE_FPS + 1e-6) + 1) / REFERENCE_FPS
    poses = np.zeros((plan.frames, 7 + len(robot.joints)))
    poses[:, robot.pose_columns(robot.body.joint_names)] = body_poses
    obstacles = Obstacles.of(plan.scene, plan.body_pos, plan.body_rotation)
    for hand in robot.moving_hands:
        _pose_fingers(plan, hand, poses, obstacles)
    smooth = resampled_poses(CubicSpline, planned, poses, times)
    smooth[:, 7:] = np.clip(smooth[:, 7:], *robot.per_joint("limits").T)
    bodies = np.zeros((len(times), len(plan.scene.bodies), 7), np.float32)
    for index in range(bodies.shape[1]):
        quat = Rotation.from_matrix(plan.body_rotation[:, index]).as_quat(scalar_first=True)
        path = np.hstack([plan.body_pos[:, index], quat])
        bodies[:, index] = resampled_poses(PchipInterpolator, planned, path, times)
    before, after = (rounded(times * PLAN_FPS).astype(int) for rounded in (np.floor, np.ceil))
    closure = [plan.closure(hand, times) for hand in robot.moving_hands]
    travel = [np.interp(times, planned, column) for column in plan.travel.T]
    return Reference(
        joint_names=robot.joint_names,
        poses=smooth,
        stance=stance[before] & stance[np.minimum(after, plan.frames - 1)],
        seated=plan.seated(poses)[before],
        guided=_guided_parts(plan, stance)[before],
        closure=np.array(closure, np.float32).reshape(-1, len(times)).T,
        body_poses=bodies,
        travel=np.array(travel, np.float32).reshape(-1, len(times)).T,
        hand_poses={hand: list(plan.hand_poses[hand]) for hand in robot.moving_hands},
        events={name: float(time) for name, time in plan.events.items()},
        goal_error=goal_error(plan, body_poses),
        penetration=_penetration(plan, poses, obstacles),
        torque=PchipInterpolator(planned, _torques(plan, body_poses))(times)
        if plan.forces
        else None,
    )


def _torques(plan: Plan, body_poses: np.ndarray) -> np.ndarray:
    """By virtual work."""
    solver, poses = kinematics(plan.robot.body), torch.tensor(body_poses, dtype=torch.float32)
    with torch.enable_grad():
        sites = solver.sites(solver.links(poses.requires_grad_()))[0]
        index = [plan.robot.site_index(site) for site in plan.forces]
        (sites[:, index] * sites.new_tensor(np.stack([*plan.forces.values()], 1))).sum().backward()
    assert poses.grad is not None
    return poses.grad[:, 7:].numpy()


def resampled_poses(
    spline: type, known: np.ndarray, poses: np.ndarray, times: np.ndarray
) -> np.ndarray:
    poses = poses.copy()
    flips = np.sign((poses[1:, 3:7] * poses[:-1, 3:7]).sum(-1, keepdims=True))
    poses[1:, 3:7] *= np.cumprod(flips, axis=0)
    smooth: np.ndarray = spline(known, poses)(times).astype(np.float32)
    smooth[:, 3:7] /= np.linalg.norm(smooth[:, 3:7], axis=-1, keepdims=True)
    return smooth


def _pose_fingers(plan: Plan, hand: str, poses: np.ndarray, obstacles: Obstacles) -> None:
    """Fingers stop where they meet the object, so that an episode can start mid-grasp."""
    model = plan.robot.hands[hand]
    columns = 7 + np.array(plan.robot.joint_indices(model.joints))
    opened, closed = (model.poses[name] for name in plan.hand_poses[hand])
    closure = plan.closure(hand, np.arange(plan.frames) / PLAN_FPS)[:, None]
    stops = np.ones((plan.frames, len(columns)))
    for grip in (grip for grip in plan.grips if grip.hand == hand):
        frames = plan.span(grip.start, None)
        pose = poses[frames[0]].copy()
        stops[frames] = _close_on(
            plan, grip, pose, columns, opened, closed, obstacles.at(frames[0])
        )
    poses[:, columns] = opened + np.minimum(closure, stops) * (closed - opened)


def _close_on(
    plan: Plan,
    grip: Grip,
    pose: np.ndarray,
    columns: np.ndarray,
    opened: np.ndarray,
    closed: np.ndarray,
    obstacles: Obstacles,
) -> np.ndarray:
    robot, spheres = plan.robot, spheres_of(plan.robot)
    held = obstacles.owners == plan.scene.index(grip.body)
    sphere_links = np.array(robot.link_names)[spheres.links]
    carries = np.array(
        [np.isin(sphere_links, robot.subtree(robot.link_names[c - 6])) for c in columns]
    )
    shares, moving = np.zeros(len(columns)), np.ones(len(columns), bool)
    for _ in range(_CLOSING_STEPS):
        pose[columns] = opened + (shares + moving / _CLOSING_STEPS) * (closed - opened)
        distances = obstacles.distances(spheres.centres(robot, pose[None]))[0][:, held]
        moving &= ~(carries & (distances.min(-1, initial=1) < spheres.radii - 0.001)).any(-1)
        shares += moving / _CLOSING_STEPS
    return shares


def _guided_parts(plan: Plan, stance: np.ndarray) -> np.ndarray:
    robot = plan.robot
    guided = np.zeros((plan.frames, len(robot.parts)), bool)
    for site in plan.tracks:
        guided[:, robot.part_index(robot.part_of(robot.sites[site].link))] |= plan.reaching(site)
    guided[:, -1] |= ~stance.any(1)  # in flight, the path of the root is the whole point
    return np.roll(guided, 1, axis=1)


def _penetration(plan: Plan, poses: np.ndarray, obstacles: Obstacles) -> float:
    spheres = spheres_of(plan.robot)
    centres = spheres.centres(plan.robot, poses)
    parts = [plan.robot.part_index(part) for part in spheres.parts]
    forbidden = ~plan.may_touch[:, parts][:, :, obstacles.owners]
    in_scene = (spheres.radii[:, None] - obstacles.distances(centres))[forbidden]
    first, second = np.nonzero(np.triu(spheres.can_collide))
    apart = np.linalg.norm(centres[:, first] - centres[:, second], axis=-1)
    in_itself = spheres.radii[first] + spheres.radii[second] - apart
    in_floor = spheres.radii - centres[..., 2]
    return float(max(depths.max(initial=0) for depths in (in_scene, in_itself, in_floor)))
