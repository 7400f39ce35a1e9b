"""The walk between two skills of a chain. It is an ordinary skill, with its policy beside it."""

import numpy as np
from torch import Tensor

from skillkit.config import SkillConfig
from skillkit.goals import Goal, Region
from skillkit.hooks import API_VERSION, Skill, hookimpl
from skillkit.motion.guidance import Guidance
from skillkit.state import State

_STEP_METRES = 0.28


class WalkConfig(SkillConfig):
    """Step to a place on the left, facing the same way throughout."""

    place: Region = Region(x=(-1.0, 0.1), y=(0.5, 1.5))


skill = Skill(WalkConfig, api=API_VERSION)


@hookimpl
def build_guidance(goal: Goal) -> Guidance:
    arrival = 0.6 + float(np.clip(np.ceil(np.linalg.norm(goal.place) / _STEP_METRES), 2, 8))
    return Guidance("walks sideways", seconds=arrival + 0.8).step_to(goal.place, by=arrival)


@hookimpl
def sparse_reward(state: State) -> Tensor:
    feet = sum(state[foot].pos for foot in state.robot.feet) / len(state.robot.feet)
    return (feet - state.goal.place)[:, :2].norm(dim=-1) < 0.15
