"""The training environment: a rollout with observations, rewards, terminations and restarts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from skillkit.config import SkillConfig
from skillkit.constants import constant
from skillkit.errors import SkillkitError, unknown
from skillkit.learn import observations
from skillkit.learn.methods import METHODS, reward_names
from skillkit.learn.observations import SENSOR_NOISE, Terms
from skillkit.learn.onboard import Onboard, Sensors
from skillkit.learn.rollout import Rollout
from skillkit.learn.starts import Starts
from skillkit.learn.terminations import Leash
from skillkit.state import State

Layout = list[tuple[str, int]]
# A restart costs about the same however many environments it covers, so they are gathered.
_STEPS_BETWEEN_RESTARTS = 4


class Task(Protocol):
    """What a skill adds to tracking."""

    def rewards(self, state: State) -> Terms: ...

    def observations(self, state: State) -> Terms: ...

    def terminations(self, state: State) -> Terms: ...


@dataclass(frozen=True)
class Observation:
    actor: Tensor
    critic: Tensor


@dataclass(frozen=True)
class Transition:
    reward: Tensor
    terminated: Tensor
    truncated: Tensor
    final: Observation  # before any restart
    next: Observation


class Environment:
    """Trains on the first `clips` references of the rollout's library."""

    def __init__(
        self,
        rollout: Rollout,
        clips: int,
        task: Task | None,
        config: SkillConfig,
        onboard: Onboard | None = None,
    ) -> None:
        self.rollout, self._task, self.onboard = rollout, task, onboard
        self._method = method = METHODS[config.train.method]
        self.leash = Leash(config.train)
        self.starts = Starts(rollout, clips, anywhere=method.tracks, retry=config.train.retry)
        self._terms = method.rewards | (method.object_rewards if rollout.world.scene.bodies else {})
        weights = dict.fromkeys(self._rewards(), 1.0) | {"sparse": method.sparse_weight}
        weights |= {term.__name__: weight for term, weight in self._terms.items()}
        for name in set(config.rewards) - (known := {*weights, *reward_names(config.train.method)}):
            raise unknown("reward term", name, known)
        weights |= config.rewards
        self._weights = rollout.qpos.new_tensor([weights[name] for name in self._rewards()])
        actor, extra = self._observation_terms()
        self.critic_layout: Layout = _layout(actor | extra)
        self.actor_layout = _layout(onboard.terms(Sensors.of(rollout)) if onboard else actor)
        noise = [SENSOR_NOISE.get(name, 0.0) for name, size in _layout(actor) for _ in range(size)]
        self._noise = rollout.qpos.new_tensor(noise)
        self._totals: dict[str, Tensor | float] = defaultdict(float)
        self._endings: Terms = {}
        self._steps = 0

    def reset(self) -> Observation:
        self._endings = {}
        self.starts.restart(torch.arange(self.rollout.envs, device=self.rollout.device))
        return self.observe()

    def observe(self) -> Observation:
        actor, extra = self._observation_terms()
        critic = _end_to_end(actor | extra)
        if self.onboard:
            return Observation(_end_to_end(self.onboard.terms(Sensors.of(self.rollout))), critic)
        seen = critic[:, : len(self._noise)]
        if level := self.rollout.disturbances.sensor_noise:
            seen = seen + (self.rollout.random(*seen.shape) - 0.5) * (12**0.5 * level * self._noise)
        return Observation(seen, critic)

    def step(self, actions: Tensor, *, promptly: bool = False) -> Transition:
        """Unless they must end `promptly`, episodes that are over run on for a few steps."""
        rollout, earlier = self.rollout, self._endings
        found = self._terminations(rollout.advance(actions))
        terms = self._rewards()
        values = torch.stack([term.float() for term in terms.values()]).nan_to_num(0, 0, 0)
        reward = self._weights @ values
        self._count("rewards", terms, values.mean(1))
        self._totals["steps"] += 1
        if earlier:  # an episode keeps the cause that first ended it, and earns no more
            running = ~torch.stack(list(earlier.values())).any(0)
            reward = reward * running
            found = {name: earlier[name] | (ended & running) for name, ended in found.items()}
        self._endings, self._steps = found, self._steps + 1
        final = self.observe()
        if not promptly and self._steps % _STEPS_BETWEEN_RESTARTS:
            going_on = torch.zeros_like(rollout.finished)
            return Transition(reward, going_on, going_on, final, final)
        terminated = torch.stack(list(found.values())).any(0)
        truncated, self._endings = rollout.finished & ~terminated, {}
        found |= {"early": terminated, "completed": truncated}
        self._count("endings", found, torch.stack(list(found.values())).sum(1))
        self.starts.blame(terminated)
        done = (terminated | truncated).nonzero()[:, 0]
        if len(done):
            self.starts.restart(done, terminated)
        return Transition(
            reward, terminated, truncated, final, self.observe() if len(done) else final
        )

    def statistics(self) -> dict[str, float]:
        """Since the last call: each reward term's mean, and how many episodes ended each way."""
        totals, self._totals = self._totals, defaultdict(float)
        steps = float(totals.pop("steps", 1))
        return {k: float(v) / (steps if k.startswith("rewards") else 1) for k, v in totals.items()}

    def _count(self, group: str, names: Terms, values: Tensor) -> None:
        for name, value in zip(names, values.unbind(), strict=True):
            self._totals[f"{group}/{name}"] += value

    def _terminations(self, diverged: Tensor) -> Terms:
        state, method = self.rollout.state, self._method
        terms = {"diverged": diverged} | (self.leash.endings(state) if method.tracks else {})
        terms |= {term.__name__: term(state) for term in method.terminations}
        return _joined(terms, self._task.terminations(state)) if self._task else terms

    def _rewards(self) -> Terms:
        state = self.rollout.state
        terms = {term.__name__: term(state) for term in self._terms}
        return _joined(terms, self._task.rewards(state)) if self._task else terms

    def _observation_terms(self) -> tuple[Terms, Terms]:
        """Those of an ordinary actor, and those that only the critic has."""
        rollout, state = self.rollout, self.rollout.state
        if self._method.tracks:
            steps = constant(observations.PREVIEW_STEPS, rollout.device, torch.long)
            ahead = rollout.library.preview(rollout.rows(steps[:, None]).T)
            actor = observations.actor_terms(state, ahead)
        else:
            actor = observations.unguided_terms(state)
        if self._task:
            actor = _joined(actor, self._task.observations(state))
        return actor, observations.critic_terms(rollout)


def _layout(terms: Terms) -> Layout:
    return [(name, term.shape[1]) for name, term in terms.items()]


def _end_to_end(terms: Terms) -> Tensor:
    return torch.cat(list(terms.values()), 1).nan_to_num(0, 0, 0)


def _joined(ours: Terms, theirs: Terms) -> Terms:
    for name in ours.keys() & theirs.keys():
        raise SkillkitError(f"A plugin adds the term {name!r}, which exists already. Rename it.")
    return ours | theirs
