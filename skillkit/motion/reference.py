"""A reference: everything an episode follows, at the control rate."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from skillkit import storage

REFERENCE_FPS = 50


@dataclass(frozen=True)
class Reference:
    """Arrays have a row per frame. A pose is a position, a quaternion (wxyz) and any joints."""

    joint_names: list[str]
    poses: np.ndarray  # (frames, 7 + joints), fingers included where a hand is used
    stance: np.ndarray  # (frames, feet)
    seated: np.ndarray  # (frames,), the scene rather than the feet carries the robot
    guided: np.ndarray  # (frames, 1 + feet + hands), whether the root and each end is guided
    closure: np.ndarray  # (frames, used hands), 0 open to 1 closed
    body_poses: np.ndarray  # (frames, bodies, 7)
    travel: np.ndarray  # (frames, bodies), along each body's joint
    hand_poses: dict[str, list[str]]
    events: dict[str, float]
    goal_error: float  # metres; the furthest a guided site is from its target
    penetration: float  # metres; the deepest the robot is in anything it may not touch
    original: np.ndarray | None = None  # (frames, 7 + body joints), if `poses` were repaired
    torque: np.ndarray | None = None  # (frames, body joints), for the forces it is to exert

    def __len__(self) -> int:
        return len(self.poses)

    @property
    def seconds(self) -> float:
        return (len(self) - 1) / REFERENCE_FPS

    def save(self, path: Path, **notes: Any) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        record = {name: value for name, value in values.items() if name not in arrays}
        storage.write_arrays(path, "reference", arrays, record | {"fps": REFERENCE_FPS, **notes})

    @classmethod
    def load(cls, path: Path) -> Reference:
        return cls.load_with_notes(path)[0]

    @classmethod
    def load_with_notes(cls, path: Path) -> tuple[Reference, dict[str, Any]]:
        arrays, notes = storage.read_arrays(path, "reference")
        notes |= arrays
        return cls(**{field.name: notes.pop(field.name, None) for field in fields(cls)}), notes
