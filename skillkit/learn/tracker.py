"""The general tracker's course: any motion, no scene, and no task but staying up."""

from functools import cached_property
from pathlib import Path

import numpy as np
from torch import Tensor

from skillkit.config import Disturbances, SkillConfig, Training
from skillkit.discovery import load_entry_point
from skillkit.errors import SkillkitError
from skillkit.learn.judging import LIMB_APART, limb_errors, tracking_rules
from skillkit.learn.library import Episode
from skillkit.learn.observations import Terms
from skillkit.learn.rewards import toppling
from skillkit.motion import repertoire
from skillkit.motion.dataset import load_clips
from skillkit.motion.prior.crops import Crops
from skillkit.motion.priors import load_prior
from skillkit.motion.reference import Reference
from skillkit.motion.skeleton import SMPL
from skillkit.robots.model import Robot
from skillkit.runs import Run
from skillkit.sim.world import World
from skillkit.state import History, State
from skillkit.storage import WEIGHTS
from skillkit.workers import Worker

TRACKER = WEIGHTS / "tracker.safetensors"
TRACKER_CONFIG = SkillConfig(
    train=Training(
        references=2600,
        validation_references=200,
        target=2,
        validate_every=5_000_000,
        envs=1024,
        rollout=24,
        epochs=2,
        minibatches=8,
        discount=0.975,
        gae_lambda=0.88,
        averaging=100,
        exploration=0.45,
        least_exploration=0.45,
        retry=0.7,
        disturbances=Disturbances(push=0.4, load=1.0),
    )
)
_CROP_FRAMES, _ATTEMPTS = 96, 20


class _StayingUp:
    """A topple outlasts the discount's horizon, so by itself it teaches no step to catch it."""

    def rewards(self, state: State) -> Terms:
        astray = (limb_errors(state).amax(-1) / LIMB_APART * 1.5 - 1).clamp(0, 1)
        return {"toppling": -0.8 * toppling(state), "limb_astray": -0.2 * astray}

    def observations(self, state: State) -> Terms:
        return {}

    terminations = observations


class TrackerCourse:
    task, symmetric = _StayingUp(), True

    def __init__(self, config: SkillConfig, folders: list[str]) -> None:
        self.config, self._folders = config, [Path(folder) for folder in folders]
        self._robot: Robot = load_entry_point("robot", config.robot)().body

    def episodes(self, run: Run, worker: Worker) -> tuple[list[Episode], list[Episode | None]]:
        settings, seed = self.config.train, run.record["seed"]
        counts = {"train": settings.references, "validation": settings.validation_references}
        files = {
            name: [run.reference_file(name, i) for i in range(n)] for name, n in counts.items()
        }
        for stream, paths in enumerate(files.values()):
            for index in worker.share(len(paths)):
                if not paths[index].exists():
                    self._draw([seed, stream, index]).save(paths[index])
                worker.report({"stage": "Retargeting", "advance": 1, "total": sum(counts.values())})
        worker.mirror(run.folder, "references/*")
        training, validation = (
            [Reference.load(path) for path in paths] for paths in files.values()
        )
        return [Episode(r) for r in training], [Episode(r) for r in validation]

    def world(self, episode: Episode) -> World:
        return World(self._robot, episode.scene, lean=True)

    def rules(self, history: History) -> dict[str, Tensor]:
        return tracking_rules(history)

    @cached_property
    def _crops(self) -> Crops:
        return Crops(load_clips(self._folders))

    def _crop(self, rng: np.random.Generator) -> np.ndarray:
        """Mostly from any clip alike, for variety, and else around one of the named actions."""
        positions = self._crops.clips[rng.integers(len(self._crops.clips))].positions
        if rng.random() < 0.25 or len(positions) < _CROP_FRAMES / 3:
            return self._crops.draw(_CROP_FRAMES, rng)[0]
        first = rng.integers(max(len(positions) - _CROP_FRAMES, 0) + 1)
        return SMPL.at_origin(positions[first : first + _CROP_FRAMES])

    def _draw(self, seed: list[int]) -> Reference:
        prior, rng = load_prior(self.config.prior), np.random.default_rng(seed)
        from_prior = rng.random() < 0.25
        for attempt in range(_ATTEMPTS):
            if from_prior:
                reference = repertoire.dreamed(self._robot, prior, [*seed, attempt + 1])
            else:
                reference = repertoire.recorded(self._robot, self._crop(rng), prior.rest)
            if reference:
                return reference
        raise SkillkitError(f"{_ATTEMPTS} motions in a row were unfit. Add clips on a level floor.")
