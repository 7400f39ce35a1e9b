"""Goals, and the ranges and regions that they are drawn from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, model_serializer, model_validator

from skillkit.errors import unknown

Point = np.ndarray | Sequence[float]


class Range(BaseModel):
    """An interval that a value is drawn from, uniformly. In settings: `[low, high]` or a number."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    low: float
    high: float

    def __init__(self, low: float, high: float | None = None) -> None:
        super().__init__(low=low, high=low if high is None else high)

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            value = value, value
        if isinstance(value, list | tuple) and len(value) == 2:
            return {"low": value[0], "high": value[1]}
        if not isinstance(value, Range) and not (
            isinstance(value, dict) and set(value) == {"low", "high"}
        ):
            raise ValueError("give one number or [low, high]")
        return value

    @model_validator(mode="after")
    def _ordered(self) -> Range:
        if self.low > self.high:
            raise ValueError(f"its low end {self.low} is above its high end {self.high}")
        return self

    @model_serializer
    def _as_pair(self) -> list[float]:
        return [self.low, self.high]

    def sample(self, rng: np.random.Generator) -> float:
        return float(rng.uniform(self.low, self.high))


class GoalRange(Range):
    """A `Range` that is part of the goal, so that the motion can depend on the number drawn."""

    def __init__(self, low: float, high: float | None = None) -> None:
        super().__init__(low, high)  # restated, or type checkers would demand keywords


Span = Range | float | tuple[float, float]


class Region(BaseModel):
    """A box that a point is drawn from, uniformly."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    x: Range
    y: Range
    z: Range

    def __init__(self, x: Span = 0, y: Span = 0, z: Span = 0, **unexpected: Any) -> None:
        super().__init__(x=x, y=y, z=z, **unexpected)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        return np.array([axis.sample(rng) for axis in (self.x, self.y, self.z)])


class Goal(Mapping[str, Any]):
    """One draw of each `Region` (a point) and `GoalRange` (a number) in a config, by name."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = dict(values)

    @classmethod
    def sample(cls, config: BaseModel, rng: np.random.Generator) -> Goal:
        return cls({k: v.sample(rng) for k, v in config if isinstance(v, Region | GoalRange)})

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        return value.copy() if isinstance(value, np.ndarray) else value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._values:
            raise unknown("goal field", name, self._values)
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return ", ".join(f"{name}={np.round(value, 3).tolist()}" for name, value in self.items())

    def plain(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self.items()}


def goal_bounds(config: BaseModel) -> dict[str, tuple[list[float], list[float]]]:
    """The lowest and highest values of each field of the goal: three for a point, or one."""
    spans = {
        name: [field.x, field.y, field.z] if isinstance(field, Region) else [field]
        for name, field in config
        if isinstance(field, Region | GoalRange)
    }
    return {name: ([s.low for s in axes], [s.high for s in axes]) for name, axes in spans.items()}


def up(metres: float) -> np.ndarray:
    """An offset along +z."""
    return np.array([0.0, 0.0, metres])


def ahead(metres: float) -> np.ndarray:
    """An offset along +x, the way the robot faces at the start."""
    return np.array([metres, 0.0, 0.0])


def left(metres: float) -> np.ndarray:
    """An offset along +y."""
    return np.array([0.0, metres, 0.0])
