"""Push a box to a mark: a skill that is not in the paper."""

from torch import Tensor

import skillkit as sk


class PushBoxConfig(sk.SkillConfig):
    """Push a box across a table with the right fist, until it stands on a mark."""

    box: sk.Region = sk.Region(x=(0.38, 0.42), y=(-0.22, -0.08), z=(0.78, 0.86))
    """Where the box's centre starts."""
    distance: sk.GoalRange = sk.GoalRange(0.08, 0.14)
    """Metres ahead of that to the mark."""
    within: float = 0.03
    """Metres from the mark that the box may end."""


skill = sk.Skill(PushBoxConfig, api=1)


@sk.hookimpl
def synthesize_scene(goal: sk.Goal) -> sk.Scene:
    box = sk.Box("box", size=(0.14, 0.18, 0.14), at=goal.box, mass=(0.2, 0.6), touch="right_hand")
    mark = sk.target("mark", at=goal.box + sk.ahead(goal.distance), radius=0.02)
    return sk.Scene(box, sk.table_under(box, edge=0.08), mark)


@sk.hookimpl
def build_guidance(goal: sk.Goal) -> sk.Guidance:
    contact, push = goal.box - sk.ahead(0.08), sk.ahead(goal.distance)
    path = {1.3: contact - sk.ahead(0.04), 1.7: contact, 3.0: contact + push, 3.6: contact}
    return (
        sk.Guidance("a person stands in place and pushes with the right hand", seconds=4)
        .stand()
        .follow("right_fist", path, rotation=sk.facing())
        .move("box", to=goal.box + push, start=1.7, end=3.0)
    )


@sk.hookimpl
def optimize_base_trajectory() -> list[sk.Edit]:
    return [sk.Freeze("left_arm")]


@sk.hookimpl
def sparse_reward(config: PushBoxConfig, state: sk.State) -> Tensor:
    return state.near("box", "mark", config.within) & (state["box"].tilt < 0.1)
