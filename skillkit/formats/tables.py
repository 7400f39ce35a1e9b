"""A table of numbers, as a program wrote it or as a spreadsheet saved it again."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.limits import MAX_FRAMES, MAX_VALUE, check_frames

_SEPARATORS = ",;\t| "
_OPENING_LINES, _OPENING_BYTES = 30, 200_000


@dataclass(frozen=True)
class Table:
    header: list[str]  # a name for each column, which may be empty
    values: np.ndarray
    lines: list[int]  # where each row is in the file


def text_lines(path: Path) -> Iterator[str]:
    # Only titles and names can hold anything but ASCII, so no number is lost to `replace`.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def to_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def to_numbers(cells: list[str], line: int) -> np.ndarray:
    """The cells' finite values."""
    values = np.array([to_number(cell) for cell in cells], float)
    if len(bad := np.flatnonzero(~(np.abs(values) < MAX_VALUE))):
        found = repr(cells[bad[0]][:30]) if cells[bad[0]] else "nothing"
        raise SkillkitError(
            f"Line {line} has {found} as value {bad[0] + 1}, where a finite number must be. "
            "Mend or remove that line."
        )
    return values


def widest_row(path: Path) -> tuple[int, str]:
    """The most numbers in one of the opening rows, and the separator that gives them."""
    opening = [
        line[:_OPENING_BYTES]
        for line in islice(filter(str.strip, text_lines(path)), _OPENING_LINES)
    ]
    counts = {
        separator: max((_count(row) for _, row in _rows(iter(opening), separator)), default=0)
        for separator in _SEPARATORS
    }
    separator = max(counts, key=counts.__getitem__)
    return counts[separator], separator


def read_table(path: Path) -> Table:
    headers: list[list[str]] = [[]]
    rows: list[np.ndarray] = []
    lines: list[int] = []
    if sum(1 for line in text_lines(path) if line.strip()) > MAX_FRAMES + _OPENING_LINES:
        check_frames(MAX_FRAMES + 1)
    for line, cells in _rows(text_lines(path), widest_row(path)[1]):
        filled = [index for index, cell in enumerate(cells) if cell]
        if not rows and _is_heading([cells[index] for index in filled]):
            headers.append(cells)
            continue
        if not rows:
            used = filled  # the other columns are margins and gaps
        columns = sorted(index for index in {*used, *filled} if index <= filled[-1])
        rows.append(to_numbers([cells[index] for index in columns], line))
        lines.append(line)
    if not rows:
        raise SkillkitError("It has no rows of numbers. Save it as CSV, in UTF-8.")
    widths = np.array([len(row) for row in rows])
    width = int(np.bincount(widths).argmax()) if len(rows) > 2 else int(widths.max())
    if len(bad := np.flatnonzero(widths != width)):
        raise SkillkitError(
            f"Line {lines[bad[0]]} has {widths[bad[0]]} values and the others have {width}. "
            "The file may be cut short: mend or remove that line."
        )
    return Table(_header(headers, used), np.array(rows), lines)


def _header(headings: list[list[str]], columns: list[int]) -> list[str]:
    """The fullest heading, unless it is only a title. It may lack a name for the index."""
    cells = max(headings, key=lambda cells: sum(map(bool, cells)))
    if sum(map(bool, cells)) < len(columns) / 2:
        return [""] * len(columns)
    shift = min(0, max(index for index, cell in enumerate(cells) if cell) - columns[-1])
    return [cells[index + shift] if index + shift >= 0 else "" for index in columns]


def _rows(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, 1):
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:  # a cell of many kilobytes, as the wrong separator gives
            cells = [line]
        cells = [cell.strip() for cell in cells]
        if separator == " " and cells[:1] == ["#"] and not _count(cells):  # NumPy's header
            cells = cells[1:]
        comment = line.lstrip(' "').startswith("#") and _count(cells) == 0 and len(cells) < 8
        if any(cells) and not comment:
            yield number, cells


def _count(cells: list[str]) -> int:
    return sum(to_number(cell) is not None for cell in cells)


def _is_heading(cells: list[str]) -> bool:
    """A title or a header, which may just number the columns."""
    numbered = any(cells[-8:] == [str(len(cells) - k + n) for n in range(8)] for k in (7, 8, 9, 10))
    return numbered or _count(cells) < 4 or 2 * _count(cells) < len(cells)
