"""`dream`: generate, refine and filter references, and say how that went."""

import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.config import Overrides, require_within
from skillkit.dreams import Dream, Purpose, all_rejected, dream_goal, dream_goals
from skillkit.motion.filters import measure
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import require_unused
from skillkit.sim.opengl import require_opengl
from skillkit.view.film import Film
from skillkit.view.render import write_contact_sheet
from skillkit.workers import Report, Worker, run_workers, workers_for

MAX_GOALS = 100_000
_ROWS_KEPT, _ROWS_REJECTED = 4, 2


def dream(
    skill: Origin,
    n: int = 16,
    *,
    seed: int = 0,
    out: Path | None = None,
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
) -> dict[str, Any]:
    """Dream the first `n` goals that `train` would. `out` gets them and a contact sheet."""
    began, loaded = time.time(), LoadedSkill(skill, settings, extensions)
    require_within("n", n, 1, MAX_GOALS)
    require_within("seed", seed)
    if out:
        require_unused(Path(out))
        require_opengl()
    arguments = {"skill": loaded.arguments(), "n": n, "seed": seed, "out": out and str(out)}
    shares = run_workers(f"{__name__}:dream_in_worker", arguments, workers_for(n), report)
    rows = sorted((row for share in shares for row in share), key=lambda row: row["index"])
    fit = [row for row in rows if not row["reasons"][-1]]

    def again(chosen: list[dict[str, Any]]) -> list[Dream]:  # from the cache
        return [dream_goal(loaded, seed, Purpose.TRAIN, row["index"]) for row in chosen]

    if out:
        rejected = [row for row in rows if row["reasons"][0]][:_ROWS_REJECTED]
        films = [films_of(loaded, each)[-1] for each in again(fit[:_ROWS_KEPT])]
        films += [films_of(loaded, each)[0] for each in again(rejected)]
        write_contact_sheet(films, Path(out) / "contact_sheet.png")
    if not fit:
        raise all_rejected([draw for each in again(rows) for draw in each.draws])
    return {
        "generated": n,
        "kept": sum(not row["reasons"][0] for row in rows),
        "rejected": dict(Counter(row["reasons"][0][0] for row in rows if row["reasons"][0])),
        "goals_with_reference": len(fit),
        "goal_error_m": max(row["goal_error"] for row in fit),
        "foot_slide_mps": float(np.mean([row["foot_slide"] for row in fit])),
        "seconds": time.time() - began,
        "out": out and str(out),
    }


def dream_in_worker(
    worker: Worker, skill: dict[str, Any], n: int, seed: int, out: str | None
) -> list[dict[str, Any]]:
    loaded, rows = LoadedSkill(**skill), []
    for each in dream_goals(loaded, seed, Purpose.TRAIN, worker.share(n)):
        reference = each.draws[-1].reference
        reasons = [draw.reasons for draw in each.draws]
        rows.append({"index": each.index, "reasons": reasons, **measure(reference, loaded.robot)})
        if out and each.episode:
            reference.save(
                Path(out) / f"reference_{each.index:05}.safetensors", goal=each.goal.plain()
            )
        worker.report({"stage": "Dreaming", "advance": 1, "total": n})
    return rows


def films_of(skill: LoadedSkill, each: Dream) -> list[Film]:
    """One for each motion that was drawn."""
    films = []
    for draw in each.draws:
        verdict = f"rejected: {', '.join(draw.reasons)}" if draw.reasons else "kept"
        caption = f"goal {each.index} ({each.goal}), {verdict}"
        films.append(Film.of(skill.robot, each.scene, draw.reference, caption))
    return films
