"""Kick a target."""

import math

from torch import Tensor

import skillkit as sk


class KickConfig(sk.SkillConfig):
    """Kick a 10 cm target with the right foot."""

    target: sk.Region = sk.Region(x=(0.55, 0.75), y=(-0.2, 0.0), z=(0.3, 0.7))
    """The target's centre."""
    speed: float = 1.5
    """Metres a second that the foot must strike at."""


skill = sk.Skill(KickConfig, api=1)


@sk.hookimpl
def build_guidance(config: KickConfig, goal: sk.Goal) -> sk.Guidance:
    x, y, z = goal.target
    climb = math.atan2(0.5, 0.7 - z)  # the foot rises more steeply to a high target
    velocity = (sk.ahead(math.cos(climb)) + sk.up(math.sin(climb))) * (config.speed + 0.9)
    return (
        sk.Guidance("a person stands and kicks with his right leg", seconds=4)
        .walk_to((x - 0.57, y + 0.1, 0), by=1.5)
        .lift("right_foot", start=1.9, end=2.95)
        .pass_through("right_toe", goal.target, at=2.35, velocity=velocity)
        .event("strike", at=2.35)
    )


@sk.hookimpl
def sparse_reward(config: KickConfig, state: sk.State) -> Tensor:
    return state.strikes("right_toe", "target", speed=config.speed)


@sk.hookimpl
def is_success(config: KickConfig, history: sk.History) -> Tensor:
    return history.ever(lambda state: sparse_reward(config, state))
