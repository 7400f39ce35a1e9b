"""Lift a box with both hands."""

from torch import Tensor

import skillkit as sk

HANDS = ("left_hand", "right_hand")
SIDES = {"left": 1, "right": -1}


class BimanualPickConfig(sk.SkillConfig):
    """Squeeze a box between both hands and lift it off its stand."""

    box: sk.Region = sk.Region(x=(0.4, 0.55), y=(-0.05, 0.05), z=0.65)
    """The box's centre, 0.15 m above the stand."""
    mass: sk.Range = sk.Range(0.1, 3.0)
    """The box's, in kilograms."""
    lift: float = 0.10
    """Metres that the box must be raised at the end."""
    squeeze: float = 32.0
    """Newtons from each fist."""


skill = sk.Skill(BimanualPickConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: BimanualPickConfig, goal: sk.Goal) -> sk.Scene:
    box = sk.Box("box", size=(0.2, 0.3, 0.3), at=goal.box, mass=config.mass, touch=HANDS)
    return sk.Scene(box, sk.table_under(box, "stand", size=(0.24, 0.3)))


@sk.hookimpl
def build_guidance(config: BimanualPickConfig, goal: sk.Goal) -> sk.Guidance:
    guidance = sk.Guidance("a person raises the toolbox with both hands", seconds=4.4).stand()
    raised = goal.box * (0, 1, 1) + (0.33, 0, config.lift + 0.08)
    path = {2.2: goal.box, 2.8: goal.box + sk.up(0.06), 3.8: raised, 4.4: raised}
    for name, side in SIDES.items():
        # Above the centre, so that the box hangs level.
        grip, wide = sk.ahead(0.045) + sk.left(side * 0.189) + sk.up(0.08), sk.left(side * 0.05)
        beside = goal.box + grip + wide
        approach = {0.8: beside - sk.ahead(0.22), 1.5: beside, 1.9: goal.box + grip}
        carry = {time: place + grip for time, place in path.items()}
        guidance.follow(f"{name}_fist", approach | carry, rotation=sk.facing((1, 0, -0.2)))
        guidance.press(f"{name}_hand", sk.left(-side * config.squeeze), start=2.0)
    guidance.move("box", to=path[2.8], start=2.2, end=2.8)
    return guidance.move("box", to=path[3.8], start=2.8, end=3.8).event("grasp", at=1.9)


@sk.hookimpl
def sparse_reward(config: BimanualPickConfig, state: sk.State) -> Tensor:
    return state.holding("box", *HANDS) & (state["box"].lifted > config.lift)
