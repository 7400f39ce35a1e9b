"""Writes the pages that come from the code. Run it after changing a command, setting or API."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

import skillkit
from skillkit.cli.main import main
from skillkit.learn.methods import METHODS
from skillkit.robots.description import g1

NOTE = "<!-- Written by docs/generate.py. Change the code, not this page. -->"


def commands() -> Iterator[str]:
    def walk(command: click.Command, context: click.Context) -> Iterator[str]:
        for name, child in getattr(command, "commands", {}).items():
            yield from walk(child, click.Context(child, context, name))
        if not isinstance(command, click.Group):
            yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"

    yield "# Commands"
    yield inspect.cleandoc(main.help or "").partition("\n\n")[2]
    yield (
        "With `--json` a command prints one object on stdout; progress goes to stderr. A mistake "
        "exits with status 2 and one message."
    )
    yield from walk(
        main, click.Context(main, info_name="skillkit", terminal_width=96, **main.context_settings)
    )


def settings() -> Iterator[str]:
    def rows(model: BaseModel, prefix: str = "") -> Iterator[tuple[str, ...]]:
        for name, field in type(model).model_fields.items():
            value = getattr(model, name)
            if field.description:
                shown = "" if isinstance(value, BaseModel) else f"`{value}`"
                yield f"`{prefix}{name}`", shown, field.description
            if isinstance(value, BaseModel):
                yield from rows(value, f"{prefix}{name}.")

    yield "# Settings"
    yield (
        "Every skill has these, beside its own. `--config FILE.toml` overrides the skill's "
        "defaults, and `--set key=value` overrides both. A range is `[low, high]` or one number: "
        "`--set 'bottle.y=[-0.1, 0.1]' --set mass=0.5`."
    )
    yield _table(("setting", "default", "meaning"), rows(skillkit.SkillConfig()))
    yield "## Reward terms\n\nChange a weight with `--set rewards.NAME=WEIGHT`."
    weights: dict[Any, dict[str, float]] = {}
    for name, method in METHODS.items():
        for term, weight in (method.rewards | method.object_rewards).items():
            weights.setdefault(term, {})[name] = weight
    terms = [
        (f"`{term.__name__}`", *(str(used.get(name, "")) for name in METHODS), term.__doc__)
        for term, used in weights.items()
    ]
    sparse = (str(method.sparse_weight) for method in METHODS.values())
    terms.append(("`sparse`", *sparse, "The skill's `sparse_reward`."))
    yield _table(("term", *METHODS, "measures"), terms)
    yield "## Names on the G1"
    robot = g1()
    names = {"sites": robot.sites, "parts that touch": robot.parts, "limbs": robot.limbs}
    names["hand poses"] = robot.hands["right_hand"].poses
    yield _table(("kind", "names"), ((k, ", ".join(f"`{n}`" for n in v)) for k, v in names.items()))


def api() -> Iterator[str]:
    yield "# Python API\n\nEverything here is in `skillkit`, usually imported as `sk`."
    for name in skillkit.__all__:
        item = getattr(skillkit, name)
        if name == "hookimpl":
            yield "## hookimpl\n\nThe decorator that marks a function as a [hook](hooks.md)."
            continue
        yield f"## {name}"
        if not issubclass(type(item), type) or _is_built_by_users(item):
            yield f"`{name}{_signature(item)}`"
        yield inspect.getdoc(item) or ""
        members = [
            (f"`{member}{_signature(value) if callable(value) else ''}`", inspect.getdoc(value))
            for member, value in (vars(item).items() if inspect.isclass(item) else ())
            if not member.startswith("_") and _is_documented_member(value)
        ]
        if is_dataclass(item) and not _is_built_by_users(item):
            yield "Fields: " + ", ".join(f"`{field.name}`" for field in fields(item)) + "."
        if members:
            yield _table(("member", "meaning"), members)


def _is_built_by_users(item: type) -> bool:
    given = ("State", "Thing", "History", "Goal", "Reference", "Robot", "SkillkitError", "Edit")
    return item.__name__ not in given and not issubclass(item, BaseModel)


def _is_documented_member(value: Any) -> bool:
    return (inspect.isfunction(value) or inspect.isdatadescriptor(value)) and bool(value.__doc__)


def _signature(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    text = re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(bare)))
    return re.sub(r"\w+Path\(", "Path(", text)


def _table(header: tuple[str, ...], rows: Any) -> str:
    lines = [header, ("---",) * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()) for cell in line) + " |" for line in lines
    )


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{page.__name__}.md"): "\n\n".join([NOTE, *page()]) + "\n"
        for page in (commands, settings, api)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
