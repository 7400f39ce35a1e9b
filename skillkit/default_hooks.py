"""The core's own answers, registered beneath every skill like any other plugin."""

import numpy as np

from skillkit.config import SkillConfig
from skillkit.goals import Goal
from skillkit.hooks import hookimpl
from skillkit.motion.edits import Edit
from skillkit.motion.reference import Reference
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene
from skillkit.scene.furniture import target


@hookimpl
def synthesize_scene(goal: Goal) -> Scene:
    return Scene(target(name, at=value) for name, value in goal.items() if np.ndim(value))


@hookimpl
def optimize_base_trajectory() -> list[Edit]:
    return []


@hookimpl
def filter_trajectory(config: SkillConfig, reference: Reference, robot: Robot) -> str | None:
    from skillkit.motion.filters import rejection  # scipy would slow `skillkit list`

    return rejection(reference, robot, config.filters)
