"""What describes a robot."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from skillkit.errors import unknown

Vector = np.ndarray


@dataclass(frozen=True)
class Joint:
    name: str
    axis: Vector
    limits: tuple[float, float]
    torque: float
    speed: float
    kp: float
    kd: float
    armature: float
    damping: float = 0.0
    rest: float = 0.0
    action_scale: float = 0.0


@dataclass(frozen=True)
class Link:
    name: str
    parent: str | None
    pos: Vector
    rotation: np.ndarray
    mass: float
    com: Vector
    inertia: np.ndarray
    joint: Joint | None
    meshes: Mapping[str, Vector]


@dataclass(frozen=True)
class Site:
    link: str
    pos: Vector


@dataclass(frozen=True)
class Collider:
    """A capsule from `start` to `end`, or a box about `start` if `half` is given."""

    link: str
    group: str
    start: Vector
    end: Vector
    radius: float = 0.0
    half: Vector | None = None


@dataclass(frozen=True)
class Hand:
    joints: tuple[str, ...]
    poses: Mapping[str, Vector]
    approach: Vector  # the way the open hand moves onto an object, in its own frame
    fist: Collider  # stands for the whole hand when a skill does not use it


@dataclass(frozen=True)
class HumanMap:
    skeleton: str
    scale: float
    chest: str
    bones: tuple[tuple[str, str], ...]
    joints: Mapping[str, tuple[str, Vector | None]]


@dataclass(frozen=True, eq=False)
class Robot:
    """Links are listed depth first, the root first; its first site is the root's frame."""

    name: str
    links: tuple[Link, ...]
    sites: Mapping[str, Site]
    feet: tuple[str, ...]
    hands: Mapping[str, Hand]
    limbs: Mapping[str, str]
    colliders: tuple[Collider, ...]
    collision_pairs: tuple[tuple[str, str], ...]
    human: HumanMap
    trip_speed: float = math.inf  # rad/s at which the real robot shuts itself down
    keypoints: Mapping[str, Site] = field(default_factory=dict)  # measured beside the links
    fists: frozenset[str] = field(default=frozenset())

    @cached_property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(link.joint for link in self.links if link.joint)

    @cached_property
    def joint_names(self) -> list[str]:
        return [joint.name for joint in self.joints]

    @cached_property
    def link_names(self) -> list[str]:
        return [link.name for link in self.links]

    @cached_property
    def body(self) -> Robot:
        """The robot without moving fingers."""
        return self.with_hands(())

    @property
    def root(self) -> str:
        return next(iter(self.sites))

    @property
    def moving_hands(self) -> list[str]:
        return [name for name in self.hands if name not in self.fists]

    @property
    def fingers(self) -> list[str]:
        return [joint for hand in self.moving_hands for joint in self.hands[hand].joints]

    @cached_property
    def within_trips(self) -> Robot:
        """The robot with no speed limit above `trip_speed`."""

        def capped(link: Link) -> Link:
            if link.joint is None:
                return link
            speed = min(link.joint.speed, self.trip_speed)
            return replace(link, joint=replace(link.joint, speed=speed))

        return replace(self, links=tuple(map(capped, self.links)))

    @property
    def ends(self) -> list[str]:
        """The sites whose paths a policy tracks most closely."""
        return [*self.feet, *self.hands]

    @property
    def parts(self) -> list[str]:
        """What contacts are reported for: each foot and hand, then the rest."""
        return [*self.ends, "body"]

    def site_index(self, name: str) -> int:
        if name not in self.sites:
            raise unknown("site", name, self.sites)
        return list(self.sites).index(name)

    def part_index(self, name: str) -> int:
        if name not in self.parts:
            raise unknown("part of the robot", name, self.parts)
        return self.parts.index(name)

    def hand(self, name: str) -> Hand:
        if name not in self.hands:
            raise unknown("hand", name, self.hands)
        return self.hands[name]

    def joint_indices(self, names: Collection[str]) -> list[int]:
        return [self.joint_names.index(name) for name in names]

    def pose_columns(self, joints: Collection[str]) -> list[int]:
        """Where the root and these joints stand in one of this robot's poses."""
        return [*range(7), *(7 + index for index in self.joint_indices(joints))]

    def per_joint(self, attribute: str) -> np.ndarray:
        return np.array([getattr(joint, attribute) for joint in self.joints], np.float32)

    def subtree(self, link_name: str) -> list[str]:
        names = [link_name]
        for link in self.links:
            if link.parent in names:
                names.append(link.name)
        return names

    def part_of(self, link_name: str) -> str:
        inside = (end for end in self.ends if link_name in self.subtree(self.sites[end].link))
        return next(inside, "body")

    def with_hands(self, moving: Collection[str]) -> Robot:
        """The robot with every other hand a rigid fist, which simulates much faster."""
        robot = self
        for name in self.moving_hands:
            if name not in moving:
                robot = _with_fist(robot, name)
        return robot


@cache  # robots hash by identity, and compiled kinematics are kept per robot
def _with_fist(robot: Robot, name: str) -> Robot:
    hand, wrist = robot.hands[name], robot.sites[name].link
    merged = robot.subtree(wrist)
    angles = dict(zip(hand.joints, hand.poses["closed"], strict=True))
    rigid = _merge([link for link in robot.links if link.name in merged], angles)
    links = (rigid if link.name == wrist else link for link in robot.links)
    colliders = (collider for collider in robot.colliders if collider.link not in merged)
    return replace(
        robot,
        links=tuple(link for link in links if link.name not in merged[1:]),
        colliders=(*colliders, hand.fist),
        fists=robot.fists | {name},
    )


def cross_matrix(vector: Vector) -> np.ndarray:
    return np.cross(np.eye(3), vector)


def turn_about(axis: Vector, angle: float) -> np.ndarray:
    cross = cross_matrix(axis)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def _merge(links: list[Link], angles: Mapping[str, float]) -> Link:
    """The first link, carrying the mass of its descendants at the given joint angles."""
    frames = {links[0].name: (np.zeros(3), np.eye(3))}
    for link in links[1:]:
        assert link.parent and link.joint
        pos, rotation = frames[link.parent]
        turned = turn_about(link.joint.axis, angles[link.joint.name])
        frames[link.name] = pos + rotation @ link.pos, rotation @ link.rotation @ turned
    masses = np.array([link.mass for link in links])
    centres = np.array([frames[link.name][0] + frames[link.name][1] @ link.com for link in links])
    com, inertia = masses @ centres / masses.sum(), np.zeros((3, 3))
    for link, centre in zip(links, centres, strict=True):
        rotation, lever = frames[link.name][1], cross_matrix(centre - com)
        inertia += rotation @ link.inertia @ rotation.T - link.mass * lever @ lever
    return replace(links[0], mass=float(masses.sum()), com=com, inertia=inertia)
