"""`sweep`: train and evaluate every combination of skills, settings and seeds."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import getitem
from pathlib import Path
from typing import Any, get_type_hints

import filelock
from pydantic import TypeAdapter, ValidationError

from skillkit import storage
from skillkit.caches import fingerprint
from skillkit.config import Overrides, Training, override, require_within
from skillkit.errors import SkillkitError
from skillkit.evaluation import evaluate, labelled, require_playable, write_csv
from skillkit.learn.checkpoint import Checkpoint, Progress
from skillkit.learn.metrics import MOTION_MEASURES
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import Run, require_unused
from skillkit.training.commands import train
from skillkit.workers import Report

MAX_RUNS = 1000
_OPTIONS_OF_TRAIN: dict[str, TypeAdapter[Any]] = {
    "method": TypeAdapter(get_type_hints(Training)["method"]),
    "from_scratch": TypeAdapter(bool),
}
_RESULT = "result.json"


@dataclass(frozen=True)
class _Trial:
    skill: LoadedSkill
    varied: dict[str, Any]
    seed: int

    @property
    def name(self) -> str:
        """Readable, and with a digest wherever a folder's name cannot hold the values exactly."""
        pairs = [f"{key}={_text(value).lower()}" for key, value in sorted(self.varied.items())]
        exact = "-".join([self.skill.name, *pairs])
        name = re.sub(r"[^\w.=-]+", "_", exact, flags=re.ASCII)[:100]
        cased = any(isinstance(v, str) and v != v.lower() for v in self.varied.values())
        digest = f"-{fingerprint(self.skill.name, sorted(self.varied.items()))[:8]}"
        return f"{name}{digest * (cased or name != exact)}-seed{self.seed}"


def sweep(
    skills: Origin | Sequence[Origin],
    out: Origin,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    seeds: Sequence[int] = (0,),
    samples: int | None = None,
    minutes: float | None = None,
    episodes: int = 200,
    eval_seed: int = 0,
    sim: str = "genesis",
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
) -> dict[str, Any]:
    """Train and evaluate each skill with each combination of `vary`, on each seed.

    `vary` maps settings, or `train`'s `method` and `from_scratch`, to their values. Each run gets
    `samples` and `minutes`, or 60 minutes if neither is given. A second call goes on where the
    first stopped. `out`/results.csv has a row for every finished run in the folder.
    """
    require_playable(episodes, eval_seed, sim)
    require_within("minutes", minutes, 0.001, 10**6)
    require_within("samples", samples, 1, 10**12)
    skills = [skills] if isinstance(skills, str | Path) else skills
    trials = _trials(skills, vary or {}, seeds, settings, extensions)
    shared: dict[str, Any] = {"samples": samples, "minutes": minutes or (None if samples else 60)}
    shared |= {"sim": sim, "settings": settings or {}}
    shared["extensions"] = trials[0].skill.arguments()["extensions"]
    folder, failures = Path(out).expanduser(), []
    with _claimed(folder, shared):
        for number, trial in enumerate(trials, 1):
            run, label = Run(folder / trial.name), f"{trial.name} ({number} of {len(trials)})"
            try:
                result = _trained(trial, run, shared, labelled(report, f"Training {label}"))
                asked: dict[str, Any] = {"episodes": episodes, "seed": eval_seed}
                if result.get("asked") != asked:
                    result["evaluation"] = evaluate(
                        run.folder.absolute(),
                        **asked,
                        sim=sim,
                        report=labelled(report, f"Evaluating {label}"),
                    )
                    storage.write_json(run.folder / _RESULT, "result", result | {"asked": asked})
                    _write_table(folder)
            except SkillkitError as error:  # one bad combination must not cost a night's others
                failures.append(f"{trial.name}: {error}")
        rows = _write_table(folder)
    if failures:
        raise SkillkitError(
            f"{len(failures)} of {len(trials)} runs failed, and the same command tries them "
            f"again. The others are in {folder / 'results.csv'}.\n" + "\n".join(failures)
        )
    return {"csv": str(folder / "results.csv"), "rows": rows}


def _trials(
    skills: Sequence[Origin],
    vary: Mapping[str, Sequence[Any]],
    seeds: Sequence[int],
    settings: Overrides | None,
    extensions: Sequence[Origin],
) -> list[_Trial]:
    """All of one seed come before the next, so that an unfinished sweep already compares."""
    for key, values in {"skills": skills, "seeds": seeds, **vary}.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise SkillkitError(f"{key} needs a list of one or more values, not {values!r}.")
    count = math.prod(map(len, (skills, seeds, *vary.values())))
    require_within("The number of runs", count, 1, MAX_RUNS)
    loaded = [LoadedSkill(skill, settings, extensions) for skill in skills]
    if len({skill.plugin.origin for skill in loaded}) > len({skill.name for skill in loaded}):
        raise SkillkitError("Two of the skills have one name. Sweep them in separate folders.")
    trials = []
    for seed, skill, *values in product(seeds, loaded, *vary.values()):
        require_within("seed", seed)
        trials.append(
            _Trial(skill, _checked(skill, dict(zip(vary, values, strict=True))), int(seed))
        )
    return list({trial.name: trial for trial in trials}.values())


