"""From a goal to a reference, by asking a skill's hooks and drawing until a motion is fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.goals import Goal
from skillkit.learn.library import Episode
from skillkit.motion.generate import edited_plan, generate
from skillkit.motion.plan import Plan
from skillkit.motion.priors import Prior, load_prior
from skillkit.motion.reference import Reference
from skillkit.plugins import LoadedSkill
from skillkit.scene.bodies import Scene

_HOPELESS_DRAWS = 32


class Purpose(IntEnum):
    """Each has its own stream of goals, so no seed makes evaluation meet a training goal."""

    TRAIN = 1
    VALIDATION = 2
    EVALUATION = 3


@dataclass(frozen=True)
class Draw:
    plan: Plan
    reference: Reference
    reasons: list[str]


@dataclass(frozen=True)
class Dream:
    index: int
    goal: Goal
    scene: Scene
    draws: list[Draw]

    @property
    def episode(self) -> Episode | None:
        last = self.draws[-1]
        return None if last.reasons else Episode(last.reference, self.scene, self.goal)


def dream_goal(
    skill: LoadedSkill,
    seed: int,
    purpose: Purpose,
    index: int,
    given: Mapping[str, Any] | None = None,
    start: np.ndarray | None = None,
) -> Dream:
    """The `index`th goal of a stream, with any `given` fields replaced, and its motions."""
    if skill.motions:
        prompt, reference = skill.motions[index % len(skill.motions)]
        plan = Plan(skill.robot.body, Scene(), prompt, 1)
        return Dream(index, Goal({}), plan.scene, [Draw(plan, reference, [])])
    config, stream = skill.config, [seed, int(purpose), index]
    goal = Goal({**Goal.sample(config, np.random.default_rng([*stream, 0, 1])), **(given or {})})
    scene = skill.hook.synthesize_scene(config=config, goal=goal)
    asked, draws = {"config": config, "goal": goal, "scene": scene}, []
    if config.train.deployable and purpose != Purpose.EVALUATION:
        # With one noise, motions vary smoothly with the goal.
        stream = [seed, int(Purpose.TRAIN), 0]
    for draw in range(config.draws):
        plan, edited = _plans(skill, asked, np.random.default_rng([*stream, draw, 2]))
        reference = generate(plan, edited, prior_of(skill), [*stream, draw, 3], start)
        reasons = skill.hook.filter_trajectory(**asked, reference=reference, robot=plan.robot)
        draws.append(Draw(edited, reference, [reason for reason in reasons if reason]))
        if not draws[-1].reasons:
            break
    return Dream(index, goal, scene, draws)


def prior_of(skill: LoadedSkill) -> Prior:
    if files := skill.config.motions:
        from skillkit.recordings import recordings  # few skills need the readers

        return recordings(Path(files).expanduser(), skill.robot)
    return load_prior(skill.config.prior)


def _plans(
    skill: LoadedSkill, asked: dict[str, Any], rng: np.random.Generator
) -> tuple[Plan, Plan]:
    guidance = skill.hook.build_guidance(**asked, rng=rng)
    edits = skill.hook.optimize_base_trajectory(**asked)
    hook = "build_guidance"
    try:
        plan = guidance.plan(skill.robot, asked["scene"])
        hook = "optimize_base_trajectory"
        return plan, edited_plan(plan, edits)
    except (SkillkitError, ValueError, TypeError) as error:
        raise skill.blame(hook, error) from error


def dream_goals(
    skill: LoadedSkill, seed: int, purpose: Purpose, indices: Iterable[int]
) -> Iterator[Dream]:
    """Gives up early if the first few dozen motions are all rejected."""
    fruitless: list[Draw] | None = []
    for index in indices:
        dream = dream_goal(skill, seed, purpose, index)
        fruitless = None if dream.episode or fruitless is None else fruitless + dream.draws
        if fruitless and len(fruitless) >= _HOPELESS_DRAWS:
            raise all_rejected(fruitless)
        yield dream


def all_rejected(draws: list[Draw]) -> SkillkitError:
    counts = Counter(reason for draw in draws for reason in draw.reasons)
    tally = ", ".join(f"{reason} {count} times" for reason, count in counts.most_common())
    miss = min(draw.reference.goal_error for draw in draws)
    advice = "Change the guidance or that filter's setting; `skillkit dream` shows the motions."
    if counts["goal_error"] == len(draws):
        advice = (
            f"The goal region is out of reach: the nearest motion misses it by {miss:.2f} m. "
            "Move the region, or have the robot stand nearer."
        )
    return SkillkitError(f"All {len(draws)} references were rejected: {tally}. {advice}")
