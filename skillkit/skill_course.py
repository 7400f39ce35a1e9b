"""A skill as a course to train on and be judged by."""

import numpy as np
from torch import Tensor

from skillkit.dreams import Purpose, dream_goals
from skillkit.errors import SkillkitError
from skillkit.goals import Goal
from skillkit.learn.judging import skill_rules, tracking_rules
from skillkit.learn.library import Episode
from skillkit.motion.reference import Reference
from skillkit.plugins import LoadedSkill
from skillkit.runs import Run
from skillkit.sim.world import World
from skillkit.state import History
from skillkit.workers import Worker


class SkillCourse:
    symmetric = False

    def __init__(self, skill: LoadedSkill) -> None:
        self.task, self.config = skill, skill.config

    def episodes(self, run: Run, worker: Worker) -> tuple[list[Episode], list[Episode | None]]:
        """Each worker dreams its share into the run folder, then reads them all."""
        if self.task.motions:
            episodes = [Episode(reference) for _, reference in self.task.motions]
            return episodes, [*episodes]
        settings, seed = self.config.train, run.record["seed"]
        counts = {
            Purpose.TRAIN: settings.references,
            Purpose.VALIDATION: settings.validation_references,
        }
        files = {
            purpose: [run.reference_file(purpose.name.lower(), index) for index in range(count)]
            for purpose, count in counts.items()
        }
        missing = {p: [i for i, path in enumerate(files[p]) if not path.exists()] for p in files}
        worker.gather(None)
        total = sum(map(len, missing.values()))
        for purpose, indices in missing.items():
            for dream in dream_goals(
                self.task, seed, purpose, indices[worker.rank :: worker.count]
            ):
                last = dream.draws[-1]
                notes = {"goal": dream.goal.plain(), "rejected": last.reasons}
                last.reference.save(files[purpose][dream.index], **notes)
                worker.report({"stage": "Dreaming", "advance": 1, "total": total})
        worker.mirror(run.folder, "references/*")
        training, validation = (
            [self._stored(*Reference.load_with_notes(p)) for p in paths] for paths in files.values()
        )
        if not any(training):
            raise SkillkitError(
                "Every reference was rejected. `skillkit dream` says by which filter."
            )
        return [episode for episode in training if episode], validation

    def world(self, episode: Episode) -> World:
        robot = self.task.robot.within_trips if self.config.train.deployable else self.task.robot
        return World(robot.with_hands(episode.reference.hand_poses), episode.scene)

    def rules(self, history: History) -> dict[str, Tensor]:
        if self.task.motions:
            return tracking_rules(history)
        return skill_rules(history, self.task.achieved(history))

    def _stored(self, reference: Reference, notes: dict) -> Episode | None:
        if notes["rejected"]:
            return None
        goal = Goal({name: np.array(v) if np.ndim(v) else v for name, v in notes["goal"].items()})
        return Episode(
            reference, self.task.hook.synthesize_scene(config=self.config, goal=goal), goal
        )
