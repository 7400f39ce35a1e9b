"""Errors that a user can fix."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class SkillkitError(Exception):
    """A mistake in what was asked for. The message names the cause and the fix."""


class NotFoundError(SkillkitError):
    """Nothing has the name that was given."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SkillkitError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    if nearest:
        return NotFoundError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return NotFoundError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names) or '(none)'}.")


def blame(what: str, error: BaseException, file: Path, line: int | None = None) -> SkillkitError:
    """An error in a plugin's code, placed at the last line of the plugin that it passed through."""
    own = file.parent if file.stem == "__init__" else file
    for frame in traceback.extract_tb(error.__traceback__):
        if Path(frame.filename).is_relative_to(own):
            file, line = Path(frame.filename), frame.lineno
    if isinstance(error, SyntaxError):
        line = error.lineno
    cause = str(error) if isinstance(error, SkillkitError) else f"{type(error).__name__}: {error}"
    return SkillkitError(f"{what} ({file}{f':{line}' if line else ''}): {cause}")
