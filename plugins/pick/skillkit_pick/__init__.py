"""Pick a bottle from a table."""

from torch import Tensor

import skillkit as sk


class PickConfig(sk.SkillConfig):
    """Walk to a table and lift a bottle with the right hand."""

    bottle: sk.Region = sk.Region(x=(0.9, 1.1), y=(-0.3, 0.3), z=(0.85, 0.95))
    """The bottle's centre, 0.1 m above the table."""
    grasp_time: sk.GoalRange = sk.GoalRange(3.1, 3.5)
    """Seconds until the fingers close."""
    mass: sk.Range = sk.Range(0.1, 1.0)
    """The bottle's, in kilograms."""
    lift: float = 0.10
    """Metres that the bottle must be raised at the end."""
    standing: bool = False
    """Whether to reach from where the robot stands. `standing.toml` has a region to suit."""


skill = sk.Skill(PickConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: PickConfig, goal: sk.Goal) -> sk.Scene:
    bottle = sk.Cylinder("bottle", radius=0.025, height=0.2, at=goal.bottle, mass=config.mass)
    return sk.Scene(bottle, sk.table_under(bottle))


@sk.hookimpl
def build_guidance(config: PickConfig, goal: sk.Goal) -> sk.Guidance:
    grasp = goal.grasp_time
    raised = goal.bottle + sk.up(config.lift + 0.08) - sk.ahead(0.04)
    action = "grabs the cup from side and lifts up"
    if config.standing:
        guidance = sk.Guidance(f"a person stands in place, {action}", seconds=grasp + 2.2).stand()
    else:
        guidance = sk.Guidance(f"a person walks to cup, {action}", seconds=6)
        guidance.walk_to(goal.bottle - sk.ahead(0.44) + sk.left(0.13), by=grasp - 0.8)
    guidance.grasp("right_hand", "bottle", at=grasp)
    return guidance.move("bottle", to=raised, start=grasp + 0.5, end=grasp + 1.5)


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm")]


@sk.hookimpl
def sparse_reward(config: PickConfig, state: sk.State) -> Tensor:
    return state.holding("bottle", "right_hand") & (state["bottle"].lifted > config.lift)
