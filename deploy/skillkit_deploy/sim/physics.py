"""The robot and its scene in MuJoCo: motors that take the protocol's commands, and a gantry."""

from collections.abc import Sequence

import mujoco
import numpy as np

from skillkit_deploy.bundle import BODY, Bundle
from skillkit_deploy.controller import BODY_DAMPING
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import read_bytes
from skillkit_deploy.messages import MotorCmd

STEP_MS = 5
_SUBSTEPS = 2
# The gantry makes the pelvis heavy and slow. Much more mass would upset the contact solver.
_GANTRY_MASS, _GANTRY_DRAG = 1e4, 1e7


class Physics:
    """Joints are in the bundle's order. It starts damped, with the pelvis held until `release`."""

    def __init__(self, bundle: Bundle, goal: np.ndarray) -> None:
        try:
            self.model = model = _compile(bundle, goal)
            joints = np.array([model.joint(name).id for name in bundle.joints.names])
            self._motors = np.array([list(model.actuator_trnid[:, 0]).index(j) for j in joints])
            floor = model.geom("floor").id
        except (ValueError, KeyError) as error:
            cause = " ".join(str(error).split())[:200]
            raise DeployError(
                f"{bundle.scene_file} is damaged or does not match bundle.json ({cause}). "
                "Export it again."
            ) from error
        self._positions, self._velocities = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        model.opt.timestep = STEP_MS / 1000 / _SUBSTEPS
        model.actuator_gainprm[self._motors, 0] = 1
        model.actuator_biasprm[self._motors] = 0
        model.actuator_ctrllimited[self._motors] = False
        model.actuator_forcelimited[self._motors] = True
        model.actuator_forcerange[self._motors] = np.outer(bundle.joints.torque, (-1, 1))
        self.data = mujoco.MjData(model)
        self.data.qpos[:7] = 0, 0, 1, 1, 0, 0, 0
        self.data.qpos[self._positions] = bundle.joints.rest
        mujoco.mj_kinematics(model, self.data)
        own = np.flatnonzero(model.body_rootid[model.geom_bodyid] == model.jnt_bodyid[0])
        self.data.qpos[2] -= min(
            mujoco.mj_geomDistance(model, self.data, floor, geom, 2, None) for geom in own
        )
        self._start = self.data.qpos.copy()
        self.held = True
        model.dof_armature[:6], model.dof_damping[:6] = _GANTRY_MASS, _GANTRY_DRAG
        self.drive(range(BODY.stop), [MotorCmd(kd=BODY_DAMPING)] * BODY.stop)

    def release(self) -> None:
        """Let go for good, with the robot standing at rest and the scene untouched."""
        self.held = False
        self.model.dof_armature[:6] = self.model.dof_damping[:6] = 0
        self.data.qpos, self.data.qvel, self.data.qacc_warmstart = self._start, 0, 0

    def drive(self, joints: Sequence[int], commands: Sequence[MotorCmd]) -> None:
        """Each motor gives kp (q* - q) + kd (dq* - dq) + tau, within its torque."""
        motors = self._motors[joints]
        self.data.ctrl[motors] = [c.kp * c.q + c.kd * c.dq + c.tau for c in commands]
        self.model.actuator_biasprm[motors, 1:3] = [(-c.kp, -c.kd) for c in commands]

    def step(self) -> None:
        mujoco.mj_step(self.model, self.data, _SUBSTEPS)

    def encoders(self) -> list[list[float]]:
        """Each joint's angle, speed and torque."""
        data = self.data
        columns = data.qpos[self._positions], data.qvel[self._velocities]
        return np.column_stack([*columns, data.actuator_force[self._motors]]).tolist()


def _compile(bundle: Bundle, goal: np.ndarray) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_string(read_bytes(bundle.scene_file).decode())
    bodies = {body.name: body for body in spec.worldbody.bodies}
    for name, (offset, gain) in bundle.placements.items():
        bodies[name].pos = offset + gain @ goal
    return spec.compile()
