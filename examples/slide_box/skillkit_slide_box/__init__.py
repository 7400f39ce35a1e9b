"""The slide_box skill: sweep a light box to the left along a table, onto a mark."""

from torch import Tensor

import skillkit as sk

SIZE = (0.14, 0.16, 0.1)  # squat, so that it slides before it tips
FIST = 0.04  # metres from the fist's site to the side that pushes


class SlideBoxConfig(sk.SkillConfig):
    """Sweep a box to the left along a table with the right hand."""

    box: sk.Region = sk.Region(x=(0.35, 0.39), y=(-0.17, -0.12), z=0.88)
    """Where the box's centre starts."""
    distance: sk.GoalRange = sk.GoalRange(0.1, 0.18)
    """Metres from there to the mark, leftwards."""
    mass: sk.Range = sk.Range(0.1, 0.3)
    """Of the box, in kilograms."""
    within: float = 0.03
    """Metres from the mark that count as there."""
    tilt: float = 0.1
    """Radians from the vertical that count as upright."""


skill = sk.Skill(SlideBoxConfig, api=1)


@sk.hookimpl
def synthesize_scene(config: SlideBoxConfig, goal: sk.Goal) -> sk.Scene:
    box = sk.Box("box", size=SIZE, at=goal.box, mass=config.mass, touch="right_hand")
    mark = sk.target("mark", at=goal.box + sk.left(goal.distance), radius=config.within)
    return sk.Scene(box, sk.table_under(box), mark)


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    # The side of the fist pushes from behind its site, so lead the box's centre or the box spins.
    contact = goal.box + sk.ahead(0.04) + sk.left(-SIZE[1] / 2 - FIST) + sk.up(0.005)
    ready, done = contact + sk.left(-0.04), contact + sk.left(goal.distance)
    away = done + sk.left(-0.06) + sk.up(0.04)
    # Come in from the right: left to itself, the hand rises through the box and knocks it away.
    wide = ready + sk.ahead(-0.22) + sk.left(-0.05) + sk.up(0.03)
    path = {1.1: wide, 1.7: ready, 2.0: contact, 3.4: done, 3.6: done, 4.1: away}
    return (
        sk.Guidance("a person stands in place and reaches with the right hand", seconds=4.5)
        .stand()
        .follow("right_fist", path, rotation=sk.facing((1, 0, 0)))
        .hold("right_fist", away, start=4.1, rotation=sk.facing((1, 0, 0)))
        .move("box", to=goal.box + sk.left(goal.distance), start=2.0, end=3.4)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm")]


@sk.hookimpl
def sparse_reward(config: SlideBoxConfig, state: sk.State) -> Tensor:
    return state.near("box", "mark", config.within) & (state["box"].tilt < config.tilt)


@sk.hookimpl
def is_success(config: SlideBoxConfig, history: sk.History) -> Tensor:
    carried = history.ever(lambda state: state["box"].lifted > 0.03)
    return history.held_for(lambda state: sparse_reward(config, state), 0.5, at_end=True) & ~carried
