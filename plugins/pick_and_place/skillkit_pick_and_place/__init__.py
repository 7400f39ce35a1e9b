"""Move a bottle between tables."""

from torch import Tensor

import skillkit as sk


class PickAndPlaceConfig(sk.SkillConfig):
    """Carry a bottle from one low table to another, and leave it standing."""

    bottle: sk.Region = sk.Region(x=(0.9, 1.0), y=(-0.2, -0.1), z=0.7)
    """Where the bottle's centre starts."""
    place: sk.Region = sk.Region(x=(0.9, 1.0), y=(-0.6, -0.45), z=0.7)
    """Where it must end."""
    mass: sk.Range = sk.Range(0.1, 0.5)
    """The bottle's, in kilograms."""
    within: float = 0.05
    """Metres from the place that it may stand."""


skill = sk.Skill(PickAndPlaceConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: PickAndPlaceConfig, goal: sk.Goal) -> sk.Scene:
    bottle = sk.Cylinder("bottle", radius=0.025, height=0.2, at=goal.bottle, mass=config.mass)
    second = sk.table("second_table", top=goal.place + (0.1, 0, -0.1), size=(0.4, 0.24))
    return sk.Scene(bottle, sk.table_under(bottle, size=(0.4, 0.24)), second)


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    stand = (goal.bottle + goal.place) / 2 * (1, 1, 0) - sk.ahead(0.38) + sk.left(0.12)
    drawn_back, by_hip = goal.place + (-0.13, -0.06, 0.04), stand + (0.05, -0.27, 0.7)
    return (
        sk.Guidance("a person picks the cup and puts it on another table", seconds=8.6)
        .walk_to(stand, by=2.4)
        .grasp("right_hand", "bottle", at=3.3, offset=sk.up(0.03))
        .move("bottle", to=goal.bottle + sk.up(0.08), start=3.8, end=4.4)
        .move("bottle", to=goal.place + sk.up(0.08), start=4.4, end=5.7)
        .move("bottle", to=goal.place, start=5.7, end=6.4)
        .release("right_hand", at=6.6)
        # Left to the prior, the hand would stray back into the bottle, and the trunk stay bent.
        .follow("right_hand", {7.65: drawn_back, 8.4: by_hip, 8.6: by_hip})
        .suggest("head", stand + sk.up(1.22), start=8.2)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm")]


@sk.hookimpl
def sparse_reward(config: PickAndPlaceConfig, state: sk.State) -> Tensor:
    standing = state.touching("bottle", "second_table") & (state["bottle"].tilt < 0.1)
    let_go = ~state.touching("right_hand", "bottle")
    return standing & let_go & state.near("bottle", state.goal.place, config.within)
