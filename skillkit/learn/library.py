"""References packed into tensors, so that a step costs one lookup for all environments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from skillkit.errors import SkillkitError
from skillkit.goals import Goal, Range
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.kinematics import kinematics
from skillkit.rotations import to_matrix
from skillkit.scene.bodies import Scene
from skillkit.sim.world import World
from skillkit.state import Preview, ReferenceFrame


@dataclass(frozen=True)
class Episode:
    """A reference with the goal and the scene that it was made for."""

    reference: Reference
    scene: Scene = field(default_factory=Scene)
    goal: Goal = field(default_factory=lambda: Goal({}))


class Packing:
    """Named tensors side by side in one table, a row for each frame."""

    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        self._shapes, self._widths = shapes, [math.prod(shape) for shape in shapes.values()]

    def pack(self, columns: Mapping[str, Tensor]) -> Tensor:
        return torch.cat([columns[name].flatten(1) for name in self._shapes], 1)

    def unpack(self, table: Tensor) -> dict[str, Tensor]:
        named = zip(self._shapes.items(), table.split(self._widths, 1), strict=True)
        return {name: piece.reshape(len(table), *shape) for (name, shape), piece in named}


class Library:
    def __init__(self, world: World, episodes: Sequence[Episode], device: torch.device) -> None:
        def tensor(values: object) -> Tensor:
            return torch.as_tensor(np.array(values), dtype=torch.float32, device=device)

        def ranges(name: str) -> Tensor:
            bounds = [[getattr(b, name) or Range(1) for b in e.scene.bodies] for e in episodes]
            flat = [(span.low, span.high) for row in bounds for span in row]
            return tensor(flat).reshape(len(episodes), len(world.scene.bodies), 2)

        robot, references = world.robot, [episode.reference for episode in episodes]
        for episode in episodes:
            _require_same_topology(world, episodes[0], episode)
        self.lengths = torch.tensor([len(reference) for reference in references], device=device)
        self.firsts = self.lengths.cumsum(0) - self.lengths
        coordinates = zip(
            *(_coordinates(world, reference) for reference in references), strict=True
        )
        self.qpos, self.qvel = (tensor(np.concatenate(parts)) for parts in coordinates)
        self.body_joints = torch.tensor(robot.joint_indices(robot.body.joint_names), device=device)
        joint_pos = self.qpos[:, 7 + self.body_joints]
        solver = kinematics(robot.body, str(device))
        poses = torch.cat([self.qpos[:, :7], joint_pos], 1)
        sites = [solver.sites(solver.links(chunk)) for chunk in poses.split(4096)]
        stored = {
            name: tensor(np.concatenate([getattr(reference, name) for reference in references]))
            for name in ("body_poses", "travel", "stance", "guided", "closure")
        }
        body_poses = stored.pop("body_poses")
        unloaded = np.zeros(len(robot.body.joints))
        torques = [
            np.broadcast_to(
                unloaded if each.torque is None else each.torque, (len(each), len(unloaded))
            )
            for each in references
        ]
        columns = stored | {
            "torque": tensor(np.concatenate(torques)),
            "joint_pos": joint_pos,
            "joint_vel": self.qvel[:, 6 + self.body_joints],
            "root_vel": self.qvel[:, :3],
            "root_ang_vel": self.qvel[:, 3:6],
            "site_pos": torch.cat([pos for pos, _ in sites]),
            "site_rot": torch.cat([rotation for _, rotation in sites]),
            "body_pos": body_poses[..., :3],
            "body_rot": to_matrix(body_poses[..., 3:]),
        }
        self._packing = Packing({name: column.shape[1:] for name, column in columns.items()})
        self._table = self._packing.pack(columns)
        self._preview = ReferenceFrame(**columns).preview(robot)
        followed = zip(references, poses.split(self.lengths.tolist()), strict=True)
        self.original = torch.cat(
            [ours if each.original is None else tensor(each.original) for each, ours in followed]
        )
        self.starts = self.frame(self.firsts)
        self.placement = body_poses[self.firsts]
        self.mass, self.resistance = ranges("mass"), ranges("resistance")
        floors = [[e.scene.floor_friction.model_dump()] for e in episodes]
        self.friction = torch.cat([tensor(floors), ranges("friction")], 1)
        self.goals = {name: tensor([e.goal[name] for e in episodes]) for name in episodes[0].goal}
        self.events = {
            name: tensor([reference.events[name] for reference in references])
            for name in references[0].events
        }
        self.goal_vectors = tensor([np.hstack([[], *e.goal.values()]) for e in episodes])
        rows = self.firsts[:, None] + tensor([_key_frames(each) for each in references]).long()
        parts = torch.arange(rows.shape[1])
        self.waypoints = torch.cat(
            [self._preview.vectors[rows, parts], columns["guided"][rows, parts, None]], -1
        )

    def frame(self, rows: Tensor) -> ReferenceFrame:
        return ReferenceFrame(**self._packing.unpack(self._table.index_select(0, rows)))

    def preview(self, rows: Tensor) -> Preview:
        return Preview(self._preview.vectors[rows], self._preview.stance[rows])


def _key_frames(reference: Reference) -> list[int]:
    """When the root and each end matter most: at the grasp, or else midway through their cues."""
    frames = []
    for guided in reference.guided.T:
        when = np.flatnonzero(guided) if guided.any() else np.zeros(1, int)
        wanted = reference.events.get("grasp", np.median(when) / REFERENCE_FPS) * REFERENCE_FPS
        frames.append(int(when[np.abs(when - wanted).argmin()]))
    return frames


def _require_same_topology(world: World, first: Episode, episode: Episode) -> None:
    if episode.scene.topology() != world.scene.topology():
        raise SkillkitError(
            "The skill's scenes differ in their objects or sizes. Only positions, yaw, mass, "
            "friction and resistance may depend on the goal."
        )
    ours, theirs = first.reference, episode.reference
    if theirs.hand_poses != ours.hand_poses or set(theirs.events) != set(ours.events):
        raise SkillkitError(
            "The skill's guidance must use the same hands and events for every goal."
        )


def _coordinates(world: World, reference: Reference) -> tuple[np.ndarray, np.ndarray]:
    """The simulator's positions and velocities at each frame."""
    moving = [reference.poses] + [
        reference.body_poses[:, index] if body.free else reference.travel[:, [index]]
        for index, body in enumerate(world.scene.bodies)
        if body.mass
    ]
    velocities = []
    for pose in moving:
        rate = np.gradient(pose, axis=0) * REFERENCE_FPS
        if pose.shape[1] >= 7:
            turned = Rotation.from_quat(pose[:, 3:7], scalar_first=True)
            steps = np.pad((turned[:-1].inv() * turned[1:]).as_rotvec(), [(1, 1), (0, 0)], "edge")
            rate = np.hstack(
                [rate[:, :3], (steps[1:] + steps[:-1]) * REFERENCE_FPS / 2, rate[:, 7:]]
            )
        velocities.append(rate)
    qvel = np.hstack(velocities)
    if np.abs(qvel[0, :3]).max() < 0.05:  # it starts at rest, rather than cut from mid-stride
        qvel[0] = 0
    return np.hstack(moving), qvel
