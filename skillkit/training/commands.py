"""`train`, `track` and `train_tracker`: decide what a run is, and where its policy starts."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skillkit import storage
from skillkit.caches import fingerprint
from skillkit.config import Disturbances, Overrides, override
from skillkit.errors import SkillkitError, unknown
from skillkit.learn.methods import METHODS, reward_names
from skillkit.learn.policy import Policy
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import Run, numbered_folder
from skillkit.tracking.stored import TrackedMotions, store_motions
from skillkit.trained import policy_file
from skillkit.training.launching import Budget, Launch
from skillkit.workers import Report

RUNS = Path("runs")
# A blank policy has more to explore than a tracker.
_FROM_SCRATCH = {"train.exploration": 0.6, "train.learning_rate": 5e-4}
_DEPLOYABLE = {
    "train.references": 64,  # they differ by their goals alone
    "train.validation_references": 32,
    "train.disturbances": Disturbances(
        push=0.15, sensor_noise=1, delay=0.5, delay_ms=20, model_error=0.12, goal_error=0.01
    ),
}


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
    method: str | None = None,
    deployable: bool = False,
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
    began: float | None = None,
) -> dict[str, Any]:
    """Dream references and train on them, until the skill is learned or the budget is spent.

    `minutes` count from `began`, by default now. `samples` is the run's total, across resumes.
    """
    budget = Budget(began or time.time(), minutes, samples)
    loaded = LoadedSkill(skill, extensions=extensions)
    settings = _with_options(settings, method, deployable)
    launch = _launch(loaded, out, seed, sim, resume, init, from_scratch, settings)
    return launch.start(budget, report)


def track(
    motion: Origin | Sequence[Origin],
    out: Path | None = None,
    *,
    seconds: float = 5,
    repairs: Sequence[str] | None = None,
    format: str | None = None,
    fps: float | None = None,
    up: str | None = None,
    sample: int | None = None,
    seed: int | None = None,
    minutes: float | None = 60,
    samples: int | None = None,
    resume: bool = False,
    init: Origin | None = None,
    from_scratch: bool = False,
    sim: str | None = None,
    deployable: bool = False,
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
    report: Report | None = None,
    began: float | None = None,
) -> dict[str, Any]:
    """Train one policy to follow prompts, motion files or folders of them, as `train` would.

    A prompt's motion lasts `seconds`. Files get the `repairs` named, or else those that they need.
    """
    from skillkit.tracking.sources import gather_motions  # the readers are slow to import

    budget = Budget(began or time.time(), minutes, samples)
    loaded = TrackedMotions(None, extensions=extensions)
    settings = _with_options(settings, None, deployable)
    launch = _launch(loaded, out, seed, sim, resume, init, from_scratch, settings)
    if launch.config.train.method != "dreamcontrol":
        raise SkillkitError("A tracked motion has no task, so no baselines. Leave out the method.")
    motions = []
    for each in gather_motions(
        [motion] if isinstance(motion, str | Path) else motion,
        launch.config,
        seed=launch.record["seed"],
        seconds=seconds,
        repairs=repairs,
        reading={"format": format, "fps": fps, "up": up, "sample": sample},
    ):
        motions.append(each)
        if report:
            for note in each.notes:
                report({"note": f"{each.name}: {note}"})
    if launch.config.train.deployable and len(motions) > 1:
        raise SkillkitError("A deployable policy cannot be told which motion to do. Give one.")
    launch.require_same("motions", fingerprint([each.digest for each in motions]))
    launch.writers.append(lambda folder: store_motions(folder, motions))
    told = [{"name": m.name, "seconds": m.reference.seconds, "notes": [*m.notes]} for m in motions]
    return launch.start(budget, report) | {"motions": told}


def train_tracker(
    folders: Sequence[Path],
    out: Path,
    *,
    minutes: float = 90,
    samples: int | None = None,
    seed: int | None = None,
    resume: bool = False,
    init: Origin | None = None,
    settings: Overrides | None = None,
    report: Report | None = None,
) -> dict[str, Any]:
    """Train a general tracker, in MuJoCo, on folders of human clips and on the prior's dreams."""
    if init and resume:
        raise SkillkitError("--init and --resume each say where to start. Give one.")
    record: dict[str, Any] = {"skill": None, "with": [], "source": None, "seed": seed}
    record |= {"sim": "mujoco", "data": [str(Path(folder).resolve()) for folder in folders]}
    record["init"] = str(policy_file(init)) if init else None
    launch = Launch(Run(Path(out)), record, TRACKER_CONFIG, settings, resume)
    return launch.start(Budget(time.time(), minutes, samples), report)


def _with_options(settings: Overrides | None, method: str | None, deployable: bool) -> Overrides:
    given = {"train.method": method, "train.deployable": deployable}
    return {**(settings or {}), **{name: value for name, value in given.items() if value}}


def _launch(
    skill: LoadedSkill,
    out: Path | None,
    seed: int | None,
    sim: str | None,
    resume: bool,
    init: Origin | None,
    from_scratch: bool,
    settings: Overrides,
) -> Launch:
    run = Run(Path(out) if out else numbered_folder(RUNS, skill.name, latest=resume))
    if bool(init) + from_scratch + resume > 1:
        raise SkillkitError(
            "--init, --from-scratch and --resume each say where to start. Give one."
        )
    chosen = override(skill.config, settings)
    if not METHODS[chosen.train.method].tracks:
        if init or chosen.train.deployable:
            raise SkillkitError(
                f"The baseline {chosen.train.method} starts from random weights and has no "
                "reference. Leave out --init and --deployable."
            )
        from_scratch = not resume
    if chosen.train.deployable and chosen.train.actions == "absolute":
        raise SkillkitError("A deployable policy acts relative to its schedule. Unset the actions.")
    start = None if from_scratch or resume else str(policy_file(init) if init else TRACKER)
    if start and Policy.load(Path(start)).about["robot"] != chosen.robot:
        raise SkillkitError(
            f"{start} is a policy for another robot. Pass --from-scratch or --init."
        )
    record = {"skill": skill.plugin.origin, "with": skill.arguments()["extensions"]}
    record |= {"source": skill.source_digest, "init": start, "seed": seed, "sim": sim}
    config = override(skill.config, _FROM_SCRATCH if from_scratch else {})
    config = override(config, _DEPLOYABLE if chosen.train.deployable else {})
    launch = Launch(run, record, config, settings, resume)
    if not skill.hook.extra_rewards.get_hookimpls():  # else its names show only once it runs
        known = reward_names(launch.config.train.method)
        for name in set(launch.config.rewards) - known:
            raise unknown("reward term", name, known)

    def keep_sources(folder: Path) -> None:
        for plugin in (skill.plugin, *skill.extensions):
            for name, content in plugin.sources().items():
                storage.write_bytes(folder / "source" / plugin.name / name, content)

    launch.writers.append(keep_sources)
    return launch
