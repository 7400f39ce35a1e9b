"""Finding installed skills, robots and priors, without importing the ones not asked for."""

from collections import defaultdict
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from skillkit.errors import SkillkitError, unknown


def installed(kind: str) -> dict[str, list[EntryPoint]]:
    """The entry points of the group `skillkit.<kind>s`, by name."""
    found = defaultdict(list)
    for entry in entry_points(group=f"skillkit.{kind}s"):
        found[entry.name].append(entry)
    return dict(sorted(found.items()))


def load_entry_point(kind: str, name: str) -> Any:
    found = installed(kind)
    if name not in found:
        raise unknown(kind, name, found)
    owners = sorted(entry.dist.name if entry.dist else entry.value for entry in found[name])
    if len(owners) > 1:
        raise SkillkitError(
            f"The {kind} {name!r} is provided by both {' and '.join(owners)}. Uninstall one."
        )
    try:
        return found[name][0].load()
    except (Exception, SystemExit) as error:
        raise SkillkitError(
            f"The {kind} {name!r} from {owners[0]} failed to load: {type(error).__name__}: {error}"
        ) from error
