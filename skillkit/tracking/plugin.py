"""Tracking's answers to the hooks: there is nothing to do but follow the motion."""

from torch import Tensor

from skillkit.config import SkillConfig, Training
from skillkit.hooks import API_VERSION, Skill, hookimpl
from skillkit.learn.judging import LIMB_APART, limb_errors
from skillkit.state import State


class TrackConfig(SkillConfig):
    """Follow given motions."""

    train: Training = Training(validate_every=100_000)


skill = Skill(TrackConfig, api=API_VERSION)


@hookimpl
def sparse_reward(state: State) -> Tensor:
    """The task is the rule on limbs. It is paid in full well inside that, and fades around it."""
    return ((1.25 - limb_errors(state).amax(-1) / LIMB_APART) * 1.5).clamp(0, 1)
