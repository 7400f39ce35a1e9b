"""The syntax of BVH. Any joint may have position channels, as Blender's exports do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.limits import check_frames
from skillkit.formats.tables import text_lines, to_numbers

_MAX_JOINTS = 2000
_CHANNEL = re.compile("[xyz](position|rotation)")
_STATEMENT = re.compile(r"[{}]|(?:(?!\s(?:OFFSET|CHANNELS|JOINT|End Site)\b)[^{}])+")


@dataclass
class Node:
    name: str  # empty for an End Site
    parent: int | None
    offset: np.ndarray = field(default_factory=lambda: np.zeros(3))
    channels: dict[str, int] = field(default_factory=dict)  # the column of each, in their order


def parse_bvh(path: Path) -> tuple[list[Node], np.ndarray, float]:
    """The nodes, parents first, a row of channel values for each frame, and the frame time."""
    lines = ((number, line) for number, line in enumerate(text_lines(path), 1) if line.strip())
    nodes = _hierarchy(lines)
    frames, frame_time = (_labelled(lines, label) for label in ("Frames", "Frame Time"))
    check_frames(int(frames))
    width = sum(len(node.channels) for node in nodes)
    rows: list[np.ndarray] = []
    for number, line in lines:
        if len(rows) == frames:
            raise SkillkitError(
                f"It states {frames:.0f} frames, and line {number} is one more. Mend `Frames:`."
            )
        if len(cells := line.split()) != width:
            raise SkillkitError(
                f"Line {number} has {len(cells)} values for {width} channels. "
                "The file may be cut short: export it again."
            )
        rows.append(to_numbers(cells, number))
    if len(rows) != frames:
        raise SkillkitError(
            f"It states {frames:.0f} frames and has {len(rows)}. It may be cut short: export it "
            "again, or mend `Frames:`."
        )
    return nodes, np.array(rows), frame_time


def _hierarchy(lines: Iterator[tuple[int, str]]) -> list[Node]:
    nodes: list[Node] = []
    inside: list[int] = []
    columns, announced = 0, False
    for number, line in lines:
        for words in filter(None, map(str.split, _STATEMENT.findall(line))):
            keyword, rest = words[0].upper(), words[1:]
            if keyword == "{" and announced:
                inside.append(len(nodes) - 1)
                announced = False
            elif announced:
                raise _unexpected(number, words)
            elif keyword in (("JOINT", "END") if inside else ("ROOT",)) and (inside or not nodes):
                name = "" if keyword == "END" else " ".join(rest)
                nodes.append(Node(name, inside[-1] if inside else None))
                announced = True
            elif keyword == "OFFSET" and inside and len(rest) == 3:
                nodes[inside[-1]].offset = to_numbers(rest, number)
            elif keyword == "CHANNELS" and inside and not nodes[inside[-1]].channels:
                names = [name.lower() for name in rest[1:]]
                if rest[:1] != [str(len(set(filter(_CHANNEL.fullmatch, names))))] or (
                    rest[0] != str(len(names))
                ):
                    raise _unexpected(number, words)
                nodes[inside[-1]].channels = {name: columns + i for i, name in enumerate(names)}
                columns += len(names)
            elif keyword == "}" and inside:
                inside.pop()
            elif keyword == "MOTION" and nodes and not inside:
                return nodes
            elif keyword != "HIERARCHY" or nodes:
                raise _unexpected(number, words)
            if len(nodes) > _MAX_JOINTS:
                raise SkillkitError(f"It has more than the limit of {_MAX_JOINTS:,} joints.")
    raise SkillkitError("It ends before its MOTION section. It may be cut short: export it again.")


def _labelled(lines: Iterator[tuple[int, str]], label: str) -> float:
    number, line = next(lines, (0, ""))
    name, _, value = line.partition(":")
    if name.lower().split() != label.lower().split():
        place = f"Line {number}" if number else "The line after its last"
        raise SkillkitError(f"{place} must start with `{label}:`. Export it again.")
    return float(to_numbers([value.strip()], number)[0])


def _unexpected(number: int, words: list[str]) -> SkillkitError:
    return SkillkitError(
        f"Line {number} has {' '.join(words)[:80]!r}, which a BVH of one skeleton cannot have "
        "there. Export it again."
    )
