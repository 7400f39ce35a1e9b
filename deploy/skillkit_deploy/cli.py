"""The `skillkit-deploy` command, which `skillkit deploy` hands over to."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from skillkit_deploy import DeployError, deploy
from skillkit_deploy.g1 import FINGER_ORDERS

_PATH = click.Path(path_type=Path)
_WARNING = (
    "This will command the real robot on {}. It goes limp at the start and at any stop, and falls "
    "unless it hangs from a gantry.\nIs it on the gantry, with everyone clear?"
)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("bundle", type=_PATH)
@click.option("--goal", "goals", multiple=True, metavar="[NAME=]X,Y,Z", help="Where the goal is.")
@click.option("--out", type=_PATH, metavar="DIR", help="The log's folder.  [default: runs/deploy/]")
@click.option("--interface", metavar="NAME", help="Drive the real robot on this network interface.")
@click.option("--domain", type=int, help="The DDS domain.  [default: 0 real, 73 simulated]")
@click.option("--yes", "confirmed", is_flag=True, help="Move the real robot without asking.")
@click.option("--dry-run", is_flag=True, help="Read and check the robot's state, and send nothing.")
@click.option("--lockstep", is_flag=True, help="Keep the simulation's time, not the wall's.")
@click.option("--hold", type=float, help="Seconds to hold.  [default: 1 simulated, no end real]")
@click.option(
    "--right-hand",
    type=click.Choice(FINGER_ORDERS),
    default=FINGER_ORDERS[0],
    show_default=True,
    help="Which finger follows the thumb in the right Dex3's slots.",
)
@click.option("--limit", "limits", multiple=True, metavar="NAME=NUMBER", help="Move a safety trip.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def main(goals: tuple[str, ...], limits: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Run an exported bundle on a simulated G1, or with --interface on a real one.

    Exits 1 if the run stops early, and 2 if it is refused.
    """
    try:
        goal, trips = _named("--goal", goals) or None, _named("--limit", limits)
        if arguments["interface"] and not (arguments["dry_run"] or arguments["confirmed"]):
            warning = _WARNING.format(arguments["interface"])
            arguments["confirmed"] = sys.stdin.isatty() and click.confirm(warning, err=True)
        result = deploy(**arguments, goal=goal, limits=trips, report=_tell)
    except DeployError as error:
        _tell(f"Error: {error}")
        sys.exit(2)
    for note in result["notes"]:
        _tell(f"Note: {note}")
    verdict = "Done" if result["ok"] else f"Stopped early ({result['cause']})"
    summary = f"{verdict}: {result['detail']}. The log is in {result['log']}"
    click.echo(json.dumps(result) if as_json else summary)
    sys.exit(0 if result["ok"] else 1)


def _tell(line: str) -> None:
    click.echo(line, err=True)


def _named(option: str, texts: tuple[str, ...]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for text in texts:
        name, _, listed = (part.strip() for part in text.rpartition("="))
        try:
            numbers = [float(number) for number in listed.strip("()[]").split(",")]
        except ValueError as error:
            raise DeployError(f"{option} needs NAME=NUMBER or X,Y,Z, not {text!r}.") from error
        if name in values:
            raise DeployError(f"{option} gives {name or 'its value'} twice. Keep one.")
        values[name] = numbers if len(numbers) > 1 else numbers[0]
    return values
