"""A skill as a Gymnasium vector environment, for trainers of your own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from skillkit.config import Overrides, require_within
from skillkit.dreams import Purpose, all_rejected, dream_goals
from skillkit.learn.course import build_environment
from skillkit.learn.drive import ACTION_LIMIT
from skillkit.learn.environment import Environment
from skillkit.plugins import LoadedSkill, Origin
from skillkit.sim.interface import require_engine
from skillkit.skill_course import SkillCourse


class SkillEnv(VectorEnv):
    """Episodes restart in the step that ends them; `info["final_obs"]` has their last observation.

    `info["critic_obs"]` is the critic's observation, and `state` the `State` that hooks see.
    """

    def __init__(self, environment: Environment) -> None:
        self._environment, rollout = environment, environment.rollout
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = rollout.envs
        self.observation_layout, self.action_names = environment.actor_layout, rollout.action_names
        size = sum(size for _, size in self.observation_layout)
        self.single_observation_space = Box(-np.inf, np.inf, (size,))
        self.single_action_space = Box(-ACTION_LIMIT, ACTION_LIMIT, (len(self.action_names),))
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def state(self) -> Any:
        return self._environment.rollout.state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self._environment.rollout.generator.manual_seed(seed)
            self._environment.starts.difficulty.zero_()
        observation = self._environment.reset()
        return observation.actor.cpu().numpy(), {"critic_obs": observation.critic.cpu().numpy()}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        batch = torch.as_tensor(
            actions, dtype=torch.float32, device=self._environment.rollout.device
        )
        if batch.shape != self.action_space.shape or not batch.isfinite().all():
            raise ValueError(f"Actions must be finite and of shape {self.action_space.shape}.")
        step = self._environment.step(batch.detach(), promptly=True)
        values = step.next.actor, step.reward, step.terminated, step.truncated
        observation, reward, terminated, truncated = (value.cpu().numpy() for value in values)
        info = {"critic_obs": step.next.critic.cpu().numpy()}
        if (ended := terminated | truncated).any():
            info |= {"final_obs": step.final.actor.cpu().numpy(), "_final_obs": ended}
        return observation, reward, terminated, truncated, info

    def close_extras(self, **options: Any) -> None:
        self._environment.rollout.simulator.close()


def make_env(
    skill: Origin,
    num_envs: int = 120,
    *,
    seed: int = 0,
    sim: str = "genesis",
    settings: Overrides | None = None,
    extensions: Sequence[Origin] = (),
) -> SkillEnv:
    """The environment that `train` uses, on `train.references` goals dreamed in this process."""
    require_within("num_envs", num_envs, 1, 65_536)
    require_within("seed", seed)
    require_engine(sim)
    loaded = LoadedSkill(skill, settings, extensions)
    dreams = list(dream_goals(loaded, seed, Purpose.TRAIN, range(loaded.config.train.references)))
    episodes = [dream.episode for dream in dreams if dream.episode]
    if not episodes:
        raise all_rejected([draw for dream in dreams for draw in dream.draws])
    environment = build_environment(SkillCourse(loaded), episodes, sim, num_envs)
    environment.rollout.disturbances = loaded.config.train.disturbances
    environment.rollout.generator.manual_seed(seed)
    return SkillEnv(environment)
