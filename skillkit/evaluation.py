"""`evaluate`: a policy's success on goals that it has never seen."""

import csv
import io
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skillkit import storage
from skillkit.config import Overrides, require_within
from skillkit.dreams import Dream, Purpose, dream_goals
from skillkit.learn import judging
from skillkit.learn.metrics import MOTION_MEASURES, Playback, wilson_interval
from skillkit.plugins import Origin
from skillkit.runs import require_unused
from skillkit.sim.interface import require_engine
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained
from skillkit.workers import Report, Worker, run_workers, workers_for

MAX_EPISODES = 100_000


def evaluate(
    run: Origin,
    *,
    episodes: int = 200,
    seed: int = 0,
    sim: str = "genesis",
    settings: Overrides | None = None,
    skill: Origin | None = None,
    extensions: Sequence[Origin] = (),
    csv_file: Path | None = None,
    rollouts: Path | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Play `episodes` fresh goals. `csv_file` gets a row for each, and `rollouts` an NPZ."""
    began = time.time()
    require_within("episodes", episodes, 1, MAX_EPISODES)
    require_within("seed", seed)
    require_engine(sim)
    trained = Trained.load(run, settings, skill, extensions)
    if rollouts:
        require_unused(Path(rollouts))
    arguments: dict[str, Any] = {
        "file": str(trained.file),
        "skill": trained.skill.arguments(),
        "sim": sim,
    }
    arguments |= {"episodes": episodes, "seed": seed, "rollouts": rollouts and str(rollouts)}
    shares = run_workers(f"{__name__}:evaluate_in_worker", arguments, workers_for(episodes), report)
    rows = sorted((row for share in shares for row in share), key=lambda row: row["episode"])
    if csv_file:
        _write_csv(Path(csv_file), rows)
    failures = Counter(row["outcome"] for row in rows)
    successes, played = failures.pop(judging.SUCCESS, 0), [row for row in rows if "jerk" in row]
    return {
        "success_rate": successes / episodes,
        "interval": list(wilson_interval(successes, episodes)),
        "episodes": episodes,
        "failures": dict(failures.most_common()),
        "failed_episodes": [row["episode"] for row in rows if row["outcome"] != judging.SUCCESS],
        **{
            m: float(np.mean([row[m] for row in played])) if played else None
            for m in MOTION_MEASURES
        },
        "seconds": time.time() - began,
        "notes": trained.notes,
    }


def evaluate_in_worker(
    worker: Worker,
    file: str,
    skill: dict[str, Any],
    sim: str,
    episodes: int,
    seed: int,
    rollouts: str | None,
) -> list[dict[str, Any]]:
    trained = Trained.load(Path(file), skill["settings"], skill["origin"], skill["extensions"])
    rows, playable = {}, []
    for dream in dream_goals(trained.skill, seed, Purpose.EVALUATION, worker.share(episodes)):
        rows[dream.index] = {"episode": dream.index, "outcome": "no_reference", **_columns(dream)}
        playable += [(dream.index, dream.episode)] if dream.episode else []
        worker.report({"stage": "Dreaming", "advance": 1, "total": episodes})
    worker.report({"stage": "Playing", "advance": len(rows) - len(playable), "total": episodes})
    for index, outcome, playback, env in play_episodes(trained, playable, sim, seed):
        rows[index] |= {"outcome": outcome, **playback.measures(env)}
        if rollouts:
            storage.write_npz(Path(rollouts) / f"episode_{index:05}.npz", playback.arrays(env))
        worker.report({"stage": "Playing", "advance": 1, "total": episodes})
    return list(rows.values())


def play_episodes(
    trained: Trained, numbered: list[tuple[int, Any]], sim: str, seed: int
) -> Iterator[tuple[int, str, Playback, int]]:
    """For each numbered episode: its number, its outcome, and where its playback is."""
    if not numbered:
        return
    environment = trained.environment([episode for _, episode in numbered], sim)
    rollout, rules = environment.rollout, SkillCourse(trained.skill).rules
    for first in range(0, len(numbered), rollout.envs):
        numbers = [number for number, _ in numbered[first : first + rollout.envs]]
        history, diverged = judging.play(
            environment,
            trained.policy.actor,
            range(first, first + len(numbers)),
            [(seed, Purpose.EVALUATION, number, 0, 4) for number in numbers],
            trained.skill.config.stress,
        )
        outcomes, playback = judging.verdicts(history, diverged, rules), Playback(history)
        for env, number in enumerate(numbers):
            yield number, outcomes[env], playback, env
    rollout.simulator.close()


def _columns(dream: Dream) -> dict[str, Any]:
    columns: dict[str, Any] = {"draws": len(dream.draws)}
    for name, value in dream.goal.plain().items():
        axes = [f"goal_{name}_{axis}" for axis in "xyz"] if np.ndim(value) else [f"goal_{name}"]
        columns |= zip(axes, np.ravel(value).tolist(), strict=True)
    return columns


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*rows[0], *MOTION_MEASURES])))
    writer.writeheader()
    writer.writerows(rows)
    storage.write_bytes(path, text.getvalue().encode())
