"""Playing a reference with the general tracker, untrained on it, to see where it is lost."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, fields, replace

import numpy as np
import torch

from skillkit.config import Training
from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG, TrackerCourse
from skillkit.motion.footsteps import runs
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.model import Robot
from skillkit.sim.world import World
from skillkit.state import History

_EPISODES, _LONGEST_SECONDS = 8, 60
_STRIDE, _ATTEMPT = 2, 75  # frames between the starts of attempts, and in each
_STARTS_IN_A_ROW, _LUCKY = 18, 1  # a stretch is impassable if no more than the lucky survive
_ATTEMPTS_AT_ONCE = 120


@dataclass(frozen=True)
class Rehearsal:
    outcomes: Counter[str]
    lost_at: int | None  # the median frame at which the failed episodes broke a rule
    error: np.ndarray  # (frames,), the sites' mean distance from the reference; median episode
    impassable: list[tuple[int, int]]  # frames in which every start before them is lost

    @property
    def success_rate(self) -> float:
        return self.outcomes[judging.SUCCESS] / self.outcomes.total()

    @property
    def promising(self) -> bool:
        """Whether it succeeds, or loses only its footing and not from every start."""
        spared = sum(self.outcomes[name] for name in (judging.SUCCESS, "fell", "drifted"))
        return not self.impassable and 2 * spared >= self.outcomes.total()


class _WholeBodyCourse(TrackerCourse):
    def world(self, episode: Episode) -> World:
        return replace(super().world(episode), lean=False)


def has_tracker(robot: Robot) -> bool:
    return robot.name == TRACKER_CONFIG.robot


def rehearse(reference: Reference) -> Rehearsal:
    """The episodes differ in the floor's friction."""
    course, actor = _WholeBodyCourse(TRACKER_CONFIG, []), Policy.load(TRACKER).actor
    episodes = [Episode(_beginning(reference))]
    environment = build_environment(course, episodes, "mujoco", _EPISODES)
    seeds = [[episode] for episode in range(_EPISODES)]
    history, diverged = judging.play(environment, actor, [0] * _EPISODES, seeds)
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
        impassable=_impassable(course, episodes, actor) if failed > _EPISODES / 2 else [],
    )


@torch.no_grad()
def _impassable(
    course: TrackerCourse, episodes: list[Episode], actor: judging.Actor
) -> list[tuple[int, int]]:
    """Start all along the motion and explore, as training does. It learns from what survives."""
    starts = torch.arange(0, max(len(episodes[0].reference) - REFERENCE_FPS // 2, 1), _STRIDE)
    environment = build_environment(course, episodes, "mujoco", min(len(starts), _ATTEMPTS_AT_ONCE))
    rollout, exploration, lost_at = environment.rollout, Training().exploration, []
    rollout.generator.manual_seed(0)
    for batch in starts.split(rollout.envs):
        envs = torch.arange(len(batch))
        rollout.start(envs, envs * 0, batch)
        ended = torch.zeros_like(rollout.step_index)
        for _ in range(_ATTEMPT):
            actions = actor(environment.observe().actor)
            rollout.advance(torch.normal(actions, exploration, generator=rollout.generator))
            strayed = torch.stack([*environment.leash.endings(rollout.state).values()]).any(0)
            ended += rollout.step_index * (strayed & ~rollout.finished & (ended == 0))
        lost_at += ended[envs].tolist()
    return _hopeless_spans(np.array(lost_at))


def _hopeless_spans(lost_at: np.ndarray) -> list[tuple[int, int]]:
    """`lost_at` has the frame at which each attempt was lost, or 0."""
    row = np.ones(min(_STARTS_IN_A_ROW, len(lost_at)))
    hopeless = np.convolve(lost_at == 0, row, "valid") <= _LUCKY * (len(row) == _STARTS_IN_A_ROW)
    stretches = (lost_at[first:stop] for first, stop in runs(np.convolve(hopeless, row) > 0))
    return [(int(frames[frames > 0].min()), int(frames.max())) for frames in stretches]


def _beginning(reference: Reference) -> Reference:
    values = {field.name: getattr(reference, field.name) for field in fields(reference)}
    frames = slice(_LONGEST_SECONDS * REFERENCE_FPS + 1)
    values |= {name: each[frames] for name, each in values.items() if isinstance(each, np.ndarray)}
    return Reference(**values)
