"""Pick a bottle off the floor."""

from torch import Tensor

import skillkit as sk


class PickGroundSideConfig(sk.SkillConfig):
    """Crouch and pick a bottle off the floor, from the side, with the left hand."""

    bottle: sk.Region = sk.Region(x=(0.35, 0.5), y=(0.25, 0.4), z=0.1)
    """The bottle's centre."""
    mass: sk.Range = sk.Range(0.1, 1.0)
    """The bottle's, in kilograms."""
    lift: float = 0.20
    """Metres that the bottle must be raised at the end."""


skill = sk.Skill(PickGroundSideConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: PickGroundSideConfig, goal: sk.Goal) -> sk.Scene:
    return sk.Scene(
        sk.Cylinder("bottle", radius=0.025, height=0.2, at=goal.bottle, mass=config.mass)
    )


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    place = goal.bottle - sk.ahead(0.3) - sk.left(0.3)
    return (
        sk.Guidance("a person raises the toolbox with the use of one hand", seconds=6.6)
        .walk_to(place, by=1.6)
        .suggest("pelvis", (place[0] - 0.1, place[1], 0.38), start=3.0, end=3.9)
        .grasp(
            "left_hand", "bottle", at=3.4, rotation=sk.facing((1, 0.3, -0.4)), offset=sk.up(0.05)
        )
        .move("bottle", to=goal.bottle + sk.up(0.6), start=3.9, end=5.8)
        .suggest("pelvis", (place[0], place[1], 0.77), start=5.8)
    )


@sk.hookimpl
def sparse_reward(config: PickGroundSideConfig, state: sk.State) -> Tensor:
    return state.holding("bottle", "left_hand") & (state["bottle"].lifted > config.lift)
