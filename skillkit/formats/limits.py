"""The largest motions that are read, and checks on the numbers in them."""

from typing import Any

import numpy as np

from skillkit.errors import SkillkitError

MAX_BYTES, MAX_FRAMES, MAX_SECONDS = 500_000_000, 250_000, 1800
MAX_VALUE = 1e9
_RATES = (1, 2000)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise SkillkitError(
            f"It holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES // 10**6} MB. Split it."
        )


def check_frames(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise SkillkitError(f"It has more than the limit of {MAX_FRAMES:,} frames. Split it.")
    if frames < 2:
        raise SkillkitError(f"A motion needs at least 2 frames, and this has {frames}.")


def check_timing(frames: int, fps: float) -> None:
    check_frames(frames)
    if not _RATES[0] <= fps <= _RATES[1]:
        raise SkillkitError(
            f"The frame rate must be from {_RATES[0]} to {_RATES[1]}, not {fps:g}. "
            "Give the true one with --fps."
        )
    if frames / fps > MAX_SECONDS:
        raise SkillkitError(
            f"At {fps:g} fps it lasts more than the limit of {MAX_SECONDS // 60} minutes. Split it."
        )


def numbers(name: str, value: Any, *shape: int | None) -> np.ndarray:
    """`value` as finite floats of `shape`, whose first axis is time and in which None is free."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise SkillkitError(f"The rows of `{name}` differ in length. Export it again.") from error
    if value is None or array.dtype.kind not in "fiu":
        raise SkillkitError(f"It needs an array of numbers named `{name}`.")
    sizes = zip(shape, array.shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (None, size) for wanted, size in sizes):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise SkillkitError(f"`{name}` has the shape {array.shape}, and must have ({expected}).")
    check_frames(len(array))
    if not array.size:
        raise SkillkitError(f"`{name}` is empty. Export it again.")
    with np.errstate(all="ignore"):
        array = array.astype(float)
    if len(bad := np.argwhere(~(np.abs(array) < MAX_VALUE))):
        raise SkillkitError(
            f"`{name}` is {array[tuple(bad[0])]} at index {bad[0].tolist()}, in frame {bad[0, 0]}. "
            "Mend or cut that frame."
        )
    return array


def stated_rate(value: Any) -> float | None:
    """The number in a file's `fps` entry, if it has one."""
    if value is None:
        return None
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError, OverflowError) as error:
        raise SkillkitError("Its `fps` must be one number.") from error
