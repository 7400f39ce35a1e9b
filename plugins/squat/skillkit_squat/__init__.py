"""Squat."""

from torch import Tensor

import skillkit as sk


class SquatConfig(sk.SkillConfig):
    """Squat to a given depth, stay there, and stand up again."""

    height: sk.GoalRange = sk.GoalRange(0.40, 0.55)
    """Of the pelvis at the bottom, in metres."""
    within: float = 0.03
    """Metres from that height that the pelvis must stay for a second."""


skill = sk.Skill(SquatConfig, api=1)


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    return (
        sk.Guidance("a person squats in place and stands up", seconds=5.2)
        .stand()
        .hold("pelvis", (-0.08, 0, goal.height), start=1.7, end=3.2)
        .suggest("pelvis", (0, 0, 0.77), start=4.7)
    )


@sk.hookimpl
def sparse_reward(config: SquatConfig, state: sk.State) -> Tensor:
    return (state["pelvis"].pos[:, 2] - state.goal.height).abs() <= config.within


@sk.hookimpl
def is_success(config: SquatConfig, history: sk.History) -> Tensor:
    return history.held_for(lambda state: sparse_reward(config, state), 1.0)
