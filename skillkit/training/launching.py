"""Setting up a run folder, new or resumed, and handing it to the workers."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from skillkit.cluster import Cluster
from skillkit.config import Overrides, SkillConfig, override, require_within
from skillkit.errors import SkillkitError
from skillkit.learn.checkpoint import Checkpoint
from skillkit.learn.course import Course
from skillkit.learn.tracker import TrackerCourse
from skillkit.motion.priors import load_prior
from skillkit.plugins import LoadedSkill
from skillkit.runs import Run, versions
from skillkit.sim.interface import require_engine, runs_on_gpu
from skillkit.skill_course import SkillCourse
from skillkit.tracking.stored import TRACKED, TrackedMotions
from skillkit.workers import Report, Worker, available_cores, run_workers


@dataclass(frozen=True)
class Budget:
    began: float
    minutes: float | None
    samples: int | None

    def __post_init__(self) -> None:
        require_within("minutes", self.minutes, 0.001, 10**6)
        require_within("samples", self.samples, 1, 10**12)


class Launch:
    """`writers` each add something to the run's folder, once it is ours."""

    def __init__(
        self,
        run: Run,
        record: dict[str, Any],
        config: SkillConfig,
        settings: Overrides | None,
        resume: bool,
    ) -> None:
        self._run, self._resume, self._cluster = run, resume, Cluster.joined()
        self._follows = bool(self._cluster and self._cluster.rank)  # the first rank has the folder
        resumed = resume and not self._follows and run.record_file.exists()
        self._earlier = run.record if resumed else {}
        if resumed:
            config = self._resumed(record, config, settings)
        defaults: dict[str, Any] = {"seed": 0, "sim": "genesis", "init": None, **self._earlier}
        unset = (name for name in ("seed", "sim", "init") if record[name] is None)
        self.record = record | {name: defaults[name] for name in unset}
        self.config = override(config, settings)
        self.writers: list[Callable[[Path], None]] = []
        require_within("seed", self.record["seed"])
        require_engine(self.record["sim"])

    def require_same(self, name: str, digest: str) -> None:
        """Record a digest of something that the run depends on, which a resume may not change."""
        if self._earlier.get(name, digest) != digest:
            raise SkillkitError(
                f"{self._run.folder} was started with other {name}. Resume it the same way, or "
                "start a new run from it with --init."
            )
        self.record[name] = digest

    def start(self, budget: Budget, report: Report | None) -> dict[str, Any]:
        run, record, config = self._run, self.record, self.config
        if self._follows:
            with tempfile.TemporaryDirectory(prefix="skillkit-") as folder:
                return {"run": None, **self._work(Path(folder), budget, None)}
        record |= {"config": config.model_dump(mode="json"), "versions": versions()}
        record["prior"] = load_prior(config.prior).fingerprint
        with run.claimed(resume=self._resume):
            run.write_record(record)
            for write in self.writers:
                write(run.folder)
            return {"run": str(run.folder), **self._work(run.folder, budget, report)}

    def _work(self, folder: Path, budget: Budget, report: Report | None) -> dict[str, Any]:
        on_gpu = runs_on_gpu(self.record["sim"])
        count = self.config.train.workers or (1 if on_gpu else available_cores())
        # Plugins and data are wherever this machine has them.
        local = {name: self.record.get(name) for name in ("skill", "with", "data")}
        arguments = {"folder": str(folder), "local": local}
        alone = on_gpu and not (self._cluster or self.config.train.workers)
        if alone and not self._earlier and local["skill"] != TRACKED:  # dreaming needs no GPU
            run_workers(f"{__name__}:dream_in_worker", arguments, available_cores(), report)
        function, arguments = f"{__name__}:train_in_worker", arguments | asdict(budget)
        return dict(run_workers(function, arguments, self._cluster or count, report)[0])

    def _resumed(
        self, record: dict[str, Any], config: SkillConfig, settings: Overrides | None
    ) -> SkillConfig:
        """The run's own config, once it is sure that its stored references will still fit."""
        run, earlier = self._run, self._earlier
        for name in ("skill", "with", "seed"):
            if record[name] != earlier[name] and (name != "seed" or record[name] is not None):
                raise SkillkitError(
                    f"{run.folder} was started with {name} {earlier[name]!r}, not "
                    f"{record[name]!r}. Resume it the same way, or start a new run from it with "
                    "--init."
                )
        if record["source"] != earlier.get("source"):
            raise SkillkitError(
                f"The plugin's source has changed since {run.folder} began, so its references may "
                f"be stale. Restore it from {run.folder / 'source'}, or start anew with --init."
            )
        config = override(config, earlier["config"])
        before, after = _shaping(config), _shaping(override(config, settings))
        for name in (name for name in before if before[name] != after[name]):
            raise SkillkitError(
                f"The setting {name} shaped the references or the policy in {run.folder}, so it "
                "cannot change on --resume. Start a new run from this one with --init."
            )
        if run.checkpoint_file.exists():
            Checkpoint(run.checkpoint_file)
        return config


def _shaping(config: SkillConfig) -> dict[str, Any]:
    fixed = {name: value for name, value in config if name not in ("train", "rewards", "stress")}
    return fixed | {
        f"train.{name}": getattr(config.train, name) for name in ("method", "deployable", "actions")
    }


def train_in_worker(
    worker: Worker,
    folder: str,
    local: dict[str, Any],
    began: float,
    minutes: float | None,
    samples: int | None,
) -> dict[str, Any]:
    from skillkit.learn.trainer import Trainer  # only workers need skrl and TensorBoard

    run = Run(Path(folder))
    worker.mirror(run.folder, "run.json", "checkpoint.*", "references/*", "motions/*")
    return Trainer(worker, run, _course(run, local), began).train(minutes, samples)


def dream_in_worker(worker: Worker, folder: str, local: dict[str, Any]) -> None:
    run = Run(Path(folder))
    _course(run, local).episodes(run, worker)


def _course(run: Run, local: dict[str, Any]) -> Course:
    settings = run.record["config"]
    if local["skill"] == TRACKED:
        return SkillCourse(TrackedMotions(run.folder, settings, local["with"]))
    if local["skill"]:
        return SkillCourse(LoadedSkill(local["skill"], settings, local["with"]))
    return TrackerCourse(SkillConfig.model_validate(settings), local["data"])