def _checked(skill: LoadedSkill, varied: dict[str, Any]) -> dict[str, Any]:
    """The values as validated, so that `1` and `1.0` name one run."""
    changes = {key: value for key, value in varied.items() if key not in _OPTIONS_OF_TRAIN}
    config = override(skill.config, changes).model_dump(mode="json")
    for key in varied.keys() - changes.keys():
        try:
            config[key] = _OPTIONS_OF_TRAIN[key].validate_python(varied[key])
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise SkillkitError(f"{key} cannot be {varied[key]!r}: {cause}.") from error
    return {key: reduce(getitem, key.split("."), config) for key in varied}


@contextmanager
def _claimed(folder: Path, shared: dict[str, Any]) -> Iterator[None]:
    """Hold the folder, whose runs must all have had the same budget and fixed settings."""
    plan, lock = folder / "sweep.json", filelock.FileLock(folder / ".lock", timeout=0)
    shared = json.loads(json.dumps(shared, default=repr))
    try:
        if not plan.exists():
            require_unused(folder)
        lock.acquire()
    except filelock.Timeout as error:
        raise SkillkitError(f"Another sweep is using {folder}. Choose another --out.") from error
    except OSError as error:
        raise SkillkitError(f"Cannot use {folder} for a sweep: {error.strerror}.") from error
    try:
        earlier = storage.read_json(plan, "sweep") if plan.exists() else {}
        for name, value in earlier.items():
            if value != shared[name] and any(folder.glob("*/run.json")):
                raise SkillkitError(
                    f"The runs in {folder} had {name} {value}, not {shared[name]}. "
                    "Give the same again, or choose another --out."
                )
        storage.write_json(plan, "sweep", shared)
        yield
    finally:
        lock.release()


def _trained(
    trial: _Trial, run: Run, shared: dict[str, Any], report: Report | None
) -> dict[str, Any]:
    """The run's stored result, after whatever training it still lacks."""
    started, file = run.record_file.exists(), run.folder / _RESULT
    if started and run.record["source"] != trial.skill.source_digest:
        raise SkillkitError(
            f"The skill's source has changed since {run.folder} began. Delete that to train anew."
        )
    if file.exists():
        return storage.read_json(file, "result")
    options: dict[str, Any] = shared | {"resume": started, "seed": trial.seed, "report": report}
    options["settings"] = dict(shared["settings"])
    for key, value in trial.varied.items():
        (options if key in _OPTIONS_OF_TRAIN else options["settings"])[key] = value
    if started:  # the run has its first weights already
        options.pop("from_scratch", None)
    progress = _progress(run)
    if shared["minutes"]:
        options["minutes"] = max(shared["minutes"] - progress.seconds / 60, 0.001)
    if not progress.learned:
        train(trial.skill.plugin.origin, run.folder, **options)
        progress = _progress(run)
    training: dict[str, Any] = {"samples": progress.samples, "train_seconds": progress.seconds}
    training |= {"learned": progress.learned, "validation_success": progress.success_rate}
    result = {"skill": trial.skill.name, "varied": trial.varied, "seed": trial.seed}
    storage.write_json(file, "result", result := result | {"training": training})
    return result


def _progress(run: Run) -> Progress:
    return Checkpoint(run.checkpoint_file).progress if run.checkpoint_file.exists() else Progress()


def _write_table(folder: Path) -> list[dict[str, Any]]:
    files = sorted(folder.glob(f"*/{_RESULT}"))
    results = {file.parent.name: storage.read_json(file, "result") for file in files}
    finished = {name: result for name, result in results.items() if "evaluation" in result}
    keys = dict.fromkeys(key for result in finished.values() for key in result["varied"])
    causes = sorted({c for result in finished.values() for c in result["evaluation"]["failures"]})
    rows = [_row(name, result, list(keys), causes) for name, result in finished.items()]
    write_csv(folder / "results.csv", rows, list(rows[0]) if rows else ["skill"])
    return rows


def _row(name: str, result: dict[str, Any], keys: list[str], causes: list[str]) -> dict[str, Any]:
    evaluation = result["evaluation"]
    measured = {
        "seed": result["seed"],
        "success_rate": evaluation["success_rate"],
        **dict(zip(("interval_low", "interval_high"), evaluation["interval"], strict=True)),
        "episodes": evaluation["episodes"],
        "eval_seed": result["asked"]["seed"],
        **{measure: evaluation[measure] for measure in (*MOTION_MEASURES, "frechet")},
        **result["training"],
        **{f"failed_{cause}": evaluation["failures"].get(cause, 0) for cause in causes},
        "run": name,
    }
    varied = {f"set.{key}" if key in measured else key: result["varied"].get(key) for key in keys}
    return {"skill": result["skill"], **varied, **measured}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
