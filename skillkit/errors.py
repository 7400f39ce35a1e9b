"""Errors that a user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class SkillkitError(Exception):
    """A mistake in what was asked for. The message names the cause and the fix."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SkillkitError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    names = sorted(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    if nearest:
        return SkillkitError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return SkillkitError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names) or '(none)'}.")
