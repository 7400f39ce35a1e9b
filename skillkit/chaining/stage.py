"""One simulation of several skills' scenes, and each skill's view of its own part."""

import copy
from collections.abc import Collection, Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from skillkit.goals import Range
from skillkit.robots.kinematics import standing_pose
from skillkit.scene.bodies import Body, Scene
from skillkit.sim.interface import Reading, Setup, Simulator
from skillkit.sim.world import SUBSTEPS, World


def staged_name(step: int, body: str) -> str:
    return f"step{step}_{body}"


def merged(scenes: Sequence[Scene], origins: np.ndarray) -> Scene:
    bodies = []
    for step, (scene, origin) in enumerate(zip(scenes, origins, strict=True)):
        for body in map(copy.copy, scene.bodies):
            body.name, body.at = staged_name(step, body.name), body.at + origin
            bodies.append(body)
    return Scene(bodies, floor_friction=scenes[0].floor_friction)


class Stage:
    """The only writer of the simulator's state, and only in `begin`."""

    def __init__(self, world: World, simulator: Simulator) -> None:
        self.world, self.simulator = world, simulator
        self.fists = self._tensor(standing_pose(world.robot)[7:])
        for hand in map(world.robot.hand, world.robot.moving_hands):
            self.fists[world.robot.joint_indices(hand.joints)] = self._tensor(hand.poses["closed"])
        self.first_poses: list[np.ndarray] = []  # of the first environment, at each step

    def begin(self, scenes: Sequence[Scene], draws: np.ndarray) -> None:
        """`draws` (envs, 3, things), uniform in 0-1, fix the masses, resistances and frictions."""

        def drawn(row: int, spans: Sequence[Sequence[Range | None]]) -> Tensor:
            ends = [[(span or Range(1)).model_dump() for span in each] for each in spans]
            low, high = np.moveaxis(np.array(ends).reshape(len(scenes), -1, 2), -1, 0)
            return self._tensor(low + (high - low) * draws[:, row, : low.shape[1]])

        places = [[body_pose(body, 0) for body in scene.bodies] for scene in scenes]
        placement = self._tensor(np.reshape(places, (len(scenes), -1, 7)))
        setup = Setup(
            placement,
            drawn(0, [[body.mass for body in scene.bodies] for scene in scenes]),
            drawn(1, [[body.resistance for body in scene.bodies] for scene in scenes]),
            drawn(2, [[s.floor_friction, *(body.friction for body in s.bodies)] for s in scenes]),
        )
        envs = torch.arange(len(scenes), device=self.simulator.device)
        robot = torch.cat([self._tensor(standing_pose(self.world.robot)[:7]), self.fists])
        moving = [
            placement[:, index] if body.free else placement[:, index, :1] * 0
            for index, body in enumerate(self.world.scene.bodies)
            if body.mass
        ]
        qpos = torch.cat([robot.expand(len(envs), -1), *moving], 1)
        free = sum(body.free for body in self.world.scene.bodies)
        self.simulator.configure(envs, setup)
        self.simulator.write(envs, qpos, torch.zeros_like(qpos[:, 1 + free :]))
        self.first_poses = []
        self.step(qpos[:, None, 7 : len(robot)].expand(-1, SUBSTEPS, -1))

    def step(self, targets: Tensor) -> None:
        self.reading = self.simulator.step(targets)
        self.first_poses.append(self.reading.qpos[0].cpu().numpy().copy())

    def first_episode(self, scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        """The robot's poses and the bodies' in the first environment, whose scene is given."""

        def pose_of(body: Body, qpos: np.ndarray) -> np.ndarray:
            at = self.world.addresses.get(body.name, (0, 0))[0]
            return qpos[at : at + 7] if body.free else body_pose(body, qpos[at])

        bodies = [[pose_of(body, qpos) for body in scene.bodies] for qpos in self.first_poses]
        poses = np.array(self.first_poses)[:, : 7 + len(self.world.robot.joints)]
        return poses, np.reshape(bodies, (len(poses), -1, 7))

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.simulator.device)


def body_pose(body: Body, travel: float) -> np.ndarray:
    pos, rotation = body.frame_at(travel)
    return np.append(pos, Rotation.from_matrix(rotation).as_quat(scalar_first=True))


class Station:
    """A simulator of one skill's own world, in the frame where each robot began that skill.

    Setting its state does nothing: the stage runs on.
    """

    def __init__(self, stage: Stage, world: World, step: int, origins: np.ndarray) -> None:
        self._stage, self.device = stage, stage.simulator.device
        whole, robot = stage.world, world.robot
        self._joints = whole.robot.joint_indices(robot.joint_names)
        self._positions = whole.robot.pose_columns(robot.joint_names)
        self._velocities = [*range(6), *(6 + joint for joint in self._joints)]
        self._shift = np.zeros((len(origins), stage.reading.qpos.shape[1]))
        self._shift[:, :3] = origins
        for body in (body for body in world.scene.bodies if body.mass):
            position, velocity = whole.addresses[staged_name(step, body.name)]
            self._positions += range(position, position + 1 + 6 * body.free)
            self._velocities += range(velocity, velocity + 1 + 5 * body.free)
            self._shift[:, position : position + 3 * body.free] = origins[:, : 3 * body.free]
        solid = {b.name: staged_name(step, b.name) for b in world.scene.bodies if b.solid}
        self._rows = _indices(world.touchers, solid, whole.touchers, world.scene.names)
        self._columns = _indices(world.things, solid, whole.things, world.scene.names)

    def reading(self) -> Reading:
        whole = self._stage.reading
        qpos = whole.qpos - whole.qpos.new_tensor(self._shift)
        contact = torch.nn.functional.pad(whole.contact, (0, 1, 0, 1))
        return Reading(
            qpos[:, self._positions],
            whole.qvel[:, self._velocities],
            contact[:, self._rows][:, :, self._columns],
            whole.diverged,
        )

    def step(self, targets: Tensor) -> Reading:
        everything = self._stage.fists.repeat(*targets.shape[:2], 1)
        everything[..., self._joints] = targets
        self._stage.step(everything)
        return self.reading()

    def configure(self, envs: Tensor, setup: Setup) -> None: ...

    def write(self, envs: Tensor, qpos: Tensor, qvel: Tensor) -> None: ...

    def close(self) -> None: ...


def _indices(
    names: list[str], staged: dict[str, str], among: list[str], bodies: Collection[str]
) -> list[int]:
    """A marker, which nothing touches, gets the zeros that are padded on at the end."""
    return [
        -1 if name in bodies and name not in staged else among.index(staged.get(name, name))
        for name in names
    ]
