"""`report`: evaluate runs, and write one page and its figures."""

import os
import tempfile
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from skillkit import storage
from skillkit.config import Overrides, require_within
from skillkit.errors import SkillkitError
from skillkit.evaluation import evaluate_trained, labelled, require_playable
from skillkit.plugins import Origin
from skillkit.reports.figures import charts
from skillkit.reports.findings import Findings, read_log
from skillkit.reports.page import OPENING, render_page
from skillkit.runs import require_unused
from skillkit.sim.opengl import require_opengl
from skillkit.trained import Trained
from skillkit.workers import Report

MAX_RUNS = 100
_INDEX = "index.json"


def report(
    runs: Origin | Sequence[Origin],
    out: Origin = "report.html",
    *,
    episodes: int = 200,
    seed: int = 0,
    sim: str = "genesis",
    settings: Overrides | None = None,
    skill: Origin | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
) -> dict[str, Any]:
    """Evaluate each run, and write them side by side on the page `out`.

    Its charts and filmstrips also go, as PDF and PNG, to the folder NAME_figures beside it.
    """
    runs = [runs] if isinstance(runs, str | Path) else list(dict.fromkeys(runs))
    require_within("The number of runs", len(runs), 1, MAX_RUNS)
    require_playable(episodes, seed, sim)
    require_opengl()
    page = Path(out).expanduser()
    folder = _figures_folder(page)
    loaded = [Trained.load(run, settings, skill, extensions) for run in runs]
    logs = [read_log(trained.file.with_name("log.jsonl")) for trained in loaded]
    found = []
    for name, trained, log in zip(_names(runs), loaded, logs, strict=True):
        with tempfile.TemporaryDirectory() as drawn:
            rows, summary = evaluate_trained(
                trained, episodes, seed, sim, labelled(report, name), filmstrips=Path(drawn)
            )
            filmstrips = {path.stem: path.read_bytes() for path in Path(drawn).iterdir()}
        found.append(Findings(name, trained, log, rows, summary, filmstrips))
    files = charts(found)
    conditions = {"episodes": episodes, "seed": seed, "sim": sim, "settings": settings or {}}
    storage.write_bytes(page, render_page(found, files, conditions))
    for number, run in enumerate(found, 1):
        files |= {f"run{number}_{outcome}.png": png for outcome, png in run.filmstrips.items()}
    summaries = [{"name": run.name, **run.summary} for run in found]
    _replace_figures(folder, files, summaries)
    return {
        "page": str(page),
        "figures": [str(folder / name) for name in files],
        "runs": summaries,
        "notes": [note for run in found for note in run.summary["notes"]],
    }


def _figures_folder(page: Path) -> Path:
    """The page's folder of figures, once it is sure that only an earlier report is in the way."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise SkillkitError(f"{page} must end in .html.")
    folder = page.with_name(f"{page.stem}_figures")
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=page.parent).close()
        if page.exists() and not page.read_bytes().replace(b"\r", b"").startswith(OPENING):
            raise SkillkitError(f"{page} exists and is not a report. Choose another --out.")
        if not _earlier_figures(folder):
            require_unused(folder)
    except OSError as error:
        raise SkillkitError(f"Cannot write {page}: {error.strerror}.") from error
    return folder


def _earlier_figures(folder: Path) -> list[str]:
    index = folder / _INDEX
    return storage.read_json(index, "report")["files"] if index.exists() else []


def _replace_figures(folder: Path, files: dict[str, bytes], runs: list[dict[str, Any]]) -> None:
    """An earlier report's figures go, so that none is mistaken for this one's. Others stay."""
    earlier = _earlier_figures(folder)
    storage.write_json(folder / _INDEX, "report", {"files": list(files), "runs": runs})
    for name, content in files.items():
        storage.write_bytes(folder / name, content)
    for path in folder.iterdir():
        if path.name in earlier and path.name not in files:
            path.unlink()


def _names(runs: Sequence[Origin]) -> list[str]:
    """Each run's last name, or where two share one, their paths from where they differ."""
    names = [Path(os.path.abspath(run)).name for run in runs]
    if len(set(names)) < len(names):
        levels = zip(*(Path(run).parent.parts for run in runs), strict=False)
        shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
        names = [str(Path(*Path(run).parts[shared:])) for run in runs]
    return ["".join(each if each.isprintable() else "?" for each in name) for name in names]
