"""Playing a batch of chains: each skill, and between them a set-down and a walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from skillkit.chaining.stage import Stage, Station, merged
from skillkit.dreams import Dream, Purpose, dream_goal
from skillkit.learn import judging
from skillkit.learn.course import environment_on
from skillkit.learn.library import Episode
from skillkit.learn.metrics import Playback
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.kinematics import site_frames, standing_sites
from skillkit.scene.bodies import Scene
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained

_SECONDS_BEFORE_GRASP = 0.8


@dataclass
class Attempt:
    """One episode of the chain."""

    number: int
    dreams: list[Dream]  # from each skill's usual start, which only lays out the scene
    origins: np.ndarray  # (skills, 3), where each skill's usual start is
    failure: str | None = None
    measures: list[dict[str, float]] = field(default_factory=list)

    @property
    def scene(self) -> Scene:
        return merged([dream.scene for dream in self.dreams], self.origins)


def laid_out(
    steps: Sequence[Trained], goals: Sequence[Mapping[str, Any]], seed: int, number: int, gap: float
) -> Attempt:
    """The goals stand `gap` apart, to the left, and each skill ends on one line before them."""
    dreams, origins = [], []
    for index, (step, given) in enumerate(zip(steps, goals, strict=True)):
        dream = dream_goal(step.skill, seed, Purpose.EVALUATION, number * len(steps) + index, given)
        end = dream.draws[-1].reference.poses[-1]
        across = next((value[1] for value in dream.goal.values() if np.ndim(value)), end[1])
        dreams.append(dream)
        origins.append([-end[0], index * gap - across, 0])
    return Attempt(number, dreams, np.array(origins) - origins[0])


class Performance:
    """Spare environments repeat the first attempts."""

    def __init__(self, stage: Stage, attempts: list[Attempt], envs: int, seed: int) -> None:
        self._stage, self._attempts, self._envs, self._seed = stage, attempts, envs, seed
        self._cast = [attempts[env % len(attempts)] for env in range(envs)]
        draws = []
        for attempt in self._cast:
            each = [
                judging.draws_of(self._seed_of(attempt, step), len(dream.scene.bodies) + 1)
                for step, dream in enumerate(attempt.dreams)
            ]
            loads = np.hstack([part[:2, :-1] for part in each] + [np.zeros((2, 1))])
            draws.append([*loads, np.hstack([each[0][2, 0], *(part[2, 1:] for part in each)])])
        stage.begin([attempt.scene for attempt in self._cast], np.array(draws))

    def run(self, steps: Sequence[Trained], walker: Trained) -> None:
        for step, trained in enumerate(steps):
            name = f"{step + 1} {trained.skill.name}"
            if step:
                goals = [{"place": np.zeros(3)}] * len(self._attempts)
                self._play(f"walk to {name}", walker, step, *self._dreamed(walker, step, goals))
            goals = [dict(attempt.dreams[step].goal) for attempt in self._attempts]
            episodes, origins = self._dreamed(trained, step, goals)
            self._play(name, trained, step, episodes, origins)
            held = [e for e in episodes if e and e.reference.closure[-1].any()]
            if held and step + 1 < len(steps):  # the next skill may need that hand
                back = [
                    each and replace(each, reference=_undone(each.reference)) for each in episodes
                ]
                self._play(f"set down after {name}", trained, step, back, origins, judged=False)

    def _dreamed(
        self, trained: Trained, step: int, goals: Sequence[Mapping[str, Any]]
    ) -> tuple[list[Episode | None], np.ndarray]:
        """From where each robot stands, in a frame whose origin is there."""
        robot, body = self._stage.world.robot, self._stage.world.robot.body
        columns = robot.pose_columns(body.joint_names)
        poses = self._stage.reading.qpos[: len(goals), columns].cpu().double().numpy()
        feet = [body.site_index(foot) for foot in body.feet]
        soles = site_frames(body, np.nan_to_num(poses, nan=1))[0][:, feet]
        origins = (soles - standing_sites(body)[feet]).mean(1) * [1, 1, 0]
        poses[:, :3] -= origins
        episodes: list[Episode | None] = []
        for attempt, goal, pose, origin in zip(self._attempts, goals, poses, origins, strict=True):
            if attempt.failure or not step:
                episodes.append(None if attempt.failure else attempt.dreams[0].episode)
                continue
            shift = attempt.origins[step] - origin
            given = {k: value + shift if np.ndim(value) else value for k, value in goal.items()}
            index = attempt.dreams[step].index
            dream = dream_goal(trained.skill, self._seed, Purpose.EVALUATION, index, given, pose)
            episodes.append(dream.episode)
        return episodes, origins * bool(step)

    def _play(
        self,
        name: str,
        trained: Trained,
        step: int,
        episodes: list[Episode | None],
        origins: np.ndarray,
        *,
        judged: bool = True,
    ) -> None:
        """A leg that is not `judged` by the skill's condition fails only by the common rules."""
        for attempt, episode in zip(self._attempts, episodes, strict=True):
            attempt.failure = attempt.failure or (None if episode else f"{name}: no_reference")
        if all(attempt.failure for attempt in self._attempts):
            return
        filled = [each or next(filter(None, episodes)) for each in episodes]
        course = SkillCourse(trained.skill)
        world = course.world(filled[0])
        station = Station(self._stage, world, step, np.resize(origins, (self._envs, 3)))
        environment = environment_on(
            station, world, course, filled, self._envs, schedule=trained.policy.schedule
        )
        trained.fit(environment)
        seeds = [self._seed_of(attempt, step) for attempt in self._attempts]
        history, diverged = judging.play(
            environment, trained.policy.actor, range(len(filled)), seeds, present=station.reading()
        )
        rules = course.rules if judged else lambda each: judging.skill_rules(each, each.lengths > 0)
        outcomes, playback = judging.verdicts(history, diverged, rules), Playback(history)
        for env, attempt in enumerate(self._attempts):
            if not attempt.failure:
                attempt.measures.append(playback.measures(env))
                if outcomes[env] != judging.SUCCESS:
                    attempt.failure = f"{name}: {outcomes[env]}"

    def _seed_of(self, attempt: Attempt, step: int) -> list[int]:
        return [self._seed, Purpose.EVALUATION, attempt.number, step, 6]


def _undone(reference: Reference) -> Reference:
    """The motion backwards, from its end to just before the grasp."""
    first = max(0, int((reference.events["grasp"] - _SECONDS_BEFORE_GRASP) * REFERENCE_FPS))
    values = {each.name: getattr(reference, each.name) for each in fields(reference)}
    values |= {k: v[first:][::-1].copy() for k, v in values.items() if isinstance(v, np.ndarray)}
    return Reference(**values)
