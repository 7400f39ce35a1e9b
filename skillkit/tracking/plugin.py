"""Tracking's answers to the hooks: there is nothing to do but follow the motion."""

import torch
from torch import Tensor

from skillkit.config import SkillConfig, Training
from skillkit.hooks import API_VERSION, Skill, hookimpl
from skillkit.state import State


class TrackConfig(SkillConfig):
    """Follow given motions."""

    train: Training = Training(validate_every=100_000)


skill = Skill(TrackConfig, api=API_VERSION)


@hookimpl
def sparse_reward(state: State) -> Tensor:
    return torch.zeros_like(state.time)
