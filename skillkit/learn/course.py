"""What a policy is trained on. A skill is one kind of course, the general tracker another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from torch import Tensor

from skillkit.config import SkillConfig
from skillkit.learn.environment import Environment, Task
from skillkit.learn.library import Episode
from skillkit.learn.methods import METHODS
from skillkit.learn.onboard import Onboard, fit_schedule
from skillkit.learn.rollout import Rollout
from skillkit.runs import Run
from skillkit.sim.interface import Simulator, make_simulator, runs_on_gpu
from skillkit.sim.world import World
from skillkit.state import History
from skillkit.workers import Worker

PLAYING_ENVS = 120  # also on a GPU, which a worker for each core shares


class Course(Protocol):
    config: SkillConfig
    symmetric: bool  # whether the mirror image of every episode is as good an episode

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
    schedule: Tensor | None = None,
) -> Environment:
    world, config = course.world(episodes[0]), course.config
    varied = bool(config.train.disturbances.model_error or config.stress.model_error)
    world = replace(world, varied=varied)
    simulator = make_simulator(engine, world, envs)
    return environment_on(simulator, world, course, episodes, envs, trained_on, schedule)


def environment_on(
    simulator: Simulator,
    world: World,
    course: Course,
    episodes: Sequence[Episode],
    envs: int,
    trained_on: int | None = None,
    schedule: Tensor | None = None,
) -> Environment:
    """A deployable policy's `schedule` is fitted to the first `trained_on` episodes by default."""
    config, clips = course.config, trained_on or len(episodes)
    relative = config.train.actions == "relative" and METHODS[config.train.method].tracks
    rollout = Rollout(world, simulator, episodes, envs, relative=relative)
    onboard = None
    if config.train.deployable:
        if schedule is None:
            schedule = fit_schedule(world, config, rollout.library, clips)
        onboard = Onboard(world, config, schedule.to(rollout.device))
        rollout.onboard_targets = onboard.targets
    return Environment(rollout, clips, course.task, config, onboard)


def training_envs(engine: str) -> int:
    """More share a step's fixed costs, but validation keeps 2.5 MB of each one's 10 s of states."""
    return 1000 if runs_on_gpu(engine) else 240
