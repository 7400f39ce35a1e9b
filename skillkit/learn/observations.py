"""Named observation terms. Most are errors against the reference, in the root's frame."""

import torch
from torch import Tensor

from skillkit.constants import columns, constant
from skillkit.learn.rollout import Rollout
from skillkit.rotations import turn_vector
from skillkit.sim.world import CONTROL_HZ
from skillkit.state import TOUCH_NEWTONS, Frame, Preview, State

PREVIEW_STEPS = (5, 12, 25)
# One standard deviation of a typical robot's noise.
SENSOR_NOISE = {"gravity": 0.015, "angular_velocity": 0.08, "velocity": 0.04, "joint_pos": 0.005}
SENSOR_NOISE |= {"joint_vel": 0.3, "joint_error": 0.005, "root_error": 0.005}
SENSOR_NOISE |= {"velocity_error": 0.04, "angular_velocity_error": 0.08, "orientation_error": 0.015}

Terms = dict[str, Tensor]


def actor_terms(state: State, ahead: Preview) -> Terms:
    """`ahead` is the reference at each of `PREVIEW_STEPS`, along its second axis."""
    reference = state.reference
    terms = _own_body(state) | _tracking(state) | _preview(state, ahead)
    return terms | _hands(state, reference.closure) | _objects(state, reference)


def unguided_terms(state: State) -> Terms:
    """For the baselines that have no reference: the clock, the goal, and where things are."""
    robot, root = state.robot, state.root_pos[:, None]
    ends = [robot.site_index(end) for end in robot.ends]
    terms = _own_body(state) | {
        "time": state.time[:, None],
        "place": torch.cat([state.root_pos[:, :2], state.root_rot[:, :2, 0]], 1),
        "ends": _local(state, columns(state.site_pos, ends) - root),
    }
    for name, value in state.goal.items():
        is_point = value.ndim == 2
        terms[f"goal_{name}"] = _local(state, value - root[:, 0]) if is_point else value[:, None]
    return terms | _hands(state, state.action[:, :0]) | _objects(state, state)


def critic_terms(rollout: Rollout) -> Terms:
    """What the critic sees beside the actor's terms, which it gets without noise."""
    state, feet = rollout.state, len(rollout.world.robot.feet)
    terms = {"foot_forces": state.contact[:, :feet, 0].clamp(max=1000) / state.weight}
    if state.events or state.scene.bodies:
        left = rollout.library.lengths[rollout.clip] - rollout.step_index
        terms["seconds_left"] = left[:, None] / CONTROL_HZ
    return terms | {f"since_{name}": state.since(name)[:, None].tanh() for name in state.events}


def _local(state: State, vectors: Tensor) -> Tensor:
    """World vectors (envs, ..., 3) in the root's frame, flattened."""
    rows = vectors if vectors.ndim == 3 else vectors.reshape(len(vectors), -1, 3)
    return (rows @ state.root_rot).flatten(1)


def _own_body(state: State) -> Terms:
    return {
        "gravity": -state.root_rot[:, 2],
        "angular_velocity": state.root_ang_vel,
        "velocity": _local(state, state.root_vel),
        "height": state.root_pos[:, 2:],
        "joint_pos": state.joint_pos,
        "joint_vel": state.joint_vel,
        "last_action": state.action[:, : state.joint_pos.shape[1]],
        "feet_down": state.feet_down.float(),
    }


def _tracking(state: State) -> Terms:
    reference, robot = state.reference, state.robot
    ends = [robot.site_index(end) for end in robot.ends]
    turns = turn_vector(columns(reference.site_rot, ends) @ columns(state.site_rot, ends).mT)
    return {
        "joint_error": reference.joint_pos - state.joint_pos,
        "reference_joint_vel": reference.joint_vel,
        "root_error": _local(state, reference.root_pos - state.root_pos),
        "orientation_error": turn_vector(state.root_rot.transpose(1, 2) @ reference.root_rot),
        "velocity_error": _local(state, reference.root_vel - state.root_vel),
        "angular_velocity_error": reference.root_ang_vel - state.root_ang_vel,
        "end_errors": _local(state, columns(reference.site_pos - state.site_pos, ends)),
        "end_turns": _local(state, turns),
        "stance": reference.stance,
        "guided": reference.guided,
    }


def _preview(state: State, ahead: Preview) -> Terms:
    change = _local(state, ahead.vectors - state.reference.preview(state.robot).vectors[:, None])
    shown = torch.cat([change.unflatten(1, (len(PREVIEW_STEPS), -1)), ahead.stance], 2)
    pieces = shown.flatten(1).chunk(len(PREVIEW_STEPS), 1)
    return {f"preview_{steps}": piece for steps, piece in zip(PREVIEW_STEPS, pieces, strict=True)}


def _hands(state: State, closure: Tensor) -> Terms:
    if not state.robot.moving_hands:
        return {}
    commanded = state.action[:, state.joint_pos.shape[1] :]
    hands = "+".join(state.robot.moving_hands)
    return {f"fingers_{hands}": torch.cat([state.finger_pos, closure, commanded], 1)}


def _objects(state: State, wanted: Frame) -> Terms:
    robot, terms, behind = state.robot, {}, wanted.travel - state.travel
    hands = [robot.site_index(hand) for hand in robot.moving_hands]
    for index, body in enumerate(state.scene.bodies):
        if body.mass is None:
            continue
        own, point = (
            slice(index, index + 1),
            constant(tuple(body.grip), behind.device, behind.dtype),
        )
        grip = state.body_pos[:, own] + state.body_rot[:, own] @ point
        # Near things matter most, so offsets saturate beyond a hand's width.
        offsets = ((grip - columns(state.site_pos, hands)) * 10).tanh()
        error = ((wanted.body_pos - state.body_pos)[:, own] * 10).tanh()
        vectors = [offsets, error, state.body_rot[:, own, :, 2], state.body_vel[:, own].tanh()]
        touched = state.contact[:, len(robot.feet) : len(robot.ends), index + 1] > TOUCH_NEWTONS
        numbers = (behind, state.mass, state.resistance, state.friction[:, 1:])
        pieces = _local(state, torch.cat(vectors, 1)), touched, *(each[:, own] for each in numbers)
        terms[f"object_{body.name}"] = torch.cat(pieces, 1)
    return terms
