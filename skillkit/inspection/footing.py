"""Solving a motion again with its feet planted and, if asked, its weight over them."""

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.spatial.transform import Rotation

from skillkit.inspection.contacts import PLAN_STRIDE, standing_heights
from skillkit.inspection.poses import at_frames
from skillkit.motion.balance import balanced_path
from skillkit.motion.footsteps import FootPath, keep_one_down, overlap_stances, plant
from skillkit.motion.ik.problem import Problem, to_poses
from skillkit.motion.retarget import draft_from_robot
from skillkit.robots.kinematics import centre_of_mass
from skillkit.robots.model import Robot
from skillkit.robots.spheres import spheres_of


def on_firm_feet(robot: Robot, poses: np.ndarray, *, balanced: bool) -> np.ndarray:
    """The solve also keeps the joints in range, and the limbs out of the floor and each other."""
    slower = at_frames(poses, np.arange(0, len(poses) - 1 + PLAN_STRIDE, PLAN_STRIDE))
    problem, guess, feet = draft_from_robot(robot, slower)
    # The motion is the user's own, so it is smoothed less than a draft and its trunk held firmer.
    problem.smoothness *= 0.3
    problem.rest_weights[:, 3:6] = 10.0
    keep_one_down(feet)
    overlap_stances(feet)
    unanchored = np.zeros((len(slower), 4)), np.zeros(len(slower), bool)
    feet = [plant(foot, *unanchored) for foot in feet]
    for name, foot in zip(robot.feet, feet, strict=True):
        _aim_foot(problem, name, foot)
    solved = problem.solve(guess, iterations=4, damping=3)
    if balanced:
        _aim_weight(problem, centre_of_mass(robot, to_poses(solved)), feet)
        solved = problem.solve(solved, iterations=4, damping=3)
    return at_frames(to_poses(solved), np.arange(len(poses)) / PLAN_STRIDE)


def _aim_foot(problem: Problem, name: str, foot: FootPath) -> None:
    robot, stance = problem.robot, foot.stance[:, None]
    problem.aim(name, foot.pos, np.where(stance, 200.0, 30.0))
    touching = standing_heights(robot)[spheres_of(robot).parts == name] < 0.005
    if touching.sum() > 1:  # a sole lies flat, where a round foot stands at any angle
        level = Rotation.from_euler("z", foot.yaw[:, None]).as_matrix()
        problem.aim(f"{name}:y", level[..., 1], 25.0 * stance)
        problem.aim(f"{name}:z", level[..., 2], 25.0 * stance)


def _aim_weight(problem: Problem, com: np.ndarray, feet: list[FootPath]) -> None:
    stance = np.column_stack([foot.stance for foot in feet])
    path = balanced_path(com, np.stack([foot.pos for foot in feet], 1), stance, pinned=False)
    flying = ~stance.any(1, keepdims=True)
    leaping = maximum_filter1d(flying, 17, axis=0)
    problem.aim("com", path, np.where(leaping, [80.0, 80.0, 400.0], [80.0, 80.0, 0.0]))
    for name, foot in zip(problem.robot.feet, feet, strict=True):
        carried = foot.pos + (path - com) * flying
        carried[:, 2] = np.maximum(carried[:, 2], foot.pos[:, 2] / 2)
        problem.aim(name, carried, np.select([foot.stance[:, None], flying], [200.0, 10.0], 30.0))
