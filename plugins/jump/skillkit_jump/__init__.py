"""Jump forward."""

import torch
from torch import Tensor

import skillkit as sk


class JumpConfig(sk.SkillConfig):
    """Jump forward from both feet and land on a mark."""

    distance: sk.GoalRange = sk.GoalRange(0.3, 0.6)
    """Metres to cover in flight."""
    within: float = 0.10
    """Metres from the mark that the feet may land."""
    flight: float = 0.2
    """Seconds that both feet must be off the floor."""
    filters: sk.Filters = sk.Filters(flight=0.5)


skill = sk.Skill(JumpConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.target("mark", at=sk.ahead(goal.distance), radius=0.03))


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    return (
        sk.Guidance("a person jumps forward", seconds=3)
        .stand(end=1.2)
        .suggest("pelvis", (0.02, 0, 0.58), start=0.9, end=0.95)
        .event("take_off", at=1.2)
        .suggest("pelvis", (goal.distance * 0.3, 0, 0.79), start=1.2, end=1.2)
        .suggest("pelvis", (goal.distance * 0.55, 0, 0.85), start=1.35, end=1.35)
        .stand(sk.ahead(goal.distance), start=1.5)
        .suggest("pelvis", (goal.distance - 0.05, 0, 0.66), start=1.65, end=1.7)
        .suggest("pelvis", (goal.distance, 0, 0.77), start=2.6)
    )


@sk.hookimpl
def filter_trajectory(reference: sk.Reference) -> str | None:
    roll, pitch = 2 * reference.poses[:, 4:6].T  # near enough, for small angles
    airborne = ~reference.stance.any(1)
    if abs(roll).max() > 0.15:
        return "leans_sideways"
    return "leans_back" if (pitch[airborne] < -0.08).any() else None


def feet(state: sk.State) -> Tensor:
    return (state["left_foot"].pos + state["right_foot"].pos)[:, :2] / 2


def on_mark(config: JumpConfig, state: sk.State) -> Tensor:
    start = (state["left_foot"].start + state["right_foot"].start)[:, :2] / 2
    return (feet(state) - start - state["mark"].pos[:, :2]).norm(dim=-1) <= config.within


@sk.hookimpl
def sparse_reward(config: JumpConfig, state: sk.State) -> Tensor:
    in_time = state.since("take_off")
    return torch.where(in_time < 0.3, (in_time > 0) & state.airborne, on_mark(config, state))


@sk.hookimpl
def is_success(config: JumpConfig, history: sk.History) -> Tensor:
    def airborne(state: sk.State) -> Tensor:
        return state.airborne

    left_at, landed_at = history.across(airborne, feet)
    covered = (landed_at - left_at)[:, 0] >= history.states[0].goal.distance - config.within
    _, landed_on_mark = history.across(airborne, lambda state: on_mark(config, state))
    return history.held_for(airborne, config.flight) & covered & landed_on_mark
