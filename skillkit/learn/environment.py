"""The training environment: a rollout with observations, rewards, terminations and restarts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from skillkit.errors import SkillkitError
from skillkit.learn import rewards
from skillkit.learn.observations import SENSOR_NOISE, Terms, actor_terms, critic_terms
from skillkit.learn.rollout import Rollout
from skillkit.learn.terminations import TERMINATIONS
from skillkit.state import State

Layout = list[tuple[str, int]]
_BIN_STEPS = 25
_FROM_THE_START = 0.15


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
    final: Observation  # before any restart; only time-outs need it, so it may be `next` otherwise
    next: Observation


class Environment:
    """Trains on the first `clips` references of the rollout's library."""

    def __init__(
        self, rollout: Rollout, clips: int, task: Task | None, weights: Mapping[str, float]
    ) -> None:
        self.rollout, self._task = rollout, task
        self._terms = rewards.TRACKING | (
            rewards.WITH_OBJECTS if rollout.world.scene.bodies else {}
        )
        self._weights = {term.__name__: weight for term, weight in self._terms.items()}
        self._weights = dict.fromkeys(self._rewards(), 1.0) | self._weights
        if task:
            self._weights["sparse"] = rewards.SPARSE_WEIGHT
        rewards.require_known(weights, self._weights)
        self._weights |= weights
        actor, extra = self._observation_terms()
        self.actor_layout: Layout = [(name, term.shape[1]) for name, term in actor.items()]
        self.critic_layout = self.actor_layout + [(name, t.shape[1]) for name, t in extra.items()]
        noise = [
            SENSOR_NOISE.get(name, 0.0) for name, size in self.actor_layout for _ in range(size)
        ]
        self._noise = torch.tensor(noise, device=rollout.device)
        # Episodes start in half-second bins, more often in those that lead up to a failure.
        bins = (rollout.library.lengths[:clips] - 2) // _BIN_STEPS + 1
        self._first_bin = bins.cumsum(0) - bins
        self._clip_of_bin = torch.repeat_interleave(bins)
        self.difficulty = torch.zeros(len(self._clip_of_bin), device=rollout.device)
        self._totals: dict[str, Tensor | float] = defaultdict(float)

    def reset(self) -> Observation:
        self._restart(torch.arange(self.rollout.envs, device=self.rollout.device))
        return self.observe()

    def observe(self) -> Observation:
        actor, extra = self._observation_terms()
        critic = torch.cat([*actor.values(), *extra.values()], 1).nan_to_num(0, 0, 0)
        seen = critic[:, : len(self._noise)]
        if level := self.rollout.disturbances.sensor_noise:
            seen = seen + (self.rollout.random(*seen.shape) - 0.5) * (12**0.5 * level * self._noise)
        return Observation(seen, critic)

    def step(self, actions: Tensor, *, always_final: bool = False) -> Transition:
        rollout = self.rollout
        ends = {"diverged": rollout.advance(actions)}
        ends |= {term.__name__: term(rollout.state) for term in TERMINATIONS}
        if self._task:
            ends = _joined(ends, self._task.terminations(rollout.state))
        terminated = torch.stack(list(ends.values())).any(0)
        truncated = rollout.finished & ~terminated
        terms = self._rewards()
        values = torch.stack([term.float() for term in terms.values()]).nan_to_num(0, 0, 0)
        reward = values.new_tensor([self._weights[name] for name in terms]) @ values
        self._count("rewards", terms, values.mean(1))
        ends["completed"] = truncated
        self._count("endings", ends, torch.stack(list(ends.values())).sum(1))
        self._totals["steps"] += 1
        self._blame(terminated)
        final = self.observe() if always_final or truncated.any() else None
        done = (terminated | truncated).nonzero()[:, 0]
        if len(done):
            self._restart(done)
        following = self.observe()
        return Transition(reward, terminated, truncated, final or following, following)

    def statistics(self) -> dict[str, float]:
        """Since the last call: each reward term's mean, and how many episodes ended each way."""
        totals, self._totals = self._totals, defaultdict(float)
        steps = float(totals.pop("steps", 1))
        return {k: float(v) / (steps if k.startswith("rewards") else 1) for k, v in totals.items()}

    def _count(self, group: str, names: Terms, values: Tensor) -> None:
        for name, value in zip(names, values.unbind(), strict=True):
            self._totals[f"{group}/{name}"] += value

    def _rewards(self) -> Terms:
        state = self.rollout.state
        terms = {term.__name__: term(state) for term in self._terms}
        return _joined(terms, self._task.rewards(state)) if self._task else terms

    def _observation_terms(self) -> tuple[Terms, Terms]:
        actor = actor_terms(self.rollout)
        if self._task:
            actor = _joined(actor, self._task.observations(self.rollout.state))
        return actor, critic_terms(self.rollout)

    def _blame(self, failed: Tensor) -> None:
        first = self._first_bin[self.rollout.clip[failed]]
        step = self.rollout.step_index[failed]
        for back in (15, 40):
            bins = first + (step - back).clamp(min=0) // _BIN_STEPS
            self.difficulty[bins] = (self.difficulty[bins] + 1.5).clamp(max=4)

    def _restart(self, envs: Tensor) -> None:
        rollout = self.rollout
        bins = torch.multinomial(1 + self.difficulty, len(envs), True, generator=rollout.generator)
        self.difficulty[bins] *= 0.6
        clips = self._clip_of_bin[bins]
        steps = (bins - self._first_bin[clips] + rollout.random(len(envs))) * _BIN_STEPS
        steps = torch.minimum(steps.long(), rollout.library.lengths[clips] - 2)
        rollout.start(envs, clips, steps * (rollout.random(len(envs)) > _FROM_THE_START))


def _joined(ours: Terms, theirs: Terms) -> Terms:
    for name in ours.keys() & theirs.keys():
        raise SkillkitError(f"A plugin adds the term {name!r}, which exists already. Rename it.")
    return ours | theirs
