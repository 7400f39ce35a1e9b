"""Press a button."""

from torch import Tensor

import skillkit as sk


class PressButtonConfig(sk.SkillConfig):
    """Walk to a wall and press its button with the right index finger."""

    button: sk.Region = sk.Region(x=(1.1, 1.45), y=(-0.3, 0.3), z=(0.85, 1.0))
    """The middle of the button's face."""
    depth: float = 0.005
    """Metres that the button must go in."""
    standing: bool = False
    """Whether to reach from where the robot stands. `standing.toml` has a region to suit."""


skill = sk.Skill(PressButtonConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    return sk.Scene(sk.button("button", at=goal.button))


@sk.hookimpl
def build_guidance(config: PressButtonConfig, goal: sk.Goal) -> sk.Guidance:
    press = 1.9 if config.standing else 3.7
    arrival = "stands in place" if config.standing else "walks towards elevator"
    guidance = sk.Guidance(f"a person {arrival}, presses elevator button", seconds=press + 1.5)
    if config.standing:
        guidance.stand()
    else:
        guidance.walk_to(goal.button - sk.ahead(0.52) + sk.left(0.13), by=2.8)
    before, pressed = goal.button - sk.ahead(0.08), goal.button + sk.ahead(0.011)
    path = {press - 0.6: before, press: pressed, press + 0.4: pressed, press + 1: before}
    return (
        guidance.hand("right_hand", open="point", closed="point")
        .follow("right_fingertip", path, rotation=sk.facing())
        .move("button", to=0.011, start=press - 0.15, end=press)
        .move("button", to=0, start=press + 0.4, end=press + 0.55)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm"), sk.AvoidScene(0.005)]


@sk.hookimpl
def sparse_reward(config: PressButtonConfig, state: sk.State) -> Tensor:
    by_finger = state.touching("right_hand", "button") & state.near(
        "right_fingertip", "button", 0.04
    )
    return by_finger & (state["button"].opened >= config.depth)


@sk.hookimpl
def is_success(config: PressButtonConfig, history: sk.History) -> Tensor:
    return history.ever(lambda state: sparse_reward(config, state))
