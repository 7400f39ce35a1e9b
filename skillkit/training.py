"""`train` and `train_tracker`: set up a run folder, then hand it to the workers."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skillkit import storage
from skillkit.config import Overrides, SkillConfig, override
from skillkit.errors import SkillkitError, unknown
from skillkit.runs import Run, numbered_folder, versions
from skillkit.sim.interface import ENGINES
from skillkit.sim.opengl import require_opengl
from skillkit.workers import Report, Worker, available_cores, run_workers

TRACKER = storage.WEIGHTS / "tracker.safetensors"
RUNS = Path("runs")


def train_tracker(
    folders: Sequence[Path],
    out: Path,
    *,
    minutes: float = 90,
    samples: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    sim: str | None = None,
    settings: Overrides | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Train a general tracker on folders of human clips and on the prior's dreams."""
    from skillkit.learn.tracker import TRACKER_CONFIG

    began, run = time.time(), Run(Path(out))
    record = {"skill": None, "with": [], "init": None, "data": [str(Path(f).resolve()) for f in folders]}
    record |= _choices(run, resume, {"seed": seed, "sim": sim}, {"seed": 0, "sim": "mujoco"})
    return _train(run, record, TRACKER_CONFIG, settings, resume, began, minutes, samples, report)


def _choices(run: Run, resume: bool, given: dict[str, Any], usual: dict[str, Any]) -> dict[str, Any]:
    earlier = run.record if resume and run.record_file.exists() else usual
    if earlier is not usual and given["seed"] not in (None, earlier["seed"]):
        raise SkillkitError(f"{run.folder} was started with seed {earlier['seed']}. Leave out --seed.")
    return {name: earlier[name] if value is None else value for name, value in given.items()}


def _train(
    run: Run,
    record: dict[str, Any],
    config: SkillConfig,
    settings: Overrides | None,
    resume: bool,
    began: float,
    minutes: float | None,
    samples: int | None,
    report: Report | None,
) -> dict[str, Any]:
    import torch

    from skillkit.motion.priors import load_prior

    if record["sim"] not in ENGINES:
        raise unknown("simulator", record["sim"], ENGINES)
    if record["sim"] == "genesis":
        require_opengl()
    if resume and run.record_file.exists():
        config = override(config, run.record["config"])
    config = override(config, settings)
    record |= {"config": config.model_dump(mode="json"), "versions": versions()}
    record["prior"] = load_prior(config.prior).fingerprint
    on_gpu = record["sim"] == "genesis" and torch.cuda.is_available()
    count = config.train.workers or (1 if on_gpu else available_cores())
    with run.claimed(resume=resume):
        run.write_record(record)
        arguments = {"folder": str(run.folder), "began": began, "minutes": minutes, "samples": samples}
        summary = run_workers(f"{__name__}:train_in_worker", arguments, count, report)[0]
    return {"run": str(run.folder), **summary}


def train_in_worker(
    worker: Worker, folder: str, began: float, minutes: float | None, samples: int | None
) -> dict[str, Any]:
    from skillkit.learn.tracker import TrackerCourse
    from skillkit.learn.trainer import Trainer

    run = Run(Path(folder))
    record = run.record
    course = TrackerCourse(SkillConfig.model_validate(record["config"]), record["data"])
    return Trainer(worker, run, course, began).train(minutes, samples)
