"""What a motion asks of the floor and the motors, by inverse dynamics."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from skillkit.inspection.contacts import Contacts
from skillkit.inspection.poses import rate, root_rotation
from skillkit.motion.balance import GRAVITY
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.kinematics import standing_pose
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene
from skillkit.sim.opengl import import_mujoco
from skillkit.sim.world import World

mujoco = import_mujoco()
_FRICTION = 0.85
_CONE = np.array([[1, -1, 0, 0], [0, 0, 1, -1], [1 / _FRICTION] * 4])
# Forces are met before moments, and torques only decide how the contacts share the load.
_FORCE_WEIGHT, _TORQUE_WEIGHT = 3.0, 0.03


@dataclass(frozen=True)
class Demand:
    torque: np.ndarray  # (frames, joints), as a share of each limit
    unmet: np.ndarray  # (frames, 6): the wrench that no contact can give, as a lever of the weight


def demand(contacts: Contacts) -> Demand:
    """Each frame's contact forces are those within friction that best explain the motion."""
    robot, poses, spheres = contacts.robot, contacts.poses, contacts.spheres
    model = _model(robot)
    data, jacobian = mujoco.MjData(model), np.zeros((3, model.nv))
    bodies = [model.body(robot.link_names[link]).id for link in spheres.links]
    weight, height = model.body_mass.sum() * GRAVITY, standing_pose(robot)[2]
    scale = np.r_[[height / weight] * 3, [1 / weight] * 3, 1 / robot.per_joint("torque")]
    priority = np.r_[[_FORCE_WEIGHT] * 3, [1] * 3, [_TORQUE_WEIGHT] * len(robot.joints)]
    velocity = gaussian_filter1d(_velocity(poses), 1.5, axis=0, mode="nearest")
    points = contacts.centres - spheres.radii[:, None] * [0, 0, 1]
    left = np.zeros((len(poses), model.nv))
    for frame, state in enumerate(zip(poses, velocity, rate(velocity), strict=True)):
        data.qpos, data.qvel, data.qacc = state
        mujoco.mj_inverse(model, data)
        left[frame], pushes = data.qfrc_inverse * scale, []
        for sphere in np.flatnonzero(contacts.bearing[frame]):
            mujoco.mj_jac(model, data, jacobian, None, points[frame, sphere], bodies[sphere])
            pushes.append(jacobian.T @ _CONE)
        if pushes:
            effect = np.hstack(pushes) * scale[:, None] * weight
            amounts = nnls(effect * priority[:, None], left[frame] * priority, maxiter=5000)[0]
            left[frame] -= effect @ amounts
    return Demand(torque=left[:, 6:], unmet=left[:, :6])


@cache
def _model(robot: Robot) -> Any:
    model = mujoco.MjModel.from_xml_string(World(robot, Scene()).xml())
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
    return model


def _velocity(poses: np.ndarray) -> np.ndarray:
    rotation = root_rotation(poses)
    spin = (rotation[:-1].inv() * rotation[1:]).as_rotvec() * REFERENCE_FPS
    spin = np.pad(spin, [(1, 1), (0, 0)], mode="edge")
    return np.hstack([rate(poses[:, :3]), (spin[1:] + spin[:-1]) / 2, rate(poses[:, 7:])])
