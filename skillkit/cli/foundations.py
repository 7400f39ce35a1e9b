"""Commands that rebuild what all skills share."""

from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, answer
from skillkit.cli.progress import progress

folders = click.argument("folders", nargs=-1, required=True, type=PATH)
resume = click.option("--resume", is_flag=True, help="Continue what --out holds.")


@click.group()
def prior() -> None:
    """The motion prior."""


@prior.command("train")
@folders
@click.option("--out", type=PATH, required=True, metavar="FILE.safetensors", help="The weights.")
@click.option("--minutes", default=50.0, show_default=True, help="In all, across resumes.")
@options.seed
@resume
@options.as_json
def train_prior(as_json: bool, **arguments: Any) -> None:
    """Train a prior on folders of described human motion."""
    result = skillkit.train_prior(**arguments, say=lambda line: click.echo(line, err=True))
    answer(result, as_json, f"Use it with --set prior={arguments['out']}")


@click.group()
def tracker() -> None:
    """The general tracker that every skill starts from."""


@tracker.command("train")
@folders
@click.option("--out", type=PATH, required=True, metavar="RUN", help="The run folder.")
@click.option("--minutes", default=90.0, show_default=True, help="Stop this long after the start.")
@click.option("--samples", type=int, help="Stop when the run has this many in all.")
@click.option("--seed", type=int, help="Decides the motions and exploration.  [default: 0]")
@resume
@click.option("--init", metavar="RUN", help="Start from this tracker, not from random weights.")
@options.settings
@options.as_json
def train_tracker(as_json: bool, **arguments: Any) -> None:
    """Train a general tracker on folders of human motion and on the prior's dreams."""
    with progress(arguments["minutes"], arguments["samples"]) as report:
        result = skillkit.train_tracker(**arguments, report=report)
    answer(result, as_json, f"Start a skill from it with --init {result['run']}")


COMMANDS = (prior, tracker)
