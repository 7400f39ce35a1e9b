"""For the tests of a plugin."""

from skillkit.checking import check
from skillkit.config import Overrides
from skillkit.plugins import Origin


def assert_skill_ok(skill: Origin, settings: Overrides | None = None) -> None:
    """Fail, listing the problems, unless `skillkit check` finds none."""
    __tracebackhide__ = True
    if problems := check(skill, settings=settings)["problems"]:
        raise AssertionError("\n".join(problems))
