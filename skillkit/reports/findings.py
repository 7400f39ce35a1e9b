"""What a report knows about one run: its episodes, their frames and its training log."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkit.errors import SkillkitError
from skillkit.trained import Trained

Line = dict[str, float]


@dataclass(frozen=True)
class Findings:
    name: str
    trained: Trained
    log: list[Line]
    rows: list[dict[str, Any]]
    summary: dict[str, Any]
    filmstrips: dict[str, bytes]  # a PNG for each outcome

    def episodes_of(self, outcome: str) -> list[int]:
        return [row["episode"] for row in self.rows if row["outcome"] == outcome]


def read_log(path: Path) -> list[Line]:
    """A training log, without lines that a crash cut short or that a resumed run went back over."""
    try:
        texts = path.read_bytes().splitlines() if path.exists() else []
    except OSError as error:
        raise SkillkitError(f"Cannot read {path}: {error.strerror}.") from error
    lines: list[Line] = []
    for text in texts:
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            line = {name: float(value) for name, value in json.loads(text).items()}
            samples, line["minutes"] = line["samples"], line["seconds"] / 60
            while lines and lines[-1]["samples"] > samples:
                lines.pop()
            lines.append(line)
    return lines
