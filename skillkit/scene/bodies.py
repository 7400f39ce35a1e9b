"""A scene is a few rigid bodies: fixed, free, or on one slide or hinge."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from skillkit.errors import SkillkitError, unknown
from skillkit.goals import Point, Range, Span
from skillkit.robots.model import turn_about

Triple = tuple[float, float, float]
Z_AXIS = np.array([0.0, 0.0, 1.0])


def as_point(point: Point, what: str) -> np.ndarray:
    array = np.array(point, float)
    if array.shape != (3,) or not np.isfinite(array).all():
        raise SkillkitError(f"{what} must be three finite numbers (x, y, z), not {point!r}.")
    return array


@dataclass(frozen=True)
class Shape:
    """A convex piece of a body. `half` is half its extent; round shapes run along their z."""

    kind: Literal["box", "cylinder", "capsule", "sphere", "mesh"]
    half: Triple
    pos: Triple = (0, 0, 0)
    quat: tuple[float, float, float, float] = (1, 0, 0, 0)
    vertices: tuple[Triple, ...] = ()

    def __post_init__(self) -> None:
        if not all(0 < half < 50 for half in self.half):
            sizes = tuple(2 * half for half in self.half)
            raise SkillkitError(f"A {self.kind}'s sizes must be positive metres, not {sizes}.")


@dataclass(frozen=True)
class Articulation:
    """A slide (metres) or hinge (radians) through the body's origin, from 0 up to `travel`."""

    kind: Literal["slide", "hinge"]
    axis: Triple
    travel: float
    stiffness: float = 0.0
    damping: float = 1.0


class Body:
    """One rigid object.

    It is fixed unless it has a `mass`. `mass`, `friction` and a joint's `resistance` (N or Nm) may
    be ranges, drawn anew in every episode. `touch` names the robot's parts that references may
    bring into contact with it; the simulator always collides all of them, unless it is not
    `solid`. `grip` is where a hand holds it, and references also stay out of `keep_out`.
    """

    def __init__(
        self,
        name: str,
        shapes: Sequence[Shape],
        *,
        at: Point,
        yaw: float = 0.0,
        mass: Span | None = None,
        friction: Span = (0.7, 1.0),
        joint: Articulation | None = None,
        resistance: Span = 0.0,
        solid: bool = True,
        touch: Sequence[str] = (),
        grip: Point = (0, 0, 0),
        keep_out: Sequence[Shape] = (),
        color: Triple = (0.85, 0.35, 0.2),
    ) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name == "floor":
            raise SkillkitError(f"{name!r} cannot name an object. Use a word such as 'bottle'.")
        self.name, self.shapes, self.keep_out = name, tuple(shapes), tuple(keep_out)
        self.at, self.yaw = as_point(at, f"The position of {name!r}"), float(yaw)
        self.mass = None if mass is None else Range.model_validate(mass)
        self.friction = Range.model_validate(friction)
        self.resistance = Range.model_validate(resistance)
        self.joint, self.solid, self.color = joint, solid, color
        self.touch = (touch,) if isinstance(touch, str) else tuple(touch)
        self.grip = as_point(grip, f"The grip of {name!r}")
        if (joint and self.mass is None) or (self.mass and self.mass.low <= 0):
            raise SkillkitError(f"{name!r} moves, so it needs a mass above zero.")
        if not 0.05 <= self.friction.low <= self.friction.high <= 5:
            raise SkillkitError(f"The friction of {name!r} must lie between 0.05 and 5.")

    @property
    def free(self) -> bool:
        return self.mass is not None and self.joint is None

    @property
    def rotation(self) -> np.ndarray:
        return turn_about(Z_AXIS, self.yaw)

    def frame_at(self, travel: float) -> tuple[np.ndarray, np.ndarray]:
        """Position and rotation with the joint moved by `travel`."""
        if self.joint is None:
            return self.at, self.rotation
        axis = np.array(self.joint.axis, float)
        if self.joint.kind == "slide":
            return self.at + self.rotation @ axis * travel, self.rotation
        return self.at, self.rotation @ turn_about(axis, travel)

    def topology(self) -> tuple[Any, ...]:
        """What cannot differ between the environments of one batch."""
        return self.name, self.shapes, self.free, self.joint, self.solid

    def __repr__(self) -> str:
        fields = {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}
        return f"Body({fields})"


class Scene:
    """The floor and the given bodies. Furniture made of several bodies can be passed whole."""

    def __init__(self, *items: Body | Iterable[Body], floor_friction: Span = (0.7, 1.0)) -> None:
        self.bodies = [b for item in items for b in ([item] if isinstance(item, Body) else item)]
        self.names = [body.name for body in self.bodies]
        self.floor_friction = Range.model_validate(floor_friction)
        for name in self.names:
            if self.names.count(name) > 1:
                raise SkillkitError(f"Two objects are named {name!r}. Give each its own name.")

    def index(self, name: str) -> int:
        if name not in self.names:
            raise unknown("object", name, self.names)
        return self.names.index(name)

    def __getitem__(self, name: str) -> Body:
        return self.bodies[self.index(name)]

    def topology(self) -> list[tuple[Any, ...]]:
        return [body.topology() for body in self.bodies]

    def __repr__(self) -> str:
        return f"Scene({self.bodies}, floor_friction={self.floor_friction!r})"
