"""IK edits: a skill declares them, and the core solves them together with its guidance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from skillkit.errors import unknown
from skillkit.goals import Point
from skillkit.motion.guidance import Guidance
from skillkit.motion.plan import Plan


class Edit:
    """A change to the plan that IK sees and the prior does not."""

    def apply(self, plan: Plan) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Follow(Edit):
    """Move a site along straight lines between points, given by their times."""

    site: str
    points: Mapping[float, Point]
    rotation: np.ndarray | None = None

    def apply(self, plan: Plan) -> None:
        guidance = Guidance("", seconds=plan.seconds)
        guidance.follow(self.site, self.points, rotation=self.rotation).add_to(plan)


@dataclass(frozen=True)
class Reach(Edit):
    """Keep a site at a point from `start` to `end`."""

    site: str
    point: Point
    start: float
    end: float | None = None
    rotation: np.ndarray | None = None

    def apply(self, plan: Plan) -> None:
        end = plan.seconds if self.end is None else self.end
        Follow(self.site, {self.start: self.point, end: self.point}, self.rotation).apply(plan)


@dataclass(frozen=True)
class PlantFeet(Edit):
    """Keep every foot flat on the floor, where it is."""

    start: float = 0.0
    end: float | None = None

    def apply(self, plan: Plan) -> None:
        plan.planted[plan.span(self.start, self.end)] = True


@dataclass(frozen=True)
class Freeze(Edit):
    """Keep a limb, such as "left_arm", in its resting pose."""

    limb: str

    def apply(self, plan: Plan) -> None:
        if self.limb not in plan.robot.limbs:
            raise unknown("limb", self.limb, plan.robot.limbs)
        plan.frozen.append(self.limb)


@dataclass(frozen=True)
class AvoidScene(Edit):
    """Stay `clearance` metres from whatever may not be touched. Without this edit, 0.02."""

    clearance: float

    def apply(self, plan: Plan) -> None:
        plan.clearance = self.clearance
