"""A policy's view of the world from the robot's own sensors, the time and the goal.

Two things stand in for what only a simulator knows. The *schedule*, a quadratic in the goal for
each step fitted to the training references, says where the robot should be. Leg odometry says where
it is: the feet that the schedule has in stance are taken to be where it puts them.
"""

from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skillkit.config import SkillConfig
from skillkit.constants import columns, constant
from skillkit.goals import goal_bounds
from skillkit.learn.drive import Drive
from skillkit.learn.library import Library, Packing
from skillkit.learn.observations import PREVIEW_STEPS, SENSOR_NOISE, Terms, actor_terms
from skillkit.learn.rollout import Rollout
from skillkit.robots.kinematics import kinematics
from skillkit.robots.model import Robot
from skillkit.sim.world import World
from skillkit.state import Frame, Preview, ReferenceFrame, State

_TYPICAL = ("mass", "resistance", "friction")


@dataclass(frozen=True)
class Sensors:
    joint_pos: Tensor
    joint_vel: Tensor
    finger_pos: Tensor
    gyro: Tensor
    quat: Tensor
    step: Tensor
    goal: Tensor  # its points and numbers, end to end
    last_action: Tensor

    @classmethod
    def of(cls, rollout: Rollout) -> Sensors:
        def noisy(values: Tensor, term: str, share: float = 1) -> Tensor:
            spread = 12**0.5 * rollout.disturbances.sensor_noise * SENSOR_NOISE[term] * share
            return values + (rollout.random(*values.shape) - 0.5) * spread if spread else values

        state = rollout.state
        return cls(
            joint_pos=noisy(state.joint_pos, "joint_pos"),
            joint_vel=noisy(state.joint_vel, "joint_vel"),
            finger_pos=noisy(state.finger_pos, "joint_pos"),
            gyro=noisy(state.root_ang_vel, "angular_velocity"),
            quat=noisy(state.pose[:, 3:7], "gravity", 0.5),
            step=rollout.step_index,
            goal=rollout.measured_goal,
            last_action=state.action,
        )


@cache
def _with_few_sites(robot: Robot) -> Robot:
    return replace(robot, sites={name: robot.sites[name] for name in (robot.root, *robot.ends)})


def _expected_contacts(world: World) -> Tensor:
    """For each foot in stance and each closed hand, what it touches: (those, touchers, things)."""
    robot = world.robot
    parts = [*robot.feet, *robot.moving_hands]
    contacts = torch.zeros(len(parts), len(world.touchers), len(world.things))
    for row, part in zip(contacts, parts, strict=True):
        row[robot.part_index(part), 0 if part in robot.feet else slice(1, None)] = 1
    return contacts


class Onboard(nn.Module):
    """`schedule` is (steps, powers of the goal, values)."""

    schedule: Tensor

    def __init__(self, world: World, config: SkillConfig, schedule: Tensor) -> None:
        super().__init__()
        self._world, self._robot = world, _with_few_sites(world.robot)
        self._kinematics = kinematics(self._robot.body, str(schedule.device))
        self._packing, self._powers = _packing(world), _Powers(config, schedule.device)
        self._limits = schedule.new_tensor(world.robot.per_joint("limits").T).unbind()
        self._contacts = _expected_contacts(world).to(schedule)
        self.register_buffer("schedule", schedule)

    def targets(self, drive: Drive, action: Tensor, step: Tensor, goal: Tensor) -> Tensor:
        """Within the joints' limits, since the robot's runner allows no others."""
        planned, _ = self._scheduled(step[:, None], goal)
        return drive.targets(action, planned).clamp(*self._limits)

    def terms(self, sensors: Sensors) -> Terms:
        step = sensors.step[:, None]
        steps = step + constant(PREVIEW_STEPS, step.device, step.dtype)
        later, _ = self._scheduled(steps, sensors.goal)
        shown = vars(later.preview(self._robot)).values()
        ahead = Preview(*(each.unflatten(0, (len(step), -1)) for each in shown))
        return actor_terms(self._believed(sensors, *self._scheduled(step, sensors.goal)), ahead)

    def _scheduled(self, steps: Tensor, goal: Tensor) -> tuple[ReferenceFrame, dict[str, Tensor]]:
        """A row for each of `steps`, which is (goals, steps of each)."""
        coefficients = self.schedule[steps.clamp(max=len(self.schedule) - 1)]
        values = self._powers(goal)[:, None, None] @ coefficients
        parts = self._packing.unpack(values.flatten(0, 2))
        typical = {name: parts.pop(name) for name in _TYPICAL}
        for name in ("stance", "guided", "closure"):
            parts[name] = parts[name].clamp(0, 1)
        return ReferenceFrame(**parts), typical

    def _believed(
        self, sensors: Sensors, planned: ReferenceFrame, typical: dict[str, Tensor]
    ) -> State:
        robot = self._robot
        feet = slice(1, 1 + len(robot.feet))
        pose = torch.cat([torch.zeros_like(sensors.gyro), sensors.quat, sensors.joint_pos], 1)
        links = self._kinematics.links(pose)
        now, rotations = self._kinematics.sites(links)
        swing = self._kinematics.site_velocities(links, sensors.gyro, sensors.joint_vel)
        trust = (planned.stance**4)[..., None]

        def from_feet(values: Tensor, in_flight: Tensor) -> Tensor:
            return ((trust * values[:, feet]).sum(1) + 1e-3 * in_flight) / (trust.sum(1) + 1e-3)

        touching = torch.cat([planned.stance > 0.5, planned.closure > 0.7], 1).float()
        contact = (touching @ self._contacts.flatten(1)).unflatten(1, self._contacts.shape[1:])
        known: dict[str, Any] = {f.name: getattr(planned, f.name) for f in fields(Frame)} | typical
        known |= {
            "robot": robot,
            "scene": self._world.scene,
            "joint_pos": sensors.joint_pos,
            "joint_vel": sensors.joint_vel,
            "finger_pos": sensors.finger_pos,
            "root_vel": from_feet(-swing, planned.root_vel),
            "root_ang_vel": sensors.gyro,
            "site_pos": now + from_feet(planned.site_pos - now, planned.root_pos)[:, None],
            "site_rot": rotations,
            "body_vel": torch.zeros_like(planned.body_pos),
            "contact": contact,
            "action": sensors.last_action,
            "reference": planned,
        }
        return State(**{field.name: known.get(field.name) for field in fields(State)})  # type: ignore[arg-type]


