"""Options that several commands share."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from skillkit.errors import SkillkitError

Function = Callable[..., Any]
PATH = click.Path(path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed = click.option("--seed", default=0, show_default=True, help="Decides the goals and motions.")
extensions = click.option(
    "--with", "extensions", multiple=True, metavar="PLUGIN", help="Add an extension's hooks."
)
skill_folder = click.option(
    "--skill",
    metavar="SKILL",
    help="Where the run's skill is, if it has moved or is not installed.",
)
port = click.option("--port", default=8080, show_default=True, help="Of the page, on localhost.")
ENGINE = click.Choice(["genesis", "mujoco"], case_sensitive=False)
sim = click.option("--sim", type=ENGINE, default="genesis", show_default=True, help="The engine.")


def settings(command: Function) -> Function:
    """Adds --config and --set, and passes them on as `settings`."""

    @click.option("--config", type=PATH, metavar="FILE.toml", help="Settings to override.")
    @click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="Override a setting.")
    @functools.wraps(command)
    def with_settings(config: Path | None, pairs: tuple[str, ...], **arguments: Any) -> Any:
        from skillkit.config import read_overrides

        return command(settings=read_overrides(config, pairs), **arguments)

    return with_settings


def parse_goal(texts: tuple[str, ...]) -> dict[str, list[float]]:
    goal = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        try:
            goal[name.strip()] = [float(number) for number in numbers.strip(" ()[]").split(",")]
        except ValueError as error:
            raise SkillkitError(
                f"--goal needs [NAME=]X,Y,Z or NAME=NUMBER, not {text!r}."
            ) from error
    return goal


def answer(result: dict[str, Any], as_json: bool, *lines: str) -> None:
    for note in result.get("notes", ()):
        click.echo(f"Note: {note}", err=True)
    click.echo(json.dumps(result) if as_json else "\n".join(filter(None, lines)))


def tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())
