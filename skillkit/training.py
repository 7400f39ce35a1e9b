"""`train` and `train_tracker`: set up a run folder, then hand it to the workers."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from skillkit import storage
from skillkit.config import Overrides, SkillConfig, override, require_within
from skillkit.errors import SkillkitError
from skillkit.learn import rewards
from skillkit.learn.checkpoint import Checkpoint
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG, TrackerCourse
from skillkit.motion.priors import load_prior
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import Run, numbered_folder, versions
from skillkit.sim.interface import require_engine
from skillkit.skill_course import SkillCourse
from skillkit.trained import policy_file
from skillkit.workers import Report, Worker, available_cores, run_workers

RUNS = Path("runs")


@dataclass(frozen=True)
class _Budget:
    began: float
    minutes: float | None
    samples: int | None


def train(
    skill: Origin,
    out: Path | None = None,
    *,
    seed: int | None = None,
    minutes: float | None = 60,
    samples: int | None = None,
    resume: bool = False,
    init: Origin | None = None,
    from_scratch: bool = False,
    sim: str | None = None,
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
    began: float | None = None,
) -> dict[str, Any]:
    """Dream references and train on them, until the skill is learned or the budget is spent.

    `minutes` count from `began`, by default now. `samples` is the run's total, across resumes.
    """
    budget = _Budget(began or time.time(), minutes, samples)
    loaded = LoadedSkill(skill, extensions=extensions)
    run = Run(Path(out) if out else numbered_folder(RUNS, loaded.name, latest=resume))
    if bool(init) + from_scratch + resume > 1:
        raise SkillkitError(
            "--init, --from-scratch and --resume each say where to start. Give one."
        )
    start = None if from_scratch or resume else str(policy_file(init) if init else TRACKER)
    record = {"skill": loaded.plugin.origin, "with": loaded.arguments()["extensions"]}
    record |= {"source": loaded.source_digest, "init": start, "seed": seed, "sim": sim}
    chosen = override(loaded.config, settings)
    if not loaded.hook.extra_rewards.get_hookimpls():  # else its names show only once it runs
        rewards.require_known(chosen.rewards)
    if start and Policy.load(Path(start)).about["robot"] != chosen.robot:
        raise SkillkitError(
            f"{start} is a policy for another robot. Pass --from-scratch or --init."
        )
    if from_scratch:  # a blank policy has more to explore than a tracker
        loaded.config = override(
            loaded.config, {"train.exploration": 0.6, "train.learning_rate": 5e-4}
        )
    sources = {
        f"{plugin.name}/{name}": content
        for plugin in (loaded.plugin, *loaded.extensions)
        for name, content in plugin.sources().items()
    }
    return _train(run, record, loaded.config, settings, resume, budget, report, sources)


def train_tracker(
    folders: Sequence[Path],
    out: Path,
    *,
    minutes: float = 90,
    samples: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    settings: Overrides | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Train a general tracker, in MuJoCo, on folders of human clips and on the prior's dreams."""
    record: dict[str, Any] = {"skill": None, "with": [], "source": None, "init": None, "seed": seed}
    record |= {"sim": "mujoco", "data": [str(Path(folder).resolve()) for folder in folders]}
    budget = _Budget(time.time(), minutes, samples)
    return _train(Run(Path(out)), record, TRACKER_CONFIG, settings, resume, budget, report, {})


def _train(
    run: Run,
    record: dict[str, Any],
    config: SkillConfig,
    settings: Overrides | None,
    resume: bool,
    budget: _Budget,
    report: Report | None,
    sources: dict[str, bytes],
) -> dict[str, Any]:
    earlier = {"seed": 0, "sim": "genesis"}
    if resume and run.record_file.exists():
        earlier = run.record
        config = _resumed(run, earlier, record, config, settings)
    record |= {name: earlier.get(name) for name in ("seed", "sim", "init") if record[name] is None}
    config = override(config, settings)
    require_within("seed", record["seed"])
    require_within("minutes", budget.minutes, 0.001, 10**6)
    require_within("samples", budget.samples, 1, 10**12)
    require_engine(record["sim"])
    record |= {"config": config.model_dump(mode="json"), "versions": versions()}
    record["prior"] = load_prior(config.prior).fingerprint
    on_gpu = record["sim"] == "genesis" and torch.cuda.is_available()
    count = config.train.workers or (1 if on_gpu else available_cores())
    with run.claimed(resume=resume):
        run.write_record(record)
        for name, content in sources.items():
            storage.write_bytes(run.folder / "source" / name, content)
        arguments = {"folder": str(run.folder), **asdict(budget)}
        summary = run_workers(f"{__name__}:train_in_worker", arguments, count, report)[0]
    return {"run": str(run.folder), **summary}


def _resumed(
    run: Run,
    earlier: dict[str, Any],
    record: dict[str, Any],
    config: SkillConfig,
    settings: Overrides | None,
) -> SkillConfig:
    """The run's own config, once it is sure that its stored references will still fit."""
    for name in ("skill", "with", "seed"):
        if record[name] != earlier[name] and (name != "seed" or record[name] is not None):
            raise SkillkitError(
                f"{run.folder} was started with {name} {earlier[name]!r}, not {record[name]!r}. "
                "Resume it the same way, or start a new run from it with --init."
            )
    if record["source"] != earlier.get("source"):
        raise SkillkitError(
            f"The plugin's source has changed since {run.folder} began, so its references may be "
            f"stale. Restore it from {run.folder / 'source'}, or start a new run with --init."
        )
    config = override(config, earlier["config"])
    changed = override(config, settings)
    for name, value in config:
        if name not in ("train", "rewards", "stress") and getattr(changed, name) != value:
            raise SkillkitError(
                f"The setting {name} shaped the references in {run.folder}, so it cannot change "
                "on --resume. Start a new run from this one with --init."
            )
    if run.checkpoint_file.exists():
        Checkpoint(run.checkpoint_file)
    return config


def train_in_worker(
    worker: Worker, folder: str, began: float, minutes: float | None, samples: int | None
) -> dict[str, Any]:
    from skillkit.learn.trainer import Trainer  # only workers need skrl and TensorBoard

    run = Run(Path(folder))
    record = run.record
    course = (
        SkillCourse(LoadedSkill(record["skill"], record["config"], record["with"]))
        if record["skill"]
        else TrackerCourse(SkillConfig.model_validate(record["config"]), record["data"])
    )
    return Trainer(worker, run, course, began).train(minutes, samples)
