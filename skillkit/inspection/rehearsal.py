"""Playing a reference with the general tracker, untrained on it, to see where it is lost."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, fields, replace

import numpy as np

from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG, TrackerCourse
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.model import Robot
from skillkit.sim.world import World
from skillkit.state import History

_EPISODES, _LONGEST_SECONDS = 8, 60


@dataclass(frozen=True)
class Rehearsal:
    outcomes: Counter[str]
    lost_at: int | None  # the median frame at which the failed episodes broke a rule
    error: np.ndarray  # (frames,), the sites' mean distance from the reference; median episode

    @property
    def success_rate(self) -> float:
        return self.outcomes[judging.SUCCESS] / self.outcomes.total()


class _WholeBodyCourse(TrackerCourse):
    def world(self, episode: Episode) -> World:
        return replace(super().world(episode), lean=False)


def has_tracker(robot: Robot) -> bool:
    return robot.name == TRACKER_CONFIG.robot


def rehearse(reference: Reference) -> Rehearsal:
    """The episodes differ in the floor's friction."""
    course = _WholeBodyCourse(TRACKER_CONFIG, [])
    environment = build_environment(course, [Episode(_beginning(reference))], "mujoco", _EPISODES)
    seeds = [[episode] for episode in range(_EPISODES)]
    history, diverged = judging.play(
        environment, Policy.load(TRACKER).actor, [0] * _EPISODES, seeds
    )
    outcomes = Counter(judging.verdicts(history, diverged, course.rules))
    failed = _EPISODES - outcomes[judging.SUCCESS]

    def failed_by(frame: int) -> int:
        so_far = History(history.states[: frame + 1], history.lengths)
        verdicts = judging.verdicts(so_far, diverged & False, course.rules)
        return _EPISODES - verdicts.count(judging.SUCCESS)

    frames = range(len(history.states) - 1)
    apart = history.series(lambda state: (state.site_pos - state.reference.site_pos).norm(dim=-1))
    return Rehearsal(
        outcomes,
        lost_at=bisect_left(frames, failed / 2, key=failed_by) if failed else None,
        error=apart.mean(-1).median(1).values.numpy(),
    )


def _beginning(reference: Reference) -> Reference:
    values = {field.name: getattr(reference, field.name) for field in fields(reference)}
    frames = slice(_LONGEST_SECONDS * REFERENCE_FPS + 1)
    values |= {name: each[frames] for name, each in values.items() if isinstance(each, np.ndarray)}
    return Reference(**values)
