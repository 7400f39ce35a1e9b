"""What the environment needs of a physics engine."""

from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

import torch
from torch import Tensor

from skillkit.errors import unknown
from skillkit.sim.opengl import prefer_offscreen, require_opengl
from skillkit.sim.world import World

ENGINES = ("genesis", "mujoco")


@dataclass(frozen=True)
class Setup:
    """What varies between episodes. Each tensor has a row for each environment being reset."""

    placement: Tensor  # (n, bodies, 7), the position and quaternion of those that are not free
    mass: Tensor  # (n, bodies)
    resistance: Tensor  # (n, bodies)
    friction: Tensor  # (n, things)
    link_mass: Tensor | None = None  # (n, the robot's links)
    gains: Tensor | None = None  # (n, 2, joints), factors on kp and kd


@dataclass(frozen=True)
class Reading:
    qpos: Tensor
    qvel: Tensor
    contact: Tensor  # (envs, touchers, things), the size of the net force in newtons
    diverged: Tensor  # (envs,)


class Simulator(Protocol):
    device: torch.device

    def configure(self, envs: Tensor, setup: Setup) -> None: ...

    def write(self, envs: Tensor, qpos: Tensor, qvel: Tensor) -> None: ...

    def step(self, targets: Tensor) -> Reading:
        """Advance one control step, with joint targets (envs, substeps, joints)."""

    def close(self) -> None: ...


def require_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise unknown("simulator", engine, ENGINES)
    if engine == "genesis":
        require_opengl()


def runs_on_gpu(engine: str) -> bool:
    return engine == "genesis" and torch.cuda.is_available()


def make_simulator(engine: str, world: World, envs: int) -> Simulator:
    require_engine(engine)
    prefer_offscreen()
    simulator: Simulator = import_module(f"skillkit.sim.{engine}_engine").Engine(world, envs)
    return simulator
