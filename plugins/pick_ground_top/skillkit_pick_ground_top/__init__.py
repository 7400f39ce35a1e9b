"""Pick a carton off the floor from above."""

from torch import Tensor

import skillkit as sk


class PickGroundTopConfig(sk.SkillConfig):
    """Walk to a carton on the floor and pick it up from above."""

    carton: sk.Region = sk.Region(x=(0.7, 0.9), y=(-0.15, 0.15), z=0.08)
    """The carton's centre."""
    mass: sk.Range = sk.Range(0.1, 0.5)
    """The carton's, in kilograms."""
    lift: float = 0.30
    """Metres that the carton must be raised at the end."""


skill = sk.Skill(PickGroundTopConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: PickGroundTopConfig, goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.Box("carton", size=(0.05, 0.12, 0.16), at=goal.carton, mass=config.mass))


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    place = goal.carton - sk.ahead(0.36) + sk.left(0.14)
    palm_down = sk.facing((1, 0, -0.6), up=(0, 1, 0))
    prompt = "a person walks forward, bends down to pick something up off the ground"
    return (
        sk.Guidance(prompt, seconds=7.2)
        .walk_to(place, by=2.2)
        .suggest("pelvis", (place[0] - 0.1, place[1], 0.42), start=3.6, end=4.5)
        .grasp("right_hand", "carton", at=4.0, rotation=palm_down, offset=sk.up(0.055))
        .move("carton", to=goal.carton + sk.up(0.58), start=4.5, end=6.4)
        .suggest("pelvis", (place[0], place[1], 0.77), start=6.4)
    )


@sk.hookimpl
def sparse_reward(config: PickGroundTopConfig, state: sk.State) -> Tensor:
    return state.holding("carton", "right_hand") & (state["carton"].lifted > config.lift)
