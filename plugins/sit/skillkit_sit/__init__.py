"""Sit down."""

import math

from torch import Tensor

import skillkit as sk


class SitConfig(sk.SkillConfig):
    """Walk to a seat on the left, turn, and sit down on it."""

    seat: sk.Region = sk.Region(x=(0.9, 1.2), y=(0.4, 0.8), z=0.42)
    """The middle of the seat's surface."""
    filters: sk.Filters = sk.Filters(balance=0.22)  # the weight leaves the feet before it lands


skill = sk.Skill(SitConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.seat("seat", top=goal.seat))


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    return (
        sk.Guidance("a person walks towards a chair, sits down", seconds=7)
        .walk_to(goal.seat - sk.left(0.36), by=3.6, yaw=-math.pi / 2)
        .hold("pelvis", goal.seat + (0, -0.1, 0.155), start=5.2)
    )


@sk.hookimpl
def sparse_reward(state: sk.State) -> Tensor:
    return state.force("body", "seat") > 0.5 * state.weight


@sk.hookimpl
def is_success(history: sk.History) -> Tensor:
    return history.held_for(sparse_reward, 1.0, at_end=True)
