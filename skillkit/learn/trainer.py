"""The training loop that each worker runs: learn, validate, keep the best, and stop in time."""

import math
import time
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from skillkit.config import CALM
from skillkit.learn import judging
from skillkit.learn.checkpoint import Checkpoint, Progress, save_checkpoint
from skillkit.learn.course import Course, build_environment, training_envs
from skillkit.learn.logs import Logs
from skillkit.learn.policy import Policy
from skillkit.learn.ppo import Learner
from skillkit.learn.symmetry import Symmetry
from skillkit.runs import Run
from skillkit.workers import Worker

_SECONDS_BETWEEN_CHECKPOINTS = 20
_ENOUGH_EPISODES = 480


class Trainer:
    def __init__(self, worker: Worker, run: Run, course: Course, began: float) -> None:
        self._worker, self._run, self._course, self._began = worker, run, course, began
        self._settings, record = course.config.train, run.record
        checkpoint = Checkpoint(run.checkpoint_file) if run.checkpoint_file.exists() else None
        self._progress = checkpoint.progress if checkpoint else Progress()
        self._earlier_seconds, self._seed = self._progress.seconds, record["seed"]
        training, validation = course.episodes(run, worker)
        usable = [episode for episode in validation if episode]
        self._validation_clips = range(len(training), len(training) + len(usable))
        self._dreamable = len(usable) / len(validation)
        worker.report({"stage": "Building the simulator"})
        envs = self._settings.envs or training_envs(record["sim"])
        schedule = checkpoint.policy.schedule if checkpoint else None
        self._environment = build_environment(
            course, training + usable, record["sim"], envs, len(training), schedule
        )
        if self._progress.threshold:
            self._environment.leash.threshold = self._progress.threshold
        rollout = self._environment.rollout
        rollout.disturbances = self._settings.disturbances
        policy = checkpoint.policy if checkpoint else self._new_policy(record)
        policy.require_layout(self._environment.actor_layout, rollout.action_names)
        seeds = np.random.SeedSequence(
            [self._seed, worker.rank, self._progress.samples]
        ).generate_state(2)
        torch.manual_seed(int(seeds[0]))
        rollout.generator.manual_seed(int(seeds[1]))
        policy = policy.to(rollout.device)
        symmetry = self._symmetry(policy, blank=not (checkpoint or record["init"]))
        self._learner = Learner(policy, self._environment, self._settings, symmetry)
        self._batch = envs * self._settings.rollout * worker.count
        if checkpoint:
            checkpoint.restore(self._learner.optimizer)
        else:
            self._learner.calibrate()
            self._progress.samples += self._batch
        self._logs = Logs(run.folder, self._progress.samples) if worker.rank == 0 else None
        self._validation_seconds, self._saved = 0.0, time.time()

    def train(self, minutes: float | None, samples: int | None) -> dict[str, Any]:
        progress, deadline = self._progress, self._began + (minutes or math.inf) * 60
        progress.learned = False
        while not progress.learned:
            spent = progress.samples >= (samples or math.inf)
            if any(self._worker.gather(spent or time.time() + self._validation_seconds > deadline)):
                break
            started = time.time()
            statistics = self._learner.iterate()
            progress.samples += self._batch
            progress.learning_seconds += time.time() - started
            statistics["terminations/threshold"] = progress.threshold = self._adapt(statistics)
            if progress.samples - max(progress.validated_at, 0) >= self._settings.validate_every:
                statistics |= self._validate()
            self._record(statistics)
        if progress.validated_at != progress.samples:
            self._record(self._validate())
        self._save()
        if self._logs:
            self._logs.close()
        return self._summary()

    def _adapt(self, statistics: dict[str, float]) -> float:
        leash = self._environment.leash
        endings = (statistics.get(f"endings/{way}", 0) for way in ("early", "completed"))
        leash.adapt(self._progress.samples, self._batch // self._worker.count, *endings)
        return leash.threshold

    def _new_policy(self, record: dict[str, Any]) -> Policy:
        environment, config = self._environment, self._course.config
        torch.manual_seed(self._seed)
        about = {
            name: record[name]
            for name in ("skill", "with", "source", "config", "prior", "sim", "seed")
        }
        layouts = environment.actor_layout, environment.critic_layout
        policy = Policy(*layouts, environment.rollout.action_names, about | {"robot": config.robot})
        if environment.onboard:
            policy.schedule = environment.onboard.schedule
        if record["init"] and self._worker.rank == 0:
            policy.inherit(Policy.load(Path(record["init"])))
        if self._worker.count > 1:  # other machines need not have that file
            for tensor in policy.state_dict().values():
                torch.distributed.broadcast(tensor, 0)
        policy.log_std.data.fill_(math.log(self._settings.exploration))
        return policy

    def _symmetry(self, policy: Policy, *, blank: bool) -> Symmetry | None:
        """A policy that has learned without symmetry goes on without it."""
        if not self._course.symmetric:
            return None
        symmetry = Symmetry(self._environment.rollout.world.robot, policy)
        if blank:
            symmetry.impose()
        return symmetry if symmetry.holds() else None

    def _validate(self) -> dict[str, float]:
        progress, started, target = self._progress, time.time(), self._settings.target
        self._save()
        outcomes = self._play_validation(0)
        # Rates swing, so a good one from few episodes is confirmed under other physics.
        played = outcomes.total()
        if played < _ENOUGH_EPISODES and outcomes[judging.SUCCESS] / played >= target:
            outcomes += self._play_validation(1)
        shares = {name: count / outcomes.total() for name, count in outcomes.items()}
        rate = shares.pop(judging.SUCCESS, 0.0)
        progress.validated_at, progress.learned = progress.samples, rate >= target
        rate *= self._dreamable
        if progress.success_rate is None or rate >= progress.success_rate:
            progress.success_rate = rate
            if self._logs:
                self._learner.averaged.about["training"] = self._summary()
                self._learner.averaged.save(self._run.policy_file)
        self._save()
        self._learner.restart()
        self._validation_seconds = time.time() - started
        return {"validation/success": rate} | {f"validation/{k}": v for k, v in shares.items()}

    def _play_validation(self, attempt: int) -> Counter[str]:
        worker, envs, clips = self._worker, self._environment.rollout.envs, self._validation_clips
        if not clips:
            return Counter(no_reference=1)
        first = (worker.rank + attempt * worker.count) * envs
        numbers = range(first, first + envs)
        history, diverged = judging.play(
            self._environment,
            self._learner.averaged.actor,
            [clips[number % len(clips)] for number in numbers],
            [(self._seed, self._progress.samples, number) for number in numbers],
            # A deployable policy is not learned until it copes with what hardware will do to it.
            self._settings.disturbances if self._settings.deployable else CALM,
        )
        found = worker.gather(judging.verdicts(history, diverged, self._course.rules))
        return Counter(verdict for share in found for verdict in share)

    def _record(self, statistics: dict[str, float]) -> None:
        if self._logs:
            summary = self._summary()
            self._logs.write(summary["samples"], summary["seconds"], statistics)
            self._worker.report({"stage": "Training", **summary, "statistics": statistics})
        if time.time() - self._saved > _SECONDS_BETWEEN_CHECKPOINTS:
            self._save()

    def _summary(self) -> dict[str, Any]:
        progress = self._timed()
        speed = progress.samples / progress.learning_seconds if progress.learning_seconds else 0.0
        shown = ("samples", "seconds", "success_rate", "learned")
        return {name: asdict(progress)[name] for name in shown} | {"samples_per_second": speed}

    def _timed(self) -> Progress:
        return replace(self._progress, seconds=self._earlier_seconds + time.time() - self._began)

    def _save(self) -> None:
        if self._logs:
            learner = self._learner
            save_checkpoint(
                self._run.checkpoint_file, learner.policy, learner.optimizer, self._timed()
            )
        self._saved = time.time()
