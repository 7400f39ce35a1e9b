"""What a motion format must offer, and how one is found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from skillkit.discovery import installed, load_entry_point
from skillkit.errors import SkillkitError
from skillkit.formats.trajectory import Trajectory
from skillkit.motion.skeleton import SMPL
from skillkit.robots.model import Robot

LANDMARKS = tuple(
    f"{side}_{joint}"
    for side in ("left", "right")
    for joint in ("hip", "knee", "ankle", "foot", "shoulder", "elbow", "wrist")
)
SMPL_LANDMARKS = [SMPL[name] for name in LANDMARKS]


@dataclass(frozen=True)
class HumanMotion:
    """A person's motion, in any unit and with any axis up. A `foot` is the ball or the toe."""

    fps: float
    positions: np.ndarray  # (frames, LANDMARKS, 3)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """What the user said about a file. None leaves a matter to the file and the physics."""

    robot: Robot
    fps: float | None = None
    up: str | None = None
    sample: int | None = None

    def frame_rate(self, stated: float | None, usual: float = 30.0) -> tuple[float, str]:
        """The rate to use, and a note on where it is from."""
        if self.fps is not None:
            return self.fps, f"{self.fps:g} fps, as given."
        if stated is not None:
            return stated, f"The file states {stated:g} fps."
        return usual, f"The file states no rate: took the format's {usual:g} fps. --fps sets it."

    def choose_sample(self, count: int) -> tuple[int, tuple[str, ...]]:
        index = self.sample or 0
        if not 0 <= index < count:
            raise SkillkitError(f"It has {count} samples, counted from 0, and no --sample {index}.")
        note = f"Sample {index} of the {count} in the file, counted from 0. --sample picks another."
        return index, (note,) * (count > 1)


@dataclass(frozen=True)
class MotionFormat:
    """Installed under the entry point group `skillkit.formats`.

    A file is taken for this format if it has one of the `suffixes` and `recognises` agrees.
    `read` may return joints in any order, and more of them than the robot has.
    """

    read: Callable[[Path, Request], Trajectory | HumanMotion]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[Path], bool] = lambda path: True
    write: Callable[[Trajectory, Path], None] | None = None


@cache
def load_format(name: str) -> MotionFormat:
    loaded = load_entry_point("format", name)
    if not isinstance(loaded, MotionFormat):
        raise SkillkitError(f"The entry point of the format {name!r} is not a MotionFormat.")
    return loaded


def full_name(name: str, path: Path) -> str:
    """The installed name for what a user typed: `Kimodo` with a .csv file is `kimodo-csv`."""
    plain = name.strip().lower().replace("_", "-")
    options = (name, plain, f"{plain}-{path.suffix[1:].lower()}")
    return next(filter(installed("format").__contains__, options), name)


def working_formats() -> tuple[dict[str, MotionFormat], list[str]]:
    """The formats that load, and what is wrong with each of the others."""
    working, faults = {}, []
    for name in installed("format"):
        try:
            working[name] = load_format(name)
        except SkillkitError as error:
            faults.append(str(error))
    return working, faults
