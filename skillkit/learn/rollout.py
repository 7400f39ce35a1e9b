"""A batch of robots following references: actions in, states out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from skillkit.config import CALM
from skillkit.goals import Goal
from skillkit.learn.library import Episode, Library
from skillkit.robots.kinematics import kinematics
from skillkit.rotations import to_matrix
from skillkit.sim.interface import Setup, Simulator
from skillkit.sim.world import CONTROL_HZ, SUBSTEPS, World
from skillkit.state import State

ACTION_LIMIT = 10.0
_ABSOLUTE_SCALE, _CLOSURE_SCALE = 2.0, 0.25
_STEPS_BETWEEN_PUSHES = 150


class Rollout:
    def __init__(
        self,
        world: World,
        simulator: Simulator,
        episodes: Sequence[Episode],
        envs: int,
        *,
        relative: bool = True,
    ) -> None:
        robot, device = world.robot, simulator.device
        self.world, self.simulator, self.envs, self.device = world, simulator, envs, device
        self.library = library = Library(world, episodes, device)
        self.action_names = [*robot.body.joint_names, *robot.moving_hands]
        self.disturbances = CALM
        self.generator = torch.Generator(device)
        self._relative, self._kinematics = relative, kinematics(robot.body, str(device))
        self._rest, self._scale, kd, kp = (
            torch.tensor(robot.body.per_joint(name), device=device)
            for name in ("rest", "action_scale", "kd", "kp")
        )
        self._lead = kd / kp  # cancels the damping's drag at the reference's velocity
        fingers = [name for hand in robot.moving_hands for name in robot.hands[hand].joints]
        self._fingers = torch.tensor(robot.joint_indices(fingers), dtype=torch.long, device=device)
        opened, closing = (
            np.zeros(len(robot.joints)),
            np.zeros((len(robot.moving_hands), len(robot.joints))),
        )
        for row, (hand, names) in enumerate(episodes[0].reference.hand_poses.items()):
            first, second = (robot.hands[hand].poses[name] for name in names)
            columns = robot.joint_indices(robot.hands[hand].joints)
            opened[columns], closing[row, columns] = first, second - first
        self._opened, self._closing = (self._rest.new_tensor(array) for array in (opened, closing))

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(envs, *shape, device=device)

        bodies = len(world.scene.bodies)
        self.clip, self.step_index = zeros().long(), zeros().long()
        self.qpos, self.qvel = zeros(library.qpos.shape[1]), zeros(library.qvel.shape[1])
        self._contact = zeros(len(world.touchers), len(world.things))
        self._mass, self._resistance, self._friction = (
            zeros(bodies),
            zeros(bodies),
            zeros(bodies + 1),
        )
        self._action = self._previous_action = zeros(len(self.action_names))
        self._targets, self._late = zeros(len(robot.joints)), zeros(1).bool()
        self.state = self._measure(slice(None), None)

    @property
    def finished(self) -> Tensor:
        return self.step_index >= self.library.lengths[self.clip] - 1

    def rows(self, ahead: Tensor | int = 0) -> Tensor:
        """The library's row for each environment's frame `ahead` steps on, or for its last."""
        last = self.library.lengths[self.clip] - 1
        return self.library.firsts[self.clip] + torch.minimum(self.step_index + ahead, last)

    def random(self, *shape: int) -> Tensor:
        return torch.rand(*shape, generator=self.generator, device=self.device)

    def start(
        self, envs: Tensor, clips: Tensor, steps: Tensor, draws: Tensor | None = None
    ) -> None:
        """Put the robot and every object where the reference has them at `steps`.

        `draws` (envs, 3, things), uniform in 0-1, fix the masses, resistances and frictions.
        """
        library, count, robot = self.library, len(envs), self.world.robot
        draws = self.random(count, 3, len(self.world.things)) if draws is None else draws
        mass, resistance, friction = (
            torch.lerp(bounds[clips, :, 0], bounds[clips, :, 1], draws[:, row, : bounds.shape[1]])
            for row, bounds in enumerate((library.mass, library.resistance, library.friction))
        )
        load = None
        if self.disturbances.load:
            load = (self.random(count, len(robot.hands)) * 2 - 1).clamp(
                min=0
            ) * self.disturbances.load
        self.simulator.configure(
            envs, Setup(library.placement[clips], mass, resistance, friction, load)
        )
        rows = library.firsts[clips] + steps
        qpos, qvel = library.qpos[rows], library.qvel[rows]
        self.simulator.write(envs, qpos, qvel)
        contact = torch.zeros_like(self._contact[:count])
        contact[:, : len(robot.feet), 0] = library.preview_stance[rows]
        changes = {"clip": clips, "step_index": steps, "qpos": qpos, "qvel": qvel}
        changes |= {"_mass": mass, "_resistance": resistance, "_friction": friction}
        changes |= {"_contact": contact, "_targets": qpos[:, 7 : 7 + len(robot.joints)]}
        changes["_late"] = self.random(count, 1) < self.disturbances.delay
        changes["_action"] = changes["_previous_action"] = torch.zeros_like(self._action[:count])
        for name, values in changes.items():  # copied, since earlier states share these tensors
            setattr(self, name, getattr(self, name).index_copy(0, envs, values))
        self.state = self._measure(envs, self.state)

    def advance(self, actions: Tensor) -> Tensor:
        """Take one control step. Returns which environments diverged; their state stays finite."""
        self._previous_action = self._action
        self._action = actions.clamp(-ACTION_LIMIT, ACTION_LIMIT)
        self.step_index = self.step_index + 1
        targets = self._joint_targets()
        substeps = [torch.where(self._late, self._targets, targets)] + [targets] * (SUBSTEPS - 1)
        self._targets = targets
        self._push()
        reading = self.simulator.step(torch.stack(substeps, 1))
        diverged = reading.diverged | (reading.qvel.abs().amax(1) > 1e3)
        self.qpos = torch.where(diverged[:, None], self.qpos, reading.qpos)
        self.qvel = torch.where(diverged[:, None], 0, reading.qvel)
        self._contact = reading.contact.nan_to_num(0, 0, 0)
        before, state = self.state, self._measure(slice(None), None)
        state.site_vel = (state.site_pos - before.site_pos) * CONTROL_HZ
        state.body_vel = (state.body_pos - before.body_pos) * CONTROL_HZ
        self.state = state
        return diverged

    def _joint_targets(self) -> Tensor:
        body, hands = self._action.split([len(self._rest), len(self._closing)], 1)
        if self._relative:
            reference = self.library.frame(self.rows())
            body = reference.joint_pos + self._lead * reference.joint_vel + self._scale * body
            hands = reference.closure + _CLOSURE_SCALE * hands
        else:
            body = self._rest + _ABSOLUTE_SCALE * self._scale * body
        targets = self._opened + hands.clamp(0, 1) @ self._closing
        return targets.index_copy_(1, self.library.body_joints, body)

    def _push(self) -> None:
        if not self.disturbances.push or self.random(1) > 0.2:  # in bursts: a write costs a call
            return
        envs = (self.random(self.envs) < 5 / _STEPS_BETWEEN_PUSHES).nonzero()[:, 0]
        if len(envs):
            qvel = self.qvel[envs]
            qvel[:, :2] += (self.random(len(envs), 2) * 2 - 1) * self.disturbances.push
            self.simulator.write(envs, self.qpos[envs], qvel)

    def _measure(self, envs: Tensor | slice, before: State | None) -> State:
        """The present state. With `before`, only `envs` have moved since then."""
        library, scene, qpos, qvel = self.library, self.world.scene, self.qpos, self.qvel
        reference = library.frame(self.rows())
        joint_pos = qpos[:, 7 + library.body_joints]
        if before is None:
            links = self._kinematics.links(torch.cat([qpos[:, :7], joint_pos], 1))
            site_pos, site_rot = self._kinematics.sites(links)
            site_vel, body_vel = torch.zeros_like(site_pos), torch.zeros_like(reference.body_pos)
        else:  # those environments have just been set to the reference
            site_pos, site_rot = before.site_pos.clone(), before.site_rot.clone()
            site_pos[envs], site_rot[envs] = reference.site_pos[envs], reference.site_rot[envs]
            site_vel, body_vel = before.site_vel.clone(), before.body_vel.clone()
            site_vel[envs], body_vel[envs] = 0, 0
        body_start = library.starts.body_pos[self.clip]
        body_pos, body_rot = body_start.clone(), library.starts.body_rot[self.clip]
        travel = torch.zeros_like(self._mass)
        for name, (address, _) in self.world.addresses.items():
            index, joint = scene.index(name), scene[name].joint
            if joint is None:
                body_pos[:, index] = qpos[:, address : address + 3]
                body_rot[:, index] = to_matrix(qpos[:, address + 3 : address + 7])
                continue
            travel[:, index], moved = qpos[:, address], qpos[:, [address]]
            axis = qpos.new_tensor(joint.axis)
            if joint.kind == "slide":
                body_pos[:, index] += body_rot[:, index] @ axis * moved
            else:
                turn = torch.cat([(moved / 2).cos(), (moved / 2).sin() * axis], 1)
                body_rot[:, index] = body_rot[:, index] @ to_matrix(turn)
        return State(
            robot=self.world.robot,
            scene=scene,
            time=self.step_index / CONTROL_HZ,
            goal=Goal({name: values[self.clip] for name, values in library.goals.items()}),
            events={name: times[self.clip] for name, times in library.events.items()},
            pose=qpos[:, : 7 + len(self.world.robot.joints)],
            joint_pos=joint_pos,
            joint_vel=qvel[:, 6 + library.body_joints],
            finger_pos=qpos[:, 7 + self._fingers],
            finger_vel=qvel[:, 6 + self._fingers],
            root_vel=qvel[:, :3],
            root_ang_vel=qvel[:, 3:6],
            site_pos=site_pos,
            site_rot=site_rot,
            site_vel=site_vel,
            site_start=library.starts.site_pos[self.clip],
            body_pos=body_pos,
            body_rot=body_rot,
            body_vel=body_vel,
            body_start=body_start,
            travel=travel,
            contact=self._contact,
            mass=self._mass,
            friction=self._friction,
            resistance=self._resistance,
            action=self._action,
            previous_action=self._previous_action,
            reference=reference,
        )
