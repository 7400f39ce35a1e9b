"""Commands for comparing runs."""

import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, answer
from skillkit.cli.progress import progress
from skillkit.errors import SkillkitError

_episodes = click.option("--episodes", default=200, show_default=True, help="For each run.")


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--out", type=PATH, default="report.html", show_default=True, metavar="FILE", help="The page."
)
@_episodes
@options.seed
@options.sim
@options.settings
@options.skill_folder
@options.extensions
@options.as_json
def report(as_json: bool, **arguments: Any) -> None:
    """Evaluate runs, and write one HTML page and figures for a paper."""
    with _progress_of_each() as show:
        result = skillkit.report(**arguments, report=show)
    lines = [_rate(run["name"], run) for run in result["runs"]]
    folder = Path(result["figures"][0]).parent
    answer(result, as_json, *lines, f"Wrote {result['page']}, and its figures to {folder}")


@click.command()
@click.argument("skills", metavar="SKILL...", nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, metavar="DIR", help="For the runs and the CSV.")
@click.option(
    "--vary", multiple=True, metavar="KEY=A,B", help="A setting, `method` or `from_scratch`."
)
@click.option("--seeds", default="0", show_default=True, metavar="S,S", help="To train with.")
@click.option("--samples", type=int, help="For each run.")
@click.option("--minutes", type=float, help="For each run.  [default: 60 without --samples]")
@_episodes
@click.option("--eval-seed", default=0, show_default=True, help="Decides the evaluations' goals.")
@options.sim
@options.settings
@options.extensions
@options.as_json
def sweep(vary: tuple[str, ...], seeds: str, as_json: bool, **arguments: Any) -> None:
    """Train and evaluate every combination. Run it again to go on where it stopped."""
    arguments |= {"vary": parse_vary(vary), "seeds": _parse_seeds(seeds)}
    minutes = arguments["minutes"] or (None if arguments["samples"] else 60)
    with _progress_of_each(minutes, arguments["samples"]) as show:
        result = skillkit.sweep(**arguments, report=show)
    lines = [_rate(row["run"], row) for row in result["rows"]]
    answer(result, as_json, *lines, f"Wrote {result['csv']}")


def parse_vary(texts: tuple[str, ...]) -> dict[str, list[Any]]:
    """Values are written as for --set, with commas between them."""
    from skillkit.config import read_overrides

    vary: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = (part.strip() for part in text.partition("="))
        if not key or not values:
            raise SkillkitError(f"--vary needs KEY=A,B, not {text!r}.")
        if key in vary:
            raise SkillkitError(f"--vary names {key} twice. Give all its values at once: KEY=A,B.")
        try:
            vary[key] = tomllib.loads(f"values = [{values}]")["values"]
        except tomllib.TOMLDecodeError:
            words = filter(str.strip, values.split(","))
            vary[key] = [read_overrides(None, [f"{key}={word}"])[key] for word in words]
    return vary


def _parse_seeds(text: str) -> list[int]:
    try:
        return [int(seed) for seed in text.strip(" []").replace(",", " ").split()]
    except ValueError as error:
        raise SkillkitError(f"--seeds needs whole numbers such as 0,1,2, not {text!r}.") from error


def _rate(name: str, result: dict[str, Any]) -> str:
    return f"{name}: success {result['success_rate']:.1%} of {result['episodes']} episodes"


@contextmanager
def _progress_of_each(
    minutes: float | None = None, samples: int | None = None
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Fresh bars for each run, under its name."""
    shown: dict[str, Callable[[dict[str, Any]], None]] = {}
    with ExitStack() as bars:

        def show(event: dict[str, Any]) -> None:
            if event["run"] not in shown:
                bars.close()
                click.echo(event["run"], err=True)
                shown[event["run"]] = bars.enter_context(progress(minutes, samples))
            shown[event["run"]](event)

        yield show


COMMANDS = (report, sweep)
