"""`evaluate`: a policy's success on goals that it has never seen."""

import csv
import io
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from skillkit import storage
from skillkit.config import Overrides, require_within
from skillkit.dreams import Dream, Purpose, dream_goals
from skillkit.learn import judging, likeness
from skillkit.learn.metrics import MOTION_MEASURES, Playback, wilson_interval
from skillkit.plugins import Origin
from skillkit.runs import require_unused
from skillkit.sim.interface import require_engine
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained
from skillkit.view.film import Film
from skillkit.view.render import write_contact_sheet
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
    require_playable(episodes, seed, sim)
    trained = Trained.load(run, settings, skill, extensions)
    if rollouts:
        require_unused(Path(rollouts))
    rows, summary = evaluate_trained(trained, episodes, seed, sim, report, rollouts=rollouts)
    if csv_file:
        described = [column for column in rows[0] if column not in MOTION_MEASURES]
        write_csv(Path(csv_file), rows, [*described, *MOTION_MEASURES])
    return summary


def require_playable(episodes: int, seed: int, sim: str) -> None:
    require_within("episodes", episodes, 1, MAX_EPISODES)
    require_within("seed", seed)
    require_engine(sim)


def labelled(report: Report | None, label: str) -> Report | None:
    """For one of several runs: each event says under `run` which it is from."""
    return report and (lambda event: report(event | {"run": label}))


def evaluate_trained(
    trained: Trained,
    episodes: int,
    seed: int,
    sim: str,
    report: Report | None,
    *,
    rollouts: Path | None = None,
    filmstrips: Path | None = None,
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A row for each episode, and their summary.

    The folder `filmstrips` gets OUTCOME.png, of the first episode played with each outcome.
    """
    began = time.time()
    arguments: dict[str, Any] = {"file": str(trained.file), "skill": trained.skill.arguments()}
    arguments |= {"sim": sim, "episodes": episodes, "seed": seed}
    arguments["rollouts"] = rollouts and str(rollouts)
    arguments["filmstrips"] = filmstrips and str(filmstrips)
    shares = run_workers(f"{__name__}:evaluate_in_worker", arguments, workers_for(episodes), report)
    rows = sorted((row for share in shares for row in share["rows"]), key=itemgetter("episode"))
    actions = likeness.actions_in(prompt for share in shares for prompt in share["prompts"])
    moments = [share["moments"] for share in shares if share["moments"]]
    comparable = moments and sum("jerk" in row for row in rows) >= likeness.FEWEST_EPISODES
    return rows, summarised(rows) | {
        "frechet": likeness.distance_to_people(np.sum(moments, 0), actions) if comparable else None,
        "frechet_actions": actions,
        "seconds": time.time() - began,
        "notes": trained.notes,
    }


def summarised(rows: list[dict[str, Any]]) -> dict[str, Any]:
    failures = Counter(row["outcome"] for row in rows)
    successes = failures.pop(judging.SUCCESS, 0)
    measured = {name: [row[name] for row in rows if name in row] for name in MOTION_MEASURES}
    return {
        "success_rate": successes / len(rows),
        "interval": list(wilson_interval(successes, len(rows))),
        "episodes": len(rows),
        "failures": dict(failures.most_common()),
        "failed_episodes": [row["episode"] for row in rows if row["outcome"] != judging.SUCCESS],
        **{name: float(np.mean(values)) if values else None for name, values in measured.items()},
    }


def evaluate_in_worker(
    worker: Worker,
    file: str,
    skill: dict[str, Any],
    sim: str,
    episodes: int,
    seed: int,
    rollouts: str | None,
    filmstrips: str | None,
) -> dict[str, Any]:
    trained = Trained.load(Path(file), skill["settings"], skill["origin"], skill["extensions"])
    rows, playable, prompts = {}, {}, set()
    for dream in dream_goals(trained.skill, seed, Purpose.EVALUATION, worker.share(episodes)):
        rows[dream.index] = {"episode": dream.index, "outcome": "no_reference", **_columns(dream)}
        prompts.add(dream.draws[-1].plan.prompt)
        if dream.episode:
            playable[dream.index] = dream.episode
        worker.report({"stage": "Dreaming", "advance": 1, "total": episodes})
    worker.report({"stage": "Playing", "advance": len(rows) - len(playable), "total": episodes})
    moments, films = np.zeros(()), dict[str, tuple[int, Film]]()
    for index, outcome, playback, env in play_episodes(trained, [*playable.items()], sim, seed):
        rows[index] |= {"outcome": outcome, **playback.measures(env)}
        if (more := playback.moments(env)) is not None:
            moments = moments + more
        if rollouts:
            storage.write_npz(Path(rollouts) / f"episode_{index:05}.npz", playback.arrays(env))
        if filmstrips and outcome not in films:
            scene, reference = playable[index].scene, playable[index].reference
            film = Film.of(trained.skill.robot, scene, reference, played=playback.poses(env))
            films[outcome] = index, film
        worker.report({"stage": "Playing", "advance": 1, "total": episodes})
    if filmstrips:
        _draw_earliest(worker, films, Path(filmstrips))
    return {"rows": list(rows.values()), "prompts": list(prompts), "moments": moments.tolist()}


def play_episodes(
    trained: Trained, numbered: list[tuple[int, Any]], sim: str, seed: int
) -> Iterator[tuple[int, str, Playback, int]]:
    """For each numbered episode: its number, its outcome, and where its playback is."""
    if not numbered:
        return
    distinct = {id(each.reference): each for _, each in numbered}  # tracked motions recur
    clips = {key: clip for clip, key in enumerate(distinct)}
    environment = trained.environment(list(distinct.values()), sim)
    rollout, rules = environment.rollout, SkillCourse(trained.skill).rules
    for first in range(0, len(numbered), rollout.envs):
        numbers, batch = zip(*numbered[first : first + rollout.envs], strict=True)
        history, diverged = judging.play(
            environment,
            trained.policy.actor,
            [clips[id(episode.reference)] for episode in batch],
            [(seed, Purpose.EVALUATION, number, 0, 4) for number in numbers],
            trained.skill.config.stress,
        )
        outcomes, playback = judging.verdicts(history, diverged, rules), Playback(history)
        for env, number in enumerate(numbers):
            yield number, outcomes[env], playback, env
    rollout.simulator.close()


def _draw_earliest(worker: Worker, films: dict[str, tuple[int, Film]], folder: Path) -> None:
    firsts = worker.gather({outcome: index for outcome, (index, _) in films.items()})
    for outcome, (index, film) in films.items():
        if all(index <= first.get(outcome, index) for first in firsts):
            write_contact_sheet([film], folder / f"{outcome}.png", size=(360, 480))


def _columns(dream: Dream) -> dict[str, Any]:
    columns: dict[str, Any] = {"draws": len(dream.draws)}
    for name, value in dream.goal.plain().items():
        axes = [f"goal_{name}_{axis}" for axis in "xyz"] if np.ndim(value) else [f"goal_{name}"]
        columns |= zip(axes, np.ravel(value).tolist(), strict=True)
    return columns


def write_csv(path: Path, rows: list[dict[str, Any]], columns: Sequence[str]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows(rows)
    storage.write_bytes(path, text.getvalue().encode())
