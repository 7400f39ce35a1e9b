"""Folders of described human motion, as the prior and the general tracker train on."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.motion.skeleton import SMPL, swap_sides

FPS = 20
# CMU subjects that neither the prior nor the general tracker ever trains on.
HELD_OUT_SUBJECTS = frozenset({"2", "7", "27", "39", "56", "111", "141"})
_COLUMNS = ("clip_id", "description", "file")


@dataclass(frozen=True)
class Clip:
    name: str
    description: str
    positions: np.ndarray  # (frames, 22, 3), metres

    def mirrored(self) -> Clip:
        return replace(
            self, description=swap_sides(self.description), positions=SMPL.mirrored(self.positions)
        )


def load_clips(folders: Sequence[Path], *, held_out: bool = False) -> list[Clip]:
    """The good clips of the training subjects, or those of the held-out ones."""
    clips = []
    for folder in folders:
        rows = [
            row
            for row in _index(folder / "index.csv")
            if (row.get("quality") or "ok").lower() == "ok"
            and (row.get("subject") in HELD_OUT_SUBJECTS) == held_out
        ]
        for file, group in groupby(rows, key=lambda row: row["file"]):
            clips += _clips_in(folder / file, list(group))
    if not clips:
        raise SkillkitError(f"No usable clip is listed in {', '.join(map(str, folders))}.")
    return clips


def _index(path: Path) -> Iterator[dict[str, str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except (OSError, UnicodeError) as error:
        raise SkillkitError(f"Cannot read the list of clips {path}: {error}.") from error
    for number, line in enumerate(lines):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator), [])
            header = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if set(_COLUMNS) <= set(header):
                body = io.StringIO("".join(lines[number + 1 :]), newline="")
                for cells in csv.reader(body, delimiter=separator, skipinitialspace=True):
                    if any(cell.strip() for cell in cells):
                        padded = cells + [""] * len(header)
                        yield dict(zip(header, map(str.strip, padded), strict=False))
                return
    raise SkillkitError(f"{path} needs a header with the columns {', '.join(_COLUMNS)}.")


def _clips_in(path: Path, rows: list[dict[str, str]]) -> list[Clip]:
    names = [row["clip_id"] for row in rows]
    try:
        with np.load(path, allow_pickle=False) as arrays:
            stored = [arrays[name] for name in names]
    except (OSError, KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise SkillkitError(f"Cannot read clip {names[0]!r} from {path}: {error}.") from error
    return [
        Clip(name, row["description"].lower(), _in_metres(array, f"Clip {name!r} in {path}"))
        for name, row, array in zip(names, rows, stored, strict=True)
    ]


def _in_metres(array: np.ndarray, place: str) -> np.ndarray:
    if array.shape[1:] != (len(SMPL.joints), 3) or len(array) < 2 or not np.isfinite(array).all():
        raise SkillkitError(f"{place} must be finite, of shape (frames, 22, 3), not {array.shape}.")
    positions = array.astype(np.float32) / (1000 if array.dtype.kind == "i" else 1)
    thigh = SMPL.bone_lengths(positions[0])[SMPL["left_knee"] - 1]
    if not 0.25 < thigh < 0.6:
        raise SkillkitError(
            f"{place} has a thigh of {thigh:.3g} m. Store integer millimetres or float metres."
        )
    # Whatever a body does, some part of it comes near the floor, and its pelvis stays above.
    heights = positions[..., 2]
    if abs(heights.min(1).min()) > 0.3 or np.median(heights[:, 0]) < 0.03:
        raise SkillkitError(f"{place} is not on the floor. Store it with Z up and the floor at 0.")
    return positions
