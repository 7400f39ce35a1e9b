"""Playing whole episodes, and the success rules that every skill shares."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from skillkit.config import CALM, Disturbances
from skillkit.constants import columns
from skillkit.learn.environment import Environment
from skillkit.learn.rewards import speed_limits, stray_force
from skillkit.learn.terminations import fallen
from skillkit.robots.kinematics import standing_pose
from skillkit.sim.interface import Reading
from skillkit.sim.world import CONTROL_HZ
from skillkit.state import History, State

SUCCESS = "success"
# What a tracked motion allows: metres, and the share of frames in which a limb may be further.
ROOT_APART, HEIGHT_APART, LIMB_APART, SHARE_ASTRAY = 0.5, 0.3, 0.15, 0.05
Actor = Callable[[Tensor], Tensor]
Rules = Callable[[History], dict[str, Tensor]]
"""For each cause of failure, in order of blame, the episodes that it applies to."""


@torch.no_grad()
def play(
    environment: Environment,
    actor: Actor,
    clips: Sequence[int],
    seeds: Sequence[Sequence[int]],
    disturbances: Disturbances = CALM,
    present: Reading | None = None,
) -> tuple[History, Tensor]:
    """Act deterministically from each clip's first frame to its last; also say which diverged.

    An episode's seed decides its masses and frictions. Spare environments repeat the first ones.
    With a `present` reading, the robot carries on from there.
    """
    rollout = environment.rollout
    usual, rollout.disturbances = rollout.disturbances, disturbances
    rollout.generator.manual_seed(int(np.random.SeedSequence(seeds[0]).generate_state(1)[0]))
    envs = torch.arange(rollout.envs, device=rollout.device)
    chosen = envs % len(clips)
    draws = np.array([draws_of(seed, len(rollout.world.things)) for seed in seeds], np.float32)
    rollout.start(
        envs,
        envs.new_tensor(clips)[chosen],
        envs * 0,
        torch.from_numpy(draws).to(envs.device)[chosen],
    )
    if present:
        rollout.take(present, rollout.state.reference)
    lengths = rollout.library.lengths[rollout.clip]
    states, diverged = [rollout.state], envs < 0
    for step in range(1, int(lengths.max())):
        diverged |= rollout.advance(actor(environment.observe().actor)) & (step < lengths)
        states.append(rollout.state)
    rollout.disturbances = usual
    return History(states, lengths), diverged


def draws_of(seed: Sequence[int], things: int) -> np.ndarray:
    """Where in their ranges an episode's masses, resistances and frictions lie."""
    return np.random.default_rng(seed).random((3, things))


def verdicts(history: History, diverged: Tensor, rules: Rules) -> list[str]:
    failures = {"diverged": diverged} | rules(history)
    table = torch.stack([*failures.values(), torch.ones_like(diverged)])
    return [[*failures, SUCCESS][index] for index in table.int().argmax(0).tolist()]


def skill_rules(history: History, achieved: Tensor) -> dict[str, Tensor]:
    leaning = (history.series(stray_force) > 50) & history.running
    return {
        "fell": history.ever(fallen),
        "speed_limit": history.ever(_too_fast),
        "task": ~achieved,
        "leaned_on_scene": leaning.sum(0) > 0.2 * CONTROL_HZ,
        "not_upright": ~history.at_end(_upright),
    }


def tracking_rules(history: History) -> dict[str, Tensor]:
    def apart(state: State) -> Tensor:
        return state.site_pos - state.reference.site_pos

    too_far = history.series(limb_errors) > LIMB_APART
    astray = (too_far & history.running[..., None]).sum(0).amax(-1)
    return {
        "fell": history.ever(lambda state: apart(state)[:, 0, 2].abs() > HEIGHT_APART),
        "drifted": history.ever(lambda state: apart(state)[:, 0].norm(dim=-1) > ROOT_APART),
        "speed_limit": history.ever(_too_fast),
        "limbs_astray": astray > SHARE_ASTRAY * history.lengths,
    }


def limb_errors(state: State) -> Tensor:
    """How far each hand and foot is from its place relative to the root."""
    apart = state.site_pos - state.reference.site_pos
    ends = [state.robot.site_index(end) for end in state.robot.ends]
    return (columns(apart, ends) - apart[:, :1]).norm(dim=-1)


def speed_share(state: State) -> Tensor:
    """The largest share of its speed limit that any joint has."""
    speeds = torch.cat([state.joint_vel, state.finger_vel], 1).abs()
    return (speeds / speed_limits(state.robot, speeds.device)).amax(-1)


def _too_fast(state: State) -> Tensor:
    return speed_share(state) > 1


def _upright(state: State) -> Tensor:
    """Standing on its feet or seated, with the trunk up, and not on the way to a fall."""
    root, robot = state[state.robot.root], state.robot
    standing = state.feet_down.all(-1) & (root.pos[:, 2] > 0.8 * standing_pose(robot)[2])
    seated = state.contact[:, robot.part_index("body"), 1:].sum(-1) > 0.5 * state.weight
    return (standing | seated) & (root.tilt < 0.5) & (root.speed < 0.5)
