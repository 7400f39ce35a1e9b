"""The questions that a skill answers. An implementation names only the arguments it needs."""

from dataclasses import dataclass

import numpy as np
import pluggy
from torch import Tensor

from skillkit.config import SkillConfig
from skillkit.goals import Goal
from skillkit.motion.edits import Edit
from skillkit.motion.guidance import Guidance
from skillkit.motion.reference import Reference
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene
from skillkit.state import History, State

API_VERSION = 1
hookspec = pluggy.HookspecMarker("skillkit")
hookimpl = pluggy.HookimplMarker("skillkit")


@dataclass(frozen=True)
class Skill:
    """A plugin's module sets `skill = Skill(ItsConfig, api=1)`."""

    config: type[SkillConfig]
    api: int


@hookspec(firstresult=True)
def synthesize_scene(config: SkillConfig, goal: Goal) -> Scene:
    """Which objects stand where. Without it: a floor, and a marker on each point of the goal."""
    raise NotImplementedError


@hookspec(firstresult=True)
def build_guidance(
    config: SkillConfig, goal: Goal, scene: Scene, rng: np.random.Generator
) -> Guidance:
    """The prompt, and which site is where, when. Required. `rng` varies it between references."""
    raise NotImplementedError


@hookspec(firstresult=True)
def optimize_base_trajectory(config: SkillConfig, goal: Goal, scene: Scene) -> list[Edit]:
    """IK edits. With or without any, guided sites reach their targets, clear of the scene."""
    raise NotImplementedError


@hookspec
def filter_trajectory(
    config: SkillConfig, goal: Goal, scene: Scene, reference: Reference, robot: Robot
) -> str | None:
    """Why the reference is unfit, or None. Every implementation runs, the built-in one too."""
    raise NotImplementedError


@hookspec(firstresult=True)
def sparse_reward(config: SkillConfig, state: State) -> Tensor:
    """Whether the task is being achieved at this step, for each environment. Required."""
    raise NotImplementedError


@hookspec(firstresult=True)
def is_success(config: SkillConfig, history: History) -> Tensor:
    """Whether each episode did the task. Without it: the sparse reward is earned at the end."""
    raise NotImplementedError


@hookspec
def extra_rewards(config: SkillConfig, state: State) -> dict[str, Tensor]:
    """More reward terms by name, one number for each environment. Their weights start at 1."""
    raise NotImplementedError


@hookspec
def extra_observations(config: SkillConfig, state: State) -> dict[str, Tensor]:
    """More inputs for the actor and the critic by name, each of shape (envs, size)."""
    raise NotImplementedError


@hookspec
def extra_terminations(config: SkillConfig, state: State) -> dict[str, Tensor]:
    """More reasons to end a training episode by name, one boolean for each environment."""
    raise NotImplementedError
