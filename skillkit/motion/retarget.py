"""From a human's joints to IK targets for the robot, and from the robot's sites back."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from skillkit.motion.footsteps import FootPath, find_stance
from skillkit.motion.ik.problem import Problem, to_configurations
from skillkit.motion.plan import SETTLING_FRAMES, Plan
from skillkit.motion.skeleton import SMPL
from skillkit.robots.kinematics import site_frames, standing_sites
from skillkit.robots.model import Robot

Draft = tuple[Problem, np.ndarray, list[FootPath]]


def human_controls(plan: Plan, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plan as control points on a human who starts in the `rest` pose, and their mask."""
    targets = np.tile(rest, (plan.frames, 1, 1))
    mask = np.zeros(targets.shape[:2], bool)
    robot, scale = plan.robot, plan.robot.human.scale
    for site, track in plan.tracks.items():
        name, offset = robot.human.joints[site]
        if offset is None:
            offset = rest[SMPL[name]] * scale - standing_sites(robot)[robot.site_index(site)]
        points = (track.points + track.rotations @ offset) / scale
        targets[track.guided, SMPL[name]] = points[track.guided]
        mask[track.guided, SMPL[name]] = True
    targets[0], mask[0] = rest, True
    for foot in robot.feet:
        ankle = SMPL[robot.human.joints[foot][0]]
        targets[:SETTLING_FRAMES, ankle], mask[:SETTLING_FRAMES, ankle] = rest[ankle], True
    return targets, mask


def robot_controls(plan: Plan, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The plan as control points on the robot's own sites, and their mask."""
    targets = site_frames(plan.robot.body, start[None])[0].repeat(plan.frames, axis=0)
    mask = np.zeros(targets.shape[:2], bool)
    for site, track in plan.tracks.items():
        targets[track.guided, plan.robot.site_index(site)] = track.points[track.guided]
        mask[:, plan.robot.site_index(site)] = track.guided
    mask[0] = True
    return targets, mask


def draft_from_human(robot: Robot, positions: np.ndarray, rest: np.ndarray) -> Draft:
    """Limbs keep the human's directions and the robot's lengths; root and feet are scaled."""
    human, problem = robot.human, Problem(robot, len(positions))
    scaled, rest = gaussian_filter1d(positions, 0.5, axis=0) * human.scale, rest * human.scale
    standing = standing_sites(robot)

    def between(start: str, end: str, joints: np.ndarray = scaled) -> np.ndarray:
        vector = joints[..., SMPL[end], :] - joints[..., SMPL[start], :]
        return vector / np.linalg.norm(vector, axis=-1, keepdims=True)

    across, spine = between("right_hip", "left_hip"), between("pelvis", "neck")
    rest_spine = between("pelvis", "neck", rest)
    up = Rotation.from_rotvec(-across * np.arcsin(rest_spine[0])).apply(spine)
    root = scaled[:, 0] + standing[0] - rest[0]
    problem.aim(robot.root, root, np.array([10.0, 10.0, 18.0]))
    problem.aim(f"{robot.root}:y", across, 3.0)
    problem.aim(f"{robot.root}:z", up, 6.0)
    problem.aim(f"{human.chest}:y", between("right_shoulder", "left_shoulder"), 2.5)
    for start, end in human.bones:
        length = np.linalg.norm(standing[robot.site_index(end)] - standing[robot.site_index(start)])
        direction = between(human.joints[start][0], human.joints[end][0])
        problem.aim(f"{start}>{end}", direction * length, 1.8 / length)
    for hand in robot.hands:  # the skeleton has no hands, so the wrists stay straight
        problem.rest_weights[:, 6 + np.array(_wrist_joints(robot, hand))] = 1.5
    heading = np.unwrap(SMPL.heading(scaled))
    feet = [
        _foot_path(scaled, rest, human.joints[foot][0], heading, standing[robot.site_index(foot)])
        for foot in robot.feet
    ]
    guess = problem.rest.copy()
    guess[:, :3], guess[:, 3] = root, heading
    return problem, guess, feet


def draft_from_robot(robot: Robot, poses: np.ndarray) -> Draft:
    """The draft for a motion that is the robot's own already."""
    problem, guess = Problem(robot, len(poses)), to_configurations(poses)
    problem.rest[:], problem.rest_weights[:] = guess, 2.0
    sites, rotations = site_frames(robot, poses)
    problem.aim(robot.root, sites[:, 0], 12.0)
    feet = []
    for index in map(robot.site_index, robot.feet):
        yaw, _, pitch = Rotation.from_matrix(rotations[:, index]).as_euler("ZXY").T
        feet.append(FootPath(sites[:, index], np.unwrap(yaw), pitch, find_stance(sites[:, index])))
    return problem, guess, feet


def _wrist_joints(robot: Robot, hand: str) -> list[int]:
    last = robot.link_names.index(robot.sites[hand].link) - 1
    return [last - 2, last - 1, last]


def _foot_path(
    joints: np.ndarray, rest: np.ndarray, ankle_name: str, heading: np.ndarray, standing: np.ndarray
) -> FootPath:
    ankle = SMPL[ankle_name]
    toe = SMPL.parents.index(ankle)
    along, rest_along = joints[:, toe] - joints[:, ankle], rest[toe] - rest[ankle]
    forward = along[:, 0] * np.cos(heading) + along[:, 1] * np.sin(heading)
    sideways = along[:, 1] * np.cos(heading) - along[:, 0] * np.sin(heading)
    # A foot that points at the floor says little about its yaw.
    trust = np.clip(np.hypot(forward, sideways) / np.linalg.norm(rest_along[:2]), 0, 1) ** 2
    splay = np.arctan2(sideways, np.abs(forward)) - np.arctan2(rest_along[1], rest_along[0])
    pitch = np.arctan2(rest_along[2], rest_along[0]) - np.arctan2(along[:, 2], forward)
    offset = standing - (rest[toe] + rest[ankle]) / 2
    centre = (joints[:, toe] + joints[:, ankle]) / 2
    turned = Rotation.from_euler("z", heading[:, None]).apply(offset)
    stance = find_stance(centre + offset * [0, 0, 1])
    return FootPath(centre + turned, heading + 0.7 * trust * splay, 0.5 * pitch, stance)
