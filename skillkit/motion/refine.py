"""Solving a draft into a motion the robot can follow: steps, balance, guidance and clearance."""

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter1d
from scipy.spatial.transform import Rotation

from skillkit.motion.assemble import goal_error
from skillkit.motion.balance import balanced_path, level_path
from skillkit.motion.footsteps import (
    FootPath,
    arch,
    keep_one_down,
    overlap_stances,
    plant,
    runs,
    step_between_anchors,
)
from skillkit.motion.ik.problem import Problem, oriented_sites, to_configurations, to_poses
from skillkit.motion.plan import PLAN_FPS, SETTLING_FRAMES, Plan
from skillkit.motion.retarget import Draft
from skillkit.robots.kinematics import centre_of_mass, site_frames, standing_pose
from skillkit.robots.spheres import spheres_of
from skillkit.scene.distances import Obstacles

_EXACT = 200.0
_FADE_FRAMES = 0.7 * PLAN_FPS


def refine(
    draft: Draft, plan: Plan, start: np.ndarray | None, *, steadied: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Body poses and foot contacts at the plan's rate. They begin at rest in `start`, if given.

    A motion with no guidance to meet can be `steadied`: given a level gait and a margin of balance.
    """
    problem, guess, loose_feet = draft
    robot = problem.robot
    keep_one_down(loose_feet)
    anchors = [_anchor(plan, *pair, start) for pair in zip(robot.feet, loose_feet, strict=True)]
    for path, pinned in zip(loose_feet, anchors, strict=True):
        step_between_anchors(path, *pinned, [other for other in loose_feet if other is not path])
    overlap_stances(loose_feet)
    feet = [plant(path, *pinned) for path, pinned in zip(loose_feet, anchors, strict=True)]
    for name, foot in zip(robot.feet, feet, strict=True):
        stance = foot.stance[:, None]
        axes = Rotation.from_euler("ZY", np.column_stack([foot.yaw, foot.pitch])).as_matrix()
        problem.aim(name, foot.pos, np.where(stance, _EXACT, 30.0))
        problem.aim(f"{name}:y", axes[..., 1], np.where(stance, 25.0, 4.0))
        problem.aim(f"{name}:z", axes[..., 2], np.where(stance, 25.0, 2.0))
    for limb in plan.frozen:
        joints = [5 + robot.link_names.index(link) for link in robot.subtree(robot.limbs[limb])]
        problem.rest[:, joints] = robot.per_joint("rest")[np.array(joints) - 6]
        problem.rest_weights[:, joints] = 12.0
    if start is not None:
        _begin_at(problem, to_configurations(start[None])[0])
    rough = problem.solve(guess, iterations=4)

    poses, stance = to_poses(rough), np.column_stack([foot.stance for foot in feet])
    soles = np.stack([foot.pos for foot in feet], 1)
    present, flying = centre_of_mass(robot, poses), stance.sum(1) == 0
    com = level_path(present, flying) if steadied else present
    com = balanced_path(com, soles, stance, pinned=start is not None, centred=steadied)
    upwards = np.where(maximum_filter1d(flying, 17), 400.0, 80.0 * steadied)
    weights = [80.0 * ~plan.seated(poses)] * 2 + [upwards]
    problem.aim("com", com, np.column_stack(weights))
    # In flight the feet tuck. They are loose at both ends of it, where the legs are still pushing.
    tuck = np.zeros((plan.frames, 1))
    for first, stop in runs(flying):
        tuck[first:stop, 0] = arch(stop - first) ** 1.5 * min(1, (stop - first) / 5)
    tucked = poses[:, 2] + (com - present)[:, 2] - 0.82 * standing_pose(robot)[2]
    for name, foot in zip(robot.feet, feet, strict=True):
        problem.relax(name, np.where(flying[:, None], 0.3, 1))
        rise = np.maximum(tucked - foot.pos[:, 2], 0)[:, None] * [0, 0, 1]
        problem.prefer(name, foot.pos + tuck * rise, 60 * tuck)
    _follow_tracks(problem, plan, site_frames(robot, poses)[0])
    _avoid_scene(problem, plan)
    solved = problem.solve(rough, iterations=7 if plan.tracks else 3)
    for _ in range(4):  # a straight limb makes undamped steps overshoot
        if not 0.005 < goal_error(plan, to_poses(solved)) < 0.08:
            break
        solved = problem.solve(solved, iterations=5, damping=150)
    return to_poses(solved), stance


def _anchor(
    plan: Plan, foot: str, path: FootPath, start: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Make the path's stance agree with the plan. Returns the places it gives, and their frames."""
    anchors, anchored = np.zeros((plan.frames, 4)), np.zeros(plan.frames, bool)
    stance = path.stance = path.stance | plan.planted

    def anchor(frames: np.ndarray, points: np.ndarray, rotations: np.ndarray) -> None:
        yaw = np.arctan2(rotations[..., 1, 0], rotations[..., 0, 0])
        anchors[frames], anchored[frames], stance[frames] = (
            np.column_stack([points, yaw]),
            True,
            True,
        )

    if track := plan.tracks.get(foot):
        on_floor = track.exact & ~plan.reaching(foot)
        stance &= ~track.exact
        anchor(np.flatnonzero(on_floor), track.points[on_floor], track.rotations[on_floor])
    if start is not None:
        sites, rotations = site_frames(plan.robot.body, start[None])
        index = plan.robot.site_index(foot)
        anchor(np.arange(SETTLING_FRAMES), sites[:, index], rotations[:, index])
    return anchors, anchored


def _begin_at(problem: Problem, configuration: np.ndarray) -> None:
    pull = np.array([3000, 3000, 20, 8, 4, 2, 1.2, 0.7])[:, None]  # fading over the first frames
    first = slice(len(pull))
    weights = np.hypot(pull, problem.rest_weights[first])
    problem.rest[first] += (pull / weights) ** 2 * (configuration - problem.rest[first])
    problem.rest_weights[first] = weights


def _fade(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's nearest masked frame, and a share that falls from 1 there to 0."""
    distance, (nearest,) = distance_transform_edt(~mask, return_indices=True)
    return nearest, (np.cos(np.pi * np.minimum(distance / _FADE_FRAMES, 1))[:, None] + 1) / 2


def _follow_tracks(problem: Problem, plan: Plan, sites: np.ndarray) -> None:
    robot = problem.robot
    for site, track in plan.tracks.items():
        exact = plan.reaching(site)
        if not exact.any():
            continue
        # Nearby frames take a fading share of the correction, so that the path has no kink.
        nearest, fade = _fade(exact)
        present = sites[:, robot.site_index(site)]
        points = present + (track.points - present)[nearest] * fade
        problem.prefer(site, points, np.where(exact[:, None], _EXACT, 40 * fade**2))
        if track.oriented.any():
            nearest, fade = _fade(track.oriented)
            link = robot.sites[site].link
            for frame in (s for s in oriented_sites(robot) if robot.sites[s].link == link):
                for column, axis in ((1, "y"), (2, "z")):
                    directions = track.rotations[nearest, :, column]
                    problem.prefer(f"{frame}:{axis}", directions, 12 * fade**4)


def _avoid_scene(problem: Problem, plan: Plan) -> None:
    obstacles = Obstacles.of(plan.scene, plan.body_pos, plan.body_rotation, keep_out=True)
    if not len(obstacles.owners):
        return
    robot, pose = plan.robot, standing_pose(plan.robot)
    for hand, (opened, _) in plan.hand_poses.items():
        fingers = np.array(robot.joint_indices(robot.hands[hand].joints))
        pose[7 + fingers] = robot.hands[hand].poses[opened]
    spheres = spheres_of(robot).on_body(robot, pose)
    parts = [robot.part_index(part) for part in spheres.parts]
    allowed = plan.may_touch[:, parts][:, :, obstacles.owners]
    # The trunk may rest on what it may touch, but never sink in.
    touching = np.where(spheres.parts == "body", 0.0, -9.0)[:, None]
    problem.avoid(spheres, obstacles, np.where(allowed, touching, plan.clearance))
