"""Sit down."""

import math

from torch import Tensor

import skillkit as sk


class SitConfig(sk.SkillConfig):
    """Walk to a seat on the left, turn, and sit down on it."""

    seat: sk.Region = sk.Region(x=(0.9, 1.2), y=(0.4, 0.8), z=0.42)
    """The middle of the seat's surface."""
    filters: sk.Filters = sk.Filters(balance=0.3)  # the weight leaves the feet before it lands


skill = sk.Skill(SitConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.seat("seat", top=goal.seat))


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    place, seated = goal.seat - sk.left(0.36), goal.seat + (0, -0.11, 0.15)
    # Bolt upright, it would tip backwards. Further forward, the feet would keep the weight.
    posture = sk.facing((0, -1, -0.06))
    return (
        sk.Guidance("a person walks towards a chair, sits down", seconds=9.1)
        # The turn has footholds of its own, or the prior crosses the legs to make it.
        .walk_to(place - sk.left(0.06), by=3.5, yaw=-math.pi / 5)
        .walk_to(place, start=3.7, by=5.0, yaw=-math.pi / 2)
        .suggest("pelvis", (place[0], place[1], 0.76), start=4.9, end=5.2)
        .suggest("head", goal.seat + (0, -0.38, 0.52), start=6.2, end=6.4)
        .hold("pelvis", seated, start=6.6)
        # Held still, or the prior fidgets and rocks the weight back onto the feet.
        .hold("pelvis", seated, start=7.2, rotation=posture)
        .hold("head", seated + posture @ sk.up(0.45), start=7.2, rotation=posture)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm"), sk.Freeze("right_arm")]


@sk.hookimpl
def sparse_reward(state: sk.State) -> Tensor:
    return state.force("body", "seat") > 0.6 * state.weight  # a margin over success


@sk.hookimpl
def is_success(history: sk.History) -> Tensor:
    def seated(state: sk.State) -> Tensor:
        return state.force("body", "seat") > 0.5 * state.weight

    return history.held_for(seated, 1.0, at_end=True)
