"""Named reward terms: small pure functions of the state, each with its default weight."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from skillkit.constants import columns
from skillkit.robots.model import Robot
from skillkit.rotations import squared_angle
from skillkit.scene.bodies import Scene
from skillkit.sim.world import CONTROL_HZ
from skillkit.state import Frame, State

_PENDULUM_SECONDS = 0.27  # the root of the pelvis's height over gravity


def _close(squared_error: Tensor, width: float) -> Tensor:
    """1 at no error and a half at `width`. Its long tail still guides a policy that is far off."""
    return 1 / (1 + squared_error / width**2)


def _errors(state: State, sites: list[str]) -> Tensor:
    index = [state.robot.site_index(site) for site in sites]
    return columns(state.site_pos - state.reference.site_pos, index)


def root_position(state: State) -> Tensor:
    """The root is where the reference has it."""
    return _close((state.root_pos - state.reference.root_pos).square().sum(-1), 0.1)


def root_orientation(state: State) -> Tensor:
    """The root is turned as in the reference."""
    return _close(squared_angle(state.root_rot, state.reference.root_rot), 0.2)


def root_velocity(state: State) -> Tensor:
    """The root moves and spins as in the reference."""
    linear = (state.root_vel - state.reference.root_vel).square().sum(-1)
    angular = (state.root_ang_vel - state.reference.root_ang_vel).square().sum(-1)
    return _close(linear + 0.05 * angular, 0.45)


def joints(state: State) -> Tensor:
    """The joint angles are the reference's."""
    return _close((state.joint_pos - state.reference.joint_pos).square().mean(-1), 0.15)


def key_sites(state: State) -> Tensor:
    """Hands and feet are placed as in the reference, relative to the root."""
    errors = _errors(state, [state.robot.root, *state.robot.ends])
    return _close((errors[:, 1:] - errors[:, :1]).square().sum(-1).mean(-1), 0.08)


def feet(state: State) -> Tensor:
    """The feet are where the reference has them. Height counts double, so that they do lift."""
    errors = _errors(state, list(state.robot.feet)).square()
    return _close((errors.sum(-1) + 3 * errors[..., 2]).mean(-1), 0.08)


def foot_contact(state: State) -> Tensor:
    """The feet in stance, and only those, touch the floor."""
    return (state.feet_down == (state.reference.stance > 0)).float().mean(-1)


def missed_flight(state: State) -> Tensor:
    """Feet that touch the floor while the reference has none on it."""
    return state.feet_down.float().mean(-1) * (state.reference.stance.sum(-1) == 0)


def toppling(state: State) -> Tensor:
    """How much further from its feet the robot's capture point is than the reference's."""
    further = _overhang(state, state.robot) - _overhang(state.reference, state.robot)
    return ((further - 0.02) / 0.25).clamp(0, 1)


def _overhang(frame: Frame, robot: Robot) -> Tensor:
    """Metres from the line between the feet, whether they are down or swinging."""
    first, last = (frame.site_pos[:, robot.site_index(robot.feet[i]), :2] for i in (0, -1))
    point = frame.root_pos[:, :2] + _PENDULUM_SECONDS * frame.root_vel[:, :2] - first
    line = last - first
    share = (point * line).sum(-1, keepdim=True) / (line.square().sum(-1, keepdim=True) + 1e-6)
    return (point - share.clamp(0, 1) * line).norm(dim=-1)


def guided_sites(state: State) -> Tensor:
    """The parts that the guidance places are precisely there, and turned the right way."""
    sites = [state.robot.root, *state.robot.ends]
    index, guided = [state.robot.site_index(site) for site in sites], state.reference.guided
    turned = squared_angle(*(columns(each.site_rot, index) for each in (state, state.reference)))
    precise = _close(_errors(state, sites).square().sum(-1) + 0.01 * turned, 0.04)
    return 1 - ((1 - precise) * guided).sum(-1) / guided.sum(-1).clamp(min=1)


def objects(state: State) -> Tensor:
    """Objects are where the reference has them, and stand as upright."""
    reference = state.reference
    moved = (state.body_pos - reference.body_pos).square().sum((1, 2))
    tipped = (state.body_rot - reference.body_rot)[..., 2].square().sum((1, 2))
    return _close(
        moved + 0.02 * tipped + 0.1 * (state.travel - reference.travel).square().sum(1), 0.05
    )


def hand_state(state: State) -> Tensor:
    """How far the hands are told to stray from the reference's opening and closing."""
    return state.action[:, state.joint_pos.shape[1] :].square().sum(-1)


def foot_slide(state: State) -> Tensor:
    """The speed of feet that touch the floor."""
    index = [state.robot.site_index(foot) for foot in state.robot.feet]
    speeds = columns(state.site_vel, index)[..., :2].norm(dim=-1)
    return (speeds.clamp(max=1) * state.feet_down).sum(-1)


def action_rate(state: State) -> Tensor:
    """How quickly the actions change."""
    return (state.action - state.previous_action).square().mean(-1).clamp(max=4)


def joint_speed(state: State) -> Tensor:
    """How far joints go past 70% of their speed limit."""
    limits = speed_limits(state.robot.body, state.time.device)
    return (state.joint_vel.abs() / limits - 0.7).clamp(0, 1).sum(-1)


@cache
def speed_limits(robot: Robot, device: torch.device) -> Tensor:
    """Of the body's joints, then the fingers'."""
    order = robot.joint_indices([*robot.body.joint_names, *robot.fingers])
    return torch.tensor(robot.per_joint("speed")[order], device=device)


def stray_force(state: State) -> Tensor:
    """Newtons between the robot and what it has no business touching."""
    forces = state.contact[:, : len(state.robot.parts), 1:]
    return (forces * _forbidden(state.robot, state.scene, forces.device)).sum((1, 2))


@cache
def _forbidden(robot: Robot, scene: Scene, device: torch.device) -> Tensor:
    allowed = [
        [part in b.touch or bool(b.mass and part in robot.moving_hands) for b in scene.bodies]
        for part in robot.parts
    ]
    return 1 - torch.tensor(allowed, device=device).float()


def collision(state: State) -> Tensor:
    """Bumping into or leaning on the scene."""
    return (stray_force(state) / 20).clamp(max=1)


def alive(state: State) -> Tensor:
    """Still going, and the more so the more upright: else falling early would pay."""
    return state.root_rot[:, 2, 2].clamp(min=0)


def approach(state: State) -> Tensor:
    """Metres that the parts doing the task came nearer, in this step, to where they are needed."""
    index = [state.robot.site_index(site) for site in (state.robot.root, *state.robot.ends)]
    to_go = state.waypoints[..., :3] - columns(state.site_pos, index)
    before = to_go + columns(state.site_vel, index) / CONTROL_HZ
    return ((before.norm(dim=-1) - to_go.norm(dim=-1)) * state.waypoints[..., 3]).sum(-1)


Reward = Callable[[State], Tensor]
_GENTLE: dict[Reward, float] = {foot_slide: -0.05, action_rate: -0.06, joint_speed: -1.0}
TRACKING: dict[Reward, float] = {
    root_position: 0.15,
    root_orientation: 0.12,
    root_velocity: 0.13,
    joints: 0.12,
    key_sites: 0.15,
    feet: 0.15,
    foot_contact: 0.06,
    guided_sites: 0.25,
    missed_flight: -0.6,
} | _GENTLE
UNGUIDED: dict[Reward, float] = {alive: 0.5} | _GENTLE
