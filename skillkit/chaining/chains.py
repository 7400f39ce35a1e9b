"""`chain`: how often several trained skills succeed in a row, and which step fails."""

import time
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.chaining import walk
from skillkit.chaining.legs import Performance, laid_out
from skillkit.chaining.stage import Stage
from skillkit.config import require_within
from skillkit.errors import SkillkitError
from skillkit.evaluation import MAX_EPISODES, summarised
from skillkit.learn import judging
from skillkit.learn.course import PLAYING_ENVS
from skillkit.learn.metrics import MOTION_MEASURES
from skillkit.learn.policy import Policy
from skillkit.playing import GivenGoal, named_goal
from skillkit.plugin_sources import Plugin
from skillkit.plugins import LoadedSkill, Origin
from skillkit.sim.interface import make_simulator, require_engine
from skillkit.sim.world import World
from skillkit.trained import Trained
from skillkit.view.film import Film
from skillkit.view.render import require_video_path, write_video
from skillkit.workers import Report, Worker, run_workers, workers_for

MAX_SKILLS = 12


def chain(
    skills: Sequence[Origin],
    *,
    goals: Sequence[GivenGoal | None] | None = None,
    episodes: int = 50,
    seed: int = 0,
    sim: str = "genesis",
    spacing: float = 1.0,
    video: Path | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Play runs or shipped skills in order, their goals `spacing` metres apart from right to left.

    `goals` may fix each skill's goal, in that skill's own frame. `video` gets the first episode.
    """
    began, skills = time.time(), [skills] if isinstance(skills, str | Path) else skills
    require_within("The number of skills", len(skills), 1, MAX_SKILLS)
    require_within("episodes", episodes, 1, MAX_EPISODES)
    require_within("spacing", spacing, 0.6, 2.0)
    require_within("seed", seed)
    require_engine(sim)
    if video:
        require_video_path(Path(video))
    if goals is not None and len(goals) != len(skills):
        raise SkillkitError(f"Give {len(skills)} goals, one for each skill. None draws one.")
    steps = [Trained.load(skill) for skill in skills]
    for name, step in zip(skills, steps, strict=True):
        if step.skill.motions or step.skill.config.robot != _walker().skill.config.robot:
            raise SkillkitError(f"{name} is not a skill of the G1, so it cannot be chained.")
    given = zip(steps, goals or [None] * len(steps), strict=True)
    arguments: dict[str, Any] = {"episodes": episodes, "seed": seed, "sim": sim, "gap": spacing}
    arguments["steps"] = [[str(step.file), step.skill.plugin.origin] for step in steps]
    arguments["goals"] = [named_goal(goal, step.skill.config).plain() for step, goal in given]
    arguments["video"] = video and str(video)
    shares = run_workers(f"{__name__}:chain_in_worker", arguments, workers_for(episodes), report)
    rows = sorted((row for share in shares for row in share), key=itemgetter("episode"))
    failed = (row["outcome"].partition(":")[0] for row in rows if row["outcome"] != judging.SUCCESS)
    return summarised(rows) | {
        "failed_steps": dict(Counter(failed).most_common()),
        "seconds": time.time() - began,
        "notes": [note for step in steps for note in step.notes],
    }


def _walker() -> Trained:
    skill = LoadedSkill(Plugin("walk", "walk", walk))
    return Trained(skill.shipped_policy, Policy.load(skill.shipped_policy), skill)


def chain_in_worker(
    worker: Worker,
    steps: list[list[str]],
    goals: list[dict[str, Any]],
    episodes: int,
    seed: int,
    sim: str,
    gap: float,
    video: str | None,
) -> list[dict[str, Any]]:
    trained = [Trained.load(Path(file), skill=origin) for file, origin in steps]
    given = [{k: np.array(v) if np.ndim(v) else v for k, v in goal.items()} for goal in goals]
    numbers, robot, stage, rows = worker.share(episodes), trained[0].skill.robot, None, []
    envs = min(PLAYING_ENVS, len(numbers))
    for first in range(0, len(numbers), envs):
        worker.report({"stage": "Chaining", "advance": 0, "total": episodes})
        attempts = [laid_out(trained, given, seed, n, gap) for n in numbers[first : first + envs]]
        if stage is None:
            hands = {h for dream in attempts[0].dreams for h in dream.draws[0].reference.hand_poses}
            world = World(robot.with_hands(hands), attempts[0].scene)
            stage = Stage(world, make_simulator(sim, world, envs))
        Performance(stage, attempts, envs, seed).run(trained, _walker())
        if video and attempts[0].number == 0:
            scene = attempts[0].scene
            poses, bodies = stage.first_episode(scene)
            write_video(
                Film.posed(robot, scene, world.robot.joint_names, poses, bodies), Path(video)
            )
        for attempt in attempts:
            legs = {
                name: [m[name] for m in attempt.measures if name in m] for name in MOTION_MEASURES
            }
            means = {name: float(np.mean(values)) for name, values in legs.items() if values}
            rows.append({"episode": attempt.number, "outcome": attempt.failure or judging.SUCCESS})
            rows[-1] |= means
        worker.report({"stage": "Chaining", "advance": len(attempts), "total": episodes})
    if stage:
        stage.simulator.close()
    return rows
