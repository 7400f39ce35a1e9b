"""A batch of robots following references: actions in, states out."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from skillkit.config import CALM
from skillkit.constants import constant
from skillkit.goals import Goal
from skillkit.learn.drive import ACTION_LIMIT, Drive
from skillkit.learn.library import Episode, Library
from skillkit.robots.kinematics import kinematics
from skillkit.rotations import to_matrix
from skillkit.sim.interface import Reading, Setup, Simulator
from skillkit.sim.world import CONTROL_HZ, PHYSICS_STEP, SUBSTEPS, World
from skillkit.state import ReferenceFrame, State

_STEPS_BETWEEN_PUSHES, _STEPS_BETWEEN_BURSTS = 150, 12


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
        # Gives the joint targets with no reference, from the action, the step and the goal.
        self.onboard_targets: Callable[[Drive, Tensor, Tensor, Tensor], Tensor] | None = None
        self._relative, self._kinematics = relative, kinematics(robot.body, str(device))
        self._drive = Drive(robot, episodes[0].reference.hand_poses, device)
        self._fingers = torch.tensor(robot.joint_indices(robot.fingers), device=device).long()
        self._steps = 0

        def zeros(*shape: int) -> Tensor:
            return torch.zeros(envs, *shape, device=device)

        bodies = len(world.scene.bodies)
        self.clip, self.step_index = zeros().long(), zeros().long()
        self.qpos, self.qvel = library.qpos[self.clip], library.qvel[self.clip]
        self._contact = zeros(len(world.touchers), len(world.things))
        self._mass, self._resistance, self._friction = (
            zeros(bodies),
            zeros(bodies),
            zeros(bodies + 1),
        )
        self._action = self._previous_action = zeros(len(self.action_names))
        self._targets, self._late = zeros(len(robot.joints)), zeros(1).bool()
        self.measured_goal = zeros(library.goal_vectors.shape[1])
        self.state = self._measure(library.frame(self.rows()))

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
        setup = Setup(library.placement[clips], mass, resistance, friction, *self._hardware(count))
        self.simulator.configure(envs, setup)
        rows = library.firsts[clips] + steps
        qpos, qvel = library.qpos[rows], library.qvel[rows]
        self.simulator.write(envs, qpos, qvel)
        contact = torch.zeros_like(self._contact[:count])
        contact[:, : len(robot.feet), 0] = library.preview(rows).stance
        changes = {"clip": clips, "step_index": steps, "qpos": qpos, "qvel": qvel}
        changes |= {"_mass": mass, "_resistance": resistance, "_friction": friction}
        changes |= {"_contact": contact, "_targets": qpos[:, 7 : 7 + len(robot.joints)]}
        changes["_late"] = self.random(count, 1) < self.disturbances.delay
        changes["measured_goal"] = library.goal_vectors[clips]
        if error := self.disturbances.goal_error:
            changes["measured_goal"] += self._around_zero(error, *changes["measured_goal"].shape)
        changes["_action"] = changes["_previous_action"] = torch.zeros_like(self._action[:count])
        for name, values in changes.items():  # copied, since earlier states share these tensors
            setattr(self, name, getattr(self, name).index_copy(0, envs, values))
        self.state = self._measure(library.frame(self.rows()), envs)

    def advance(self, actions: Tensor) -> Tensor:
        """Take one control step. Returns which environments diverged; their state stays finite."""
        self._previous_action = self._action
        self._action = actions.clamp(-ACTION_LIMIT, ACTION_LIMIT)
        self.step_index = self.step_index + 1
        reference, drive = self.library.frame(self.rows()), self._drive
        if self.onboard_targets:
            targets = self.onboard_targets(drive, self._action, self.step_index, self.measured_goal)
        else:
            targets = drive.targets(self._action, reference if self._relative else None)
        late = round(self.disturbances.delay_ms / 1000 / PHYSICS_STEP)
        substeps = [torch.where(self._late, self._targets, targets)] * late
        self._targets = targets
        self._push()
        before = self.state
        diverged = self.take(
            self.simulator.step(torch.stack(substeps + [targets] * (SUBSTEPS - late), 1)), reference
        )
        self.state.site_vel = (self.state.site_pos - before.site_pos) * CONTROL_HZ
        self.state.body_vel = (self.state.body_pos - before.body_pos) * CONTROL_HZ
        return diverged

    def take(self, reading: Reading, reference: ReferenceFrame) -> Tensor:
        """Make the simulator's reading the present state. Returns which environments diverged."""
        diverged = reading.diverged | (reading.qvel.abs().amax(1) > 1e3)
        self.qpos = torch.where(diverged[:, None], self.qpos, reading.qpos)
        self.qvel = torch.where(diverged[:, None], 0, reading.qvel)
        self._contact = reading.contact.nan_to_num(0, 0, 0)
        self.state = self._measure(reference)
        return diverged

    def _around_zero(self, most: float, *shape: int) -> Tensor:
        return (self.random(*shape) * 2 - 1) * most

    def _hardware(self, count: int) -> tuple[Tensor | None, Tensor | None]:
        """The links' masses and the factors on the joints' gains, where they are not nominal."""
        robot, load, error = self.world.robot, self.disturbances.load, self.disturbances.model_error
        if not load and not error:
            return None, None
        masses = self.qpos.new_tensor([link.mass for link in robot.links])
        masses = masses * (1 + self._around_zero(error, count, len(masses)))
        hands = [robot.link_names.index(robot.sites[hand].link) for hand in robot.hands]
        masses[:, hands] += self._around_zero(load, count, len(hands)).clamp(min=0)
        return masses, 1 + self._around_zero(error, count, 2, len(robot.joints)) if error else None

    def _push(self) -> None:
        self._steps += 1
        if not self.disturbances.push or self._steps % _STEPS_BETWEEN_BURSTS:  # writes are costly
            return
        chosen = self.random(self.envs) < _STEPS_BETWEEN_BURSTS / _STEPS_BETWEEN_PUSHES
        if len(envs := chosen.nonzero()[:, 0]):
            qvel = self.qvel[envs]
            qvel[:, :2] += self._around_zero(self.disturbances.push, len(envs), 2)
            self.simulator.write(envs, self.qpos[envs], qvel)

    def _measure(self, reference: ReferenceFrame, envs: Tensor | None = None) -> State:
        """The present state. If `envs` are given, only they have moved, onto their reference."""
        library, scene, qpos, qvel = self.library, self.world.scene, self.qpos, self.qvel
        joint_pos = qpos[:, 7 + library.body_joints]
        if envs is None:
            links = self._kinematics.links(torch.cat([qpos[:, :7], joint_pos], 1))
            site_pos, site_rot = self._kinematics.sites(links)
            site_vel, body_vel = torch.zeros_like(site_pos), torch.zeros_like(reference.body_pos)
        else:
            before = self.state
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
            travel[:, index], moved = qpos[:, address], qpos[:, address, None]
            axis = constant(tuple(joint.axis), qpos.device, qpos.dtype)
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
            targets=self._targets,
            reference=reference,
            original_pose=library.original[self.rows()],
            waypoints=library.waypoints[self.clip],
        )
