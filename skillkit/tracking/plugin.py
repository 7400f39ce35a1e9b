"""Tracking's answers to the hooks: there is nothing to do but follow the motion."""

from pydantic import Field
from torch import Tensor

from skillkit.config import SkillConfig, Training
from skillkit.hooks import API_VERSION, Skill, hookimpl
from skillkit.learn.judging import LIMB_APART, limb_errors
from skillkit.state import State


class TrackConfig(SkillConfig):
    """Follow given motions."""

    # Recorded motions are often brisker than dreamed ones, and nearer the joints' speed limits.
    rewards: dict[str, float] = Field(default={"joint_speed": -4.0})
    train: Training = Training(validate_every=100_000)


skill = Skill(TrackConfig, api=API_VERSION)


@hookimpl
def sparse_reward(state: State) -> Tensor:
    """The task is the rule on limbs. One share fades around it, and another far beyond it."""
    worst = limb_errors(state).amax(-1) / LIMB_APART
    # Without the second, a limb that cuts a corner by far has no reason to come nearer.
    return ((1.25 - worst) * 1.5).clamp(0, 1) + ((2.6 - worst) / 2).clamp(0, 1)
