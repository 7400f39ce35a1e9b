"""What a policy is trained on. A skill is one kind of course, the general tracker another."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from skillkit.config import SkillConfig
from skillkit.learn.environment import Environment, Task
from skillkit.learn.library import Episode
from skillkit.learn.rollout import Rollout
from skillkit.runs import Run
from skillkit.sim.interface import make_simulator
from skillkit.sim.world import World
from skillkit.state import History
from skillkit.workers import Worker


class Course(Protocol):
    config: SkillConfig

    @property
    def task(self) -> Task | None: ...

    def episodes(self, run: Run, worker: Worker) -> tuple[list[Episode], list[Episode | None]]:
        """Those to train on and those to validate on. None is a goal that got no reference."""

    def world(self, episode: Episode) -> World: ...

    def rules(self, history: History) -> dict[str, Tensor]: ...


def build_environment(
    course: Course,
    episodes: Sequence[Episode],
    engine: str,
    envs: int,
    trained_on: int | None = None,
) -> Environment:
    world, config = course.world(episodes[0]), course.config
    relative = config.train.actions == "relative"
    rollout = Rollout(world, make_simulator(engine, world, envs), episodes, envs, relative=relative)
    return Environment(rollout, trained_on or len(episodes), course.task, config.rewards)


def default_envs(engine: str) -> int:
    return 4000 if engine == "genesis" and torch.cuda.is_available() else 120
