"""Open a door."""

import math

from torch import Tensor

import skillkit as sk


class OpenDoorConfig(sk.SkillConfig):
    """Pull a cupboard door open with the right hand."""

    handle: sk.Region = sk.Region(x=(0.45, 0.55), y=(-0.2, -0.1), z=(0.4, 0.8))
    """The middle of the handle, 0.32 m from the hinge."""
    degrees: float = 30
    """How far the door must be open at the end."""


skill = sk.Skill(OpenDoorConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.door("door", handle=goal.handle))


@sk.hookimpl
def build_guidance(config: OpenDoorConfig, goal: sk.Goal) -> sk.Guidance:
    pelvis, by_hip = min(0.76, goal.handle[2] + 0.05), (0.02, -0.27, 0.66)
    return (
        sk.Guidance("squat in place" if pelvis < 0.68 else "stand still", seconds=5.6)
        .stand()
        .suggest("pelvis", (0, 0, pelvis), start=1.3, end=3.8)
        .grasp("right_hand", "door", at=1.9, rotation=sk.facing((1, -0.3, 0)))
        .move("door", to=math.radians(config.degrees + 12), start=2.4, end=3.4)
        .release("right_hand", at=3.5)
        .suggest("pelvis", (0, 0, 0.77), start=5.2)
        # The hand goes round to the hip, or its open fingers would push the door shut again.
        .follow("right_hand", {4.55: goal.handle + (-0.27, -0.24, 0.01), 5.3: by_hip})
        .hold("right_hand", by_hip, start=5.3, rotation=sk.facing((0, 0, -1), (1, 0, 0)))
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm"), sk.AvoidScene(0.035)]


@sk.hookimpl
def sparse_reward(config: OpenDoorConfig, state: sk.State) -> Tensor:
    return state["door"].opened >= math.radians(config.degrees)
