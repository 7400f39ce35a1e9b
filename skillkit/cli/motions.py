"""Commands for motion files."""

from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, Function, answer

_AXIS = click.Choice(["x", "y", "z", "-x", "-y", "-z"], case_sensitive=False)


def reading_options(command: Function) -> Function:
    """Adds the options that describe a motion file, under the names that `read_motion` takes."""
    for option in (
        click.option("--sample", type=int, help="Which motion of a file of several, from 0."),
        click.option("--up", type=_AXIS, help="The file's up axis.  [default: detected]"),
        click.option("--fps", type=float, help="The file's true frame rate.  [default: detected]"),
        click.option("--format", metavar="F", help="The file's format.  [default: detected]"),
    ):
        command = option(command)
    return command


@click.group()
def motion() -> None:
    """Convert and inspect motion files."""


@motion.command()
@click.argument("file", type=PATH)
@click.option("--out", type=PATH, required=True, metavar="FILE", help="A .npz, or mjlab's .csv.")
@reading_options
@click.option("--to", metavar="F", help="The format to write, such as mjlab.  [default: by --out]")
@click.option("--force", is_flag=True, help="Replace whatever file is at --out.")
@options.as_json
def convert(file: Path, out: Path, as_json: bool, **arguments: Any) -> None:
    """Turn a motion file of a person or a G1 into the robot's trajectory."""
    result = skillkit.convert_motion(file, out, **arguments)
    answer(result, as_json, "Wrote {seconds:.2f} s of motion to {out}, as {to}.".format(**result))


COMMANDS = (motion,)
