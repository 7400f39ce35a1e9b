"""Commands for the real robot and its camera."""

from importlib.util import find_spec
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, answer
from skillkit.errors import SkillkitError


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="BUNDLE [OPTIONS]")
def deploy(words: tuple[str, ...]) -> None:
    """Run an exported bundle on a simulated or real G1.

    This is the command `skillkit-deploy`, and `skillkit deploy --help` lists its options.
    """
    if not find_spec("skillkit_deploy"):
        raise SkillkitError(
            "The runner, robot-skillkit-deploy, is not installed. "
            "In skillkit's checkout, run: pip install './deploy[sim]'"
        )
    from skillkit_deploy.cli import main

    main(words, prog_name="skillkit deploy")


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.strip(" ()[]").split(",")]
    except ValueError as error:
        raise ValueError(f"give numbers with commas between them, not {text!r}") from error


def _list_option(name: str, form: str, text: str, required: bool = False) -> options.Function:
    return click.option(name, type=_numbers, metavar=form, help=text, required=required)


@click.command()
@click.argument("text")
@click.option("--rgb", type=PATH, required=True, metavar="FILE", help="The colour picture.")
@click.option("--depth", type=PATH, required=True, metavar="FILE", help="Aligned: PNG or .npy.")
@_list_option("--intrinsics", "FX,FY,CX,CY", "Of the colour camera, in pixels.", required=True)
@_list_option("--pose", "X,Y,Z,QW,QX,QY,QZ", "Of the camera, in the pelvis frame.", required=True)
@_list_option("--pelvis", "X,Y,Z,QW,QX,QY,QZ", "Its pose over the floor.  [default: at rest]")
@_list_option("--offset", "X,Y,Z", "From the object's middle to the goal.")
@_list_option("--box", "LEFT,TOP,RIGHT,BOTTOM", "Use these pixels, and no detector.")
@click.option("--model", metavar="NAME", help="A detector's name or folder.  [default: OWLv2]")
@click.option("--threshold", type=float, help="The lowest score to accept.  [default: 0.1]")
@click.option("--depth-scale", type=float, help="Metres per unit.  [default: 0.001 for integers]")
@options.as_json
def locate(as_json: bool, **arguments: Any) -> None:
    """Find an object in an RGB-D frame, as a goal for `deploy`."""
    given = {name: value for name, value in arguments.items() if value is not None}
    result = skillkit.locate(**given)
    goal, pelvis = (",".join(f"{x:.3f}" for x in result[key]) for key in ("goal", "pelvis"))
    answer(result, as_json, f"In the pelvis frame: {pelvis}", f"For deploy:          --goal={goal}")


COMMANDS = (deploy, locate)
