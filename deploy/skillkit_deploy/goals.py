"""Checking a goal against the region that the policy was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skillkit_deploy.errors import DeployError

# No measurement hits a coordinate that training never varied, so one this close is moved onto it.
_SNAP = 0.02


@dataclass(frozen=True)
class GoalField:
    name: str
    low: np.ndarray
    high: np.ndarray

    def __str__(self) -> str:
        return f"{self.name} from {_text(self.low)} to {_text(self.high)}"

    def checked(self, value: Any) -> list[float]:
        try:
            numbers = np.array(value, float).reshape(self.low.shape)
        except (TypeError, ValueError) as error:
            wanted = "X,Y,Z" if len(self.low) == 3 else "one number"
            raise DeployError(f"The goal {self.name!r} needs {wanted}, not {value!r}.") from error
        nearest = numbers.clip(self.low, self.high)
        if not (abs(numbers - nearest) <= 1e-6 + _SNAP * (self.low == self.high)).all():
            raise DeployError(
                f"The goal {_text(numbers)} is outside the trained region, {self}. "
                "Move the robot or the object, or train on a wider region."
            )
        return nearest.tolist()


def middle(fields: Sequence[GoalField]) -> dict[str, Any]:
    return {field.name: (field.low + field.high) / 2 for field in fields}


def checked_goal(fields: Sequence[GoalField], goal: Any) -> dict[str, list[float]]:
    """`goal` maps names to values. A lone field's value may come bare, or under the name ""."""
    given = dict(goal) if isinstance(goal, Mapping) else {"": goal}
    if list(given) == [""] and len(fields) == 1:
        given = {fields[0].name: given[""]}
    if set(given) != {field.name for field in fields}:
        if not fields:
            raise DeployError("This bundle takes no goal. Leave out --goal.")
        raise DeployError(f"Give --goal NAME=VALUE for each of: {'; '.join(map(str, fields))}.")
    return {field.name: field.checked(given[field.name]) for field in fields}


def flat(goal: Mapping[str, list[float]]) -> np.ndarray:
    return np.array([number for numbers in goal.values() for number in numbers], float)


def _text(numbers: np.ndarray) -> str:
    return ",".join(f"{number:g}" for number in numbers)
