"""MuJoCo, with one model per environment, stepped together by its `rollout` module."""

import copy
from xml.etree.ElementTree import SubElement, tostring

import mujoco
import mujoco.rollout
import numpy as np
import torch
from torch import Tensor

from skillkit.sim.interface import Reading, Setup
from skillkit.sim.world import SUBSTEPS, World, anchor_of, link_of


class Engine:
    device = torch.device("cpu")

    def __init__(self, world: World, envs: int) -> None:
        self._world = world
        root, robot = world.model(), world.robot
        sensors = SubElement(root, "sensor")
        ends = [robot.sites[end].link for end in robot.ends]
        # The "body" part is sensed as the whole robot, and its hands and feet subtracted later.
        touchers = [*ends, robot.links[0].name, *map(link_of, world.scene.names)]
        self._sensed = np.array([[a != link_of(b) for b in world.things] for a in touchers])
        for row, column in np.argwhere(self._sensed):
            sides = {"subtree1": touchers[row], "body2": link_of(world.things[column])}
            SubElement(sensors, "contact", sides, data="force", reduce="netforce")
        self._model = model = mujoco.MjModel.from_xml_string(tostring(root, encoding="unicode"))
        self._armature = model.dof_armature + model.opt.timestep * model.dof_damping
        self._kp, self._kd = robot.per_joint("kp"), robot.per_joint("kd")
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
        model.opt.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE  # the same answers, sooner
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP
        self._set_gains(model, self._kp, self._kd)
        mujoco.mj_setConst(model, mujoco.MjData(model))
        self._models = [copy.copy(model) for _ in range(envs)]
        self._data = mujoco.MjData(model)
        self._rollout = mujoco.rollout.Rollout(nthread=0)
        self._state = np.zeros((envs, 1 + model.nq + model.nv))  # time, positions, velocities
        self._state[:, 1 : 1 + model.nq] = model.qpos0
        self._acceleration = np.zeros((envs, model.nv))
        self._links = [model.body(name).id for name in robot.link_names]
        self._things = [model.body(link_of(thing)).id for thing in world.things]
        self._anchors = [model.body(anchor_of(body)).id for body in world.scene.bodies]
        self._geoms = [np.flatnonzero(model.geom_bodyid == body) for body in self._things]
        mujoco.set_mju_user_warning(lambda message: None)  # divergence is reported by `step`

    def configure(self, envs: Tensor, setup: Setup) -> None:
        placement, mass, friction = (
            setup.placement.numpy(),
            setup.mass.numpy(),
            setup.friction.numpy(),
        )
        for row, env in enumerate(envs.tolist()):
            model = self._models[env]
            for geoms, value in zip(self._geoms, friction[row], strict=True):
                model.geom_friction[geoms, 0] = value
            for index, body in enumerate(self._world.scene.bodies):
                link, anchor = self._things[index + 1], self._anchors[index]
                if not body.free:
                    model.body_pos[anchor] = placement[row, index, :3]
                    model.body_quat[anchor] = placement[row, index, 3:]
                if body.mass:
                    model.body_mass[link] = mass[row, index]
                    model.body_inertia[link] = self._model.body_inertia[link] * mass[row, index]
                if body.joint:
                    model.dof_frictionloss[model.body_dofadr[link]] = setup.resistance[row, index]
            if setup.link_mass is not None:
                model.body_mass[self._links] = setup.link_mass[row].numpy()
            if setup.gains is not None:
                self._set_gains(model, *setup.gains[row].numpy() * [self._kp, self._kd])
            mujoco.mj_setConst(model, self._data)

    def _set_gains(self, model: mujoco.MjModel, kp: np.ndarray, kd: np.ndarray) -> None:
        """Damping is made implicit by adding it to the inertia, where contacts see it too.

        MuJoCo's own implicit integrators apply it only after solving for the contacts. At a 10 ms
        step that throws a jump well off what they themselves give at 2 ms.
        """
        model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1] = kp, -kp
        model.actuator_biasprm[:, 2] = -kd
        model.dof_armature[:] = self._armature
        model.dof_armature[6 : 6 + len(kd)] += model.opt.timestep * kd

    def write(self, envs: Tensor, qpos: Tensor, qvel: Tensor) -> None:
        self._state[envs.numpy(), 1:] = torch.cat([qpos, qvel], -1).numpy()
        self._acceleration[envs.numpy()] = 0

    def step(self, targets: Tensor) -> Reading:
        model, envs = self._model, len(self._models)
        self._state[:, 0] = 1
        states = np.empty((envs, SUBSTEPS, self._state.shape[1]))
        sensed = np.empty((envs, SUBSTEPS, model.nsensordata))
        self._rollout.rollout(
            self._models,
            [self._data],
            self._state,
            targets.double().contiguous().numpy(),
            nstep=SUBSTEPS,
            initial_warmstart=self._acceleration,
            state=states,
            sensordata=sensed,
            skip_checks=True,
        )
        self._state = states[:, -1].copy()
        self._acceleration = (states[:, -1] - states[:, -2])[:, -model.nv :] / model.opt.timestep
        force = np.zeros((envs, *self._sensed.shape, 3))
        force[:, self._sensed] = sensed.mean(1).reshape(envs, -1, 3)
        ends = len(self._world.robot.ends)
        force[:, ends] -= force[:, :ends].sum(1)
        state = torch.from_numpy(self._state).float()
        return Reading(
            qpos=state[:, 1 : 1 + model.nq],
            qvel=state[:, 1 + model.nq :],
            contact=torch.from_numpy(force).float().norm(dim=-1),
            # MuJoCo restarts a diverged simulation, and its clock with it.
            diverged=(state[:, 0] < 1) | ~state.sum(-1).isfinite(),
        )

    def close(self) -> None:
        self._rollout.close()
