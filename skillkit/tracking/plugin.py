"""Tracking's answers to the hooks: there is nothing to do but follow the motion."""

from torch import Tensor

from skillkit.config import SkillConfig, Training
from skillkit.hooks import API_VERSION, Skill, hookimpl
from skillkit.learn.judging import LIMB_APART, limb_errors, speed_share
from skillkit.state import State


class TrackConfig(SkillConfig):
    """Follow given motions."""

    train: Training = Training(validate_every=100_000)


skill = Skill(TrackConfig, api=API_VERSION)


@hookimpl
def sparse_reward(state: State) -> Tensor:
    """The task is the rules on limbs and on joints' speeds, each with a margin."""
    worst = limb_errors(state).amax(-1) / LIMB_APART
    near = ((1.25 - worst) * 1.5).clamp(0, 1)
    far = ((2.6 - worst) / 2).clamp(0, 1)  # or a limb that cuts a corner would never come nearer
    speeding = ((speed_share(state) - 0.85) / 0.15).clamp(0, 2)
    return near + far - 12 * speeding  # steep, since one step over the limit fails an episode