class _Powers:
    """A goal's terms up to the second power, each of its numbers scaled to -1..1."""

    def __init__(self, config: SkillConfig, device: torch.device) -> None:
        bounds = goal_bounds(config).values()
        low, high = (np.concatenate([[], *(ends[side] for ends in bounds)]) for side in (0, 1))
        varied = np.flatnonzero(high > low)
        scale = np.zeros((len(low), 1 + len(varied)))
        scale[varied, 1 + np.arange(len(varied))] = 2 / (high - low)[varied]
        shift = np.eye(1 + len(varied))[0] - (low + high) / 2 @ scale
        self._scale, self._shift = (
            torch.tensor(each, dtype=torch.float32, device=device) for each in (scale, shift)
        )
        self._first, self._second = (each.tolist() for each in np.triu_indices(len(shift)))

    def __call__(self, goal: Tensor) -> Tensor:
        scaled = goal @ self._scale + self._shift if goal.shape[1] else self._shift[None]
        return (columns(scaled, self._first) * columns(scaled, self._second)).expand(len(goal), -1)


def _packing(world: World) -> Packing:
    robot, bodies = world.robot, len(world.scene.bodies)
    joints, sites = len(robot.body.joints), 1 + len(robot.ends)
    shapes: dict[str, tuple[int, ...]] = {"joint_pos": (joints,), "joint_vel": (joints,)}
    shapes |= {"root_vel": (3,), "root_ang_vel": (3,), "site_pos": (sites, 3)}
    shapes |= {"site_rot": (sites, 3, 3), "body_pos": (bodies, 3), "body_rot": (bodies, 3, 3)}
    shapes |= {"travel": (bodies,), "stance": (len(robot.feet),), "guided": (sites,)}
    shapes |= {"closure": (len(robot.moving_hands),), "mass": (bodies,), "resistance": (bodies,)}
    return Packing(shapes | {"friction": (bodies + 1,), "torque": (joints,)})


def fit_schedule(world: World, config: SkillConfig, library: Library, clips: int) -> Tensor:
    """By least squares over the library's first `clips` references."""
    robot, packing, lengths = world.robot, _packing(world), library.lengths[:clips]
    powers = _Powers(config, lengths.device)(library.goal_vectors[:clips])
    solver = torch.linalg.pinv(powers.double(), rtol=1e-3).float()
    shown = [robot.site_index(site) for site in (robot.root, *robot.ends)]
    typical = {name: getattr(library, name)[:clips].mean(-1) for name in _TYPICAL}
    steps = []
    for step in range(int(lengths.max())):
        parts = vars(library.frame(library.firsts[:clips] + (lengths - 1).clamp(max=step)))
        parts |= {name: parts[name][:, shown] for name in ("site_pos", "site_rot")}
        steps.append(solver @ packing.pack(parts | typical))
    return torch.stack(steps)
