"""skrl's PPO, driven one update at a time, with gradients joined across workers."""

import copy
import logging
import math
from typing import Any

import gymnasium
import numpy as np
import skrl
import torch
from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.resources.schedulers.torch import KLAdaptiveLR
from torch import Tensor, distributed, nn

from skillkit.config import Training
from skillkit.learn.environment import Environment, Observation
from skillkit.learn.policy import Policy
from skillkit.learn.symmetry import Symmetry

_CPU_HAS_BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _quickly(layers: nn.Module, inputs: Tensor) -> Tensor:
    """The hidden layers in bfloat16 where the CPU has it, which runs them 2 to 3 times as fast."""
    *hidden, last = layers.children()
    with torch.autocast("cpu", enabled=_CPU_HAS_BFLOAT16 and inputs.is_cpu):
        for layer in hidden:
            inputs = layer(inputs)
    outputs: Tensor = last(inputs.float())
    return outputs


class _Actor(GaussianMixin, Model):
    def __init__(self, policy: Policy, least_std: float, **spaces: Any) -> None:
        Model.__init__(self, **spaces)
        GaussianMixin.__init__(self, min_log_std=math.log(least_std), max_log_std=0.5)
        self.layers, self.log_std = policy.actor.layers, policy.log_std

    def compute(self, inputs: dict[str, Tensor], role: str = "") -> tuple[Tensor, dict[str, Any]]:
        return _quickly(self.layers, inputs["observations"]), {"log_std": self.log_std}


class _Critic(DeterministicMixin, Model):
    def __init__(self, policy: Policy, **spaces: Any) -> None:
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.layers = policy.critic.layers

    def compute(self, inputs: dict[str, Tensor], role: str = "") -> tuple[Tensor, dict[str, Any]]:
        return _quickly(self.layers, inputs["states"]), {}


class _Memory(RandomMemory):
    def sample_by_index(self, names: list[str], *, indexes: Any, mini_batches: int = 1) -> Any:
        """As skrl's, but `index_select` copies rows several times faster than indexing."""
        batches = indexes.to(self.device).tensor_split(mini_batches)
        return [
            [self.tensors_view[name].index_select(0, rows) for name in names] for rows in batches
        ]


class Learner:
    """Observations are normalised here, since skrl does not join its scalers across workers."""

    def __init__(
        self,
        policy: Policy,
        environment: Environment,
        settings: Training,
        symmetry: Symmetry | None = None,
    ) -> None:
        self.policy, self._environment, self._settings = policy, environment, settings
        self._symmetry, rollout = symmetry, environment.rollout
        skrl.logger.setLevel(logging.ERROR)
        if distributed.is_initialized():  # skrl starts only NCCL by itself, and has no setter
            config = skrl.config.torch
            config._is_distributed = True
            config._rank, config._world_size = distributed.get_rank(), distributed.get_world_size()
        sizes = (
            len(policy.actor.normalise.mean),
            len(policy.critic.normalise.mean),
            len(policy.log_std),
        )
        boxes = (gymnasium.spaces.Box(-np.inf, np.inf, (size,)) for size in sizes)
        spaces: dict[str, Any] = dict(
            zip(("observation_space", "state_space", "action_space"), boxes, strict=True)
        )
        spaces["device"] = rollout.device
        options = PPO_CFG(
            rollouts=settings.rollout,
            learning_epochs=settings.epochs,
            mini_batches=min(settings.minibatches, settings.rollout * rollout.envs),
            discount_factor=settings.discount,
            gae_lambda=settings.gae_lambda,
            learning_rate=settings.learning_rate,
            learning_rate_scheduler=KLAdaptiveLR,
            learning_rate_scheduler_kwargs={
                "kl_threshold": settings.kl,
                "kl_factor": 1.4,
                "lr_factor": 1.1,
                "min_lr": 1e-5,
                "max_lr": 2e-3,
            },
            grad_norm_clip=1.0,
            value_clip=0.0,
            value_loss_scale=10.0,
            entropy_loss_scale=settings.entropy,
            time_limit_bootstrap=True,
        )
        options.experiment.write_interval = options.experiment.checkpoint_interval = 0
        actor = _Actor(policy, settings.least_exploration, **spaces)
        self._agent = PPO(
            models={"policy": actor, "value": _Critic(policy, **spaces)},
            memory=_Memory(
                memory_size=settings.rollout, num_envs=rollout.envs, device=rollout.device
            ),
            cfg=options,
            **spaces,
        )
        self._agent.init()
        self._agent.enable_training_mode(True)
        self.optimizer: torch.optim.Optimizer = self._agent.optimizer
        self.optimizer.param_groups[0]["fused"] = True
        if symmetry:
            self.optimizer.register_step_pre_hook(lambda *_: symmetry.tie_gradients())
        self.averaged, self._updates = copy.deepcopy(policy), 0
        self.restart()

    def restart(self) -> None:
        self._observation = self._environment.reset()

    def calibrate(self) -> None:
        """Give new inputs their first statistics, before any update depends on them."""
        seen = []
        for _ in range(self._settings.rollout):
            with torch.no_grad():
                noise = torch.randn(len(self._observation.actor), len(self.policy.log_std))
                actions = self.policy.actor(self._observation.actor)
                actions += noise.to(actions) * self.policy.log_std.exp()
            self._observation = self._environment.step(actions).next
            seen.append(self._observation)
        self._update_normalisers(seen)
        self._average()

    def iterate(self) -> dict[str, float]:
        """Collect one rollout and learn from it."""
        agent, seen = self._agent, []
        inputs = self._normalised(self._observation)
        with torch.no_grad():
            for _ in range(self._settings.rollout):
                seen.append(self._observation)
                actions, _ = agent.act(*inputs, timestep=0, timesteps=0)
                step = self._environment.step(actions)
                following = self._normalised(step.next)
                final = following if step.final is step.next else self._normalised(step.final)
                agent.record_transition(
                    observations=inputs[0],
                    states=inputs[1],
                    actions=actions,
                    # Scaled so that values stay near 1 and need no normaliser of their own.
                    rewards=step.reward[:, None] * (1 - self._settings.discount),
                    next_observations=final[0],
                    next_states=final[1],
                    terminated=step.terminated[:, None],
                    truncated=step.truncated[:, None],
                    infos={},
                    timestep=0,
                    timesteps=0,
                )
                inputs, self._observation = following, step.next
        agent.update(timestep=0, timesteps=0)
        self._update_normalisers(seen[::4])
        self._average()
        losses = {f"ppo/{name.split(' / ')[1]}": v[-1] for name, v in agent.tracking_data.items()}
        agent.tracking_data.clear()
        return losses | self._environment.statistics()

    def _average(self) -> None:
        """Updates are noisy, and their running mean acts more steadily than the last of them."""
        self._updates += 1
        share = max(1 / self._settings.averaging, 5 / (self._updates + 4))
        pairs = self.averaged.state_dict().values(), self.policy.state_dict().values()
        for mean, latest in zip(*pairs, strict=True):
            mean.lerp_(latest, share)

    def _normalised(self, observation: Observation) -> tuple[Tensor, Tensor]:
        actor, critic = self.policy.actor, self.policy.critic
        return actor.normalise(observation.actor), critic.normalise(observation.critic)

    def _update_normalisers(self, seen: list[Observation]) -> None:
        for name in ("actor", "critic"):
            network = getattr(self.policy, name)
            inputs = torch.cat([getattr(each, name) for each in seen])
            if self._symmetry:
                inputs = self._symmetry.with_images(network, inputs)
            network.normalise.update(inputs)
