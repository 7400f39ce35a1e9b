"""`play`: one episode of a trained policy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.config import Overrides, SkillConfig, require_within
from skillkit.dreams import Dream, Purpose, all_rejected, dream_goal
from skillkit.errors import SkillkitError, unknown
from skillkit.evaluation import play_episodes
from skillkit.goals import Goal, Point
from skillkit.plugins import Origin
from skillkit.sim.interface import require_engine
from skillkit.trained import Trained
from skillkit.view.film import Film
from skillkit.view.render import require_video_path, write_video

GivenGoal = Mapping[str, Point | float] | Point | float


@dataclass(frozen=True)
class Played:
    dream: Dream
    outcome: str
    film: Film


def play(
    run: Origin,
    *,
    goal: GivenGoal | None = None,
    episode: int = 0,
    seed: int = 0,
    sim: str = "genesis",
    video: Path | None = None,
    settings: Overrides | None = None,
    skill: Origin | None = None,
    extensions: Sequence[Origin] = (),
) -> dict[str, Any]:
    """Play `evaluate`'s `episode` of that `seed`, or a `goal` of yours, and write it to `video`."""
    if video:
        require_video_path(Path(video))
    trained = Trained.load(run, settings, skill, extensions)
    played = play_one(trained, goal, episode, seed, sim)
    if video:
        write_video(played.film, Path(video))
    summary = {"outcome": played.outcome, "goal": played.dream.goal.plain()}
    return summary | {"video": video and str(video), "notes": trained.notes}


def play_one(trained: Trained, goal: GivenGoal | None, episode: int, seed: int, sim: str) -> Played:
    require_within("episode", episode)
    require_within("seed", seed)
    require_engine(sim)
    skill = trained.skill
    given = named_goal(goal, skill.config)
    dream = dream_goal(skill, seed, Purpose.EVALUATION, episode, given)
    if dream.episode is None:
        raise all_rejected(dream.draws)
    ((_, outcome, playback, env),) = play_episodes(trained, [(episode, dream.episode)], sim, seed)
    caption = f"{skill.name} ({dream.goal}): {outcome}"
    film = Film.of(skill.robot, dream.scene, dream.episode.reference, caption, playback.poses(env))
    return Played(dream, outcome, film)


def named_goal(goal: GivenGoal | None, config: SkillConfig) -> Goal:
    """A value with no name goes to the goal's only field of that shape."""
    named, example = {}, Goal.sample(config, np.random.default_rng(0))
    for name, given in (
        goal if isinstance(goal, Mapping) else {} if goal is None else {"": goal}
    ).items():
        value = np.squeeze(np.array(given, float))
        if name and name not in example:
            raise unknown("goal field", name, example)
        fitting = [k for k in example if np.shape(example[k]) == value.shape and name in ("", k)]
        if len(fitting) != 1 or not np.isfinite(value).all():
            raise SkillkitError(
                f"{given} is not a goal of this skill. "
                f"Give finite NAME=X,Y,Z or NAME=NUMBER, as in {example}."
            )
        named[fitting[0]] = value if value.ndim else float(value)
    return Goal(named)
