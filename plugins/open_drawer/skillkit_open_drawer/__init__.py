"""Open a drawer."""

from torch import Tensor

import skillkit as sk


class OpenDrawerConfig(sk.SkillConfig):
    """Pull a drawer open with the right hand, squatting for a low one."""

    handle: sk.Region = sk.Region(x=(0.45, 0.55), y=(-0.2, -0.1), z=(0.4, 0.8))
    """The middle of the handle."""
    resistance: sk.Range = sk.Range(5, 15)
    """Newtons that the drawer resists with."""
    opening: float = 0.15
    """Metres that the drawer must be out at the end."""


skill = sk.Skill(OpenDrawerConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: OpenDrawerConfig, goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.drawer("drawer", handle=goal.handle, resistance=config.resistance))


@sk.hookimpl
def build_guidance(config: OpenDrawerConfig, goal: sk.Goal) -> sk.Guidance:
    pelvis = min(0.76, goal.handle[2] + 0.05)
    prompt = "squat and stay in squat position" if pelvis < 0.68 else "stand still"
    return (
        sk.Guidance(prompt, seconds=5.6)
        .stand()
        .suggest("pelvis", (0, 0, pelvis), start=1.3, end=3.8)
        .grasp("right_hand", "drawer", at=1.9)
        .move("drawer", to=config.opening + 0.045, start=2.4, end=3.4)
        .release("right_hand", at=3.5)
        .suggest("pelvis", (0, 0, 0.77), start=5.2)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm")]


@sk.hookimpl
def sparse_reward(config: OpenDrawerConfig, state: sk.State) -> Tensor:
    return state["drawer"].opened >= config.opening
