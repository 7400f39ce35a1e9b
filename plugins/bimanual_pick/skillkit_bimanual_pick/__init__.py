"""Lift a box with both hands."""

from torch import Tensor

import skillkit as sk

HANDS = {"left_hand": 1, "right_hand": -1}


class BimanualPickConfig(sk.SkillConfig):
    """Squeeze a box between both hands and lift it off its stand."""

    box: sk.Region = sk.Region(x=(0.4, 0.55), y=(-0.05, 0.05), z=0.65)
    """The box's centre, 0.15 m above the stand."""
    mass: sk.Range = sk.Range(0.1, 3.0)
    """The box's, in kilograms."""
    lift: float = 0.10
    """Metres that the box must be raised at the end."""


skill = sk.Skill(BimanualPickConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: BimanualPickConfig, goal: sk.Goal) -> sk.Scene:
    box = sk.Box("box", size=(0.2, 0.3, 0.3), at=goal.box, mass=config.mass)
    return sk.Scene(box, sk.table_under(box, "stand", size=(0.24, 0.3)))


@sk.hookimpl
def build_guidance(config: BimanualPickConfig, goal: sk.Goal) -> sk.Guidance:
    guidance = sk.Guidance("a person raises the toolbox with both hands", seconds=4.6).stand()
    for hand, side in HANDS.items():
        guidance.hand(hand, open="closed", closed="closed")
        guidance.grasp(hand, "box", at=2.0, offset=(-0.02, side * 0.157, 0.06))
    raised = (0.33, goal.box[1], goal.box[2] + config.lift + 0.08)
    guidance.move("box", to=goal.box + sk.up(0.05), start=2.5, end=3.0)
    return guidance.move("box", to=raised, start=3.0, end=4.0)


@sk.hookimpl
def sparse_reward(config: BimanualPickConfig, state: sk.State) -> Tensor:
    return state.holding("box", *HANDS) & (state["box"].lifted > config.lift)
