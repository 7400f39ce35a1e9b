"""Commands for finding, writing and checking skills."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

import skillkit
from skillkit.cli import options
from skillkit.cli.options import PATH, answer, tally
from skillkit.cli.progress import progress


@click.command("list")
@options.as_json
def list_skills(as_json: bool) -> None:
    """List the installed skills, and the plugins that failed to load."""
    result = skillkit.list_skills()
    lines = [
        f"{skill['name']:<18}{skill['summary']}" + ("" if skill["trained"] else " (no policy yet)")
        for skill in result["skills"]
    ]
    lines += [f"{plugin['name']:<18}BROKEN: {plugin['error']}" for plugin in result["broken"]]
    answer(result, as_json, *lines or ["No skill is installed. Start one: skillkit new-skill NAME"])


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Show versions, devices, OpenGL and caches."""
    result = skillkit.doctor()
    facts = result["versions"] | result["devices"] | {"opengl": result["opengl"]} | result["cache"]
    lines = [f"{name:<18}{value}" for name, value in facts.items()]
    answer(result, as_json, *lines, *(f"Problem: {problem}" for problem in result["problems"]))
    sys.exit(0 if result["ok"] else 1)


@click.command("new-skill")
@click.argument("name")
@click.option("--like", metavar="SKILL", help="Start from this skill instead of the template.")
@click.option("--dir", "parent", type=PATH, default=".", help="Where to write the folder NAME.")
@options.as_json
def new_skill(name: str, like: str | None, parent: Path, as_json: bool) -> None:
    """Write an installable plugin that trains as it stands."""
    folder = skillkit.new_skill(name, like=like, parent=parent)
    shown = shlex.quote(str(folder) if len(folder.parts) > 1 else f"./{folder}")
    answer({"folder": str(folder)}, as_json, f"Wrote {folder}. Next: skillkit check {shown}")


@click.command()
@click.argument("skill")
@options.settings
@options.extensions
@options.as_json
def check(as_json: bool, **arguments: Any) -> None:
    """Find a skill's faults before any training. Exits 1 if there are some."""
    result = skillkit.check(**arguments)
    answer(result, as_json, *result["problems"] or ["No problems found."])
    sys.exit(0 if result["ok"] else 1)


@click.command()
@click.argument("skill")
@click.option("-n", default=16, show_default=True, help="How many goals.")
@options.seed
@click.option(
    "--out", type=PATH, help="The folder to write.  [default: dreams/SKILL, then SKILL-2, ...]"
)
@click.option("--view", is_flag=True, help="Then show the motions in the browser.")
@options.port
@options.settings
@options.extensions
@options.as_json
def dream(out: Path | None, view: bool, port: int, as_json: bool, **arguments: Any) -> None:
    """Generate, refine and filter references."""
    from skillkit.runs import numbered_folder

    out = out or numbered_folder(Path("dreams"), Path(arguments["skill"]).resolve().stem)
    with progress() as report:
        result = skillkit.dream(**arguments, out=out, report=report)
    answer(
        result,
        as_json,
        "Kept {kept} of {generated} first draws; {goals_with_reference} goals have one.".format(
            **result
        ),
        f"Rejected: {tally(result['rejected'])}." if result["rejected"] else "",
        f"Guided sites miss by at most {result['goal_error_m'] * 100:.1f} cm, "
        f"and stance feet slide {result['foot_slide_mps'] * 100:.1f} cm/s.",
        f"See {out / 'contact_sheet.png'}",
    )
    if view:
        skillkit.view_dreams(**arguments, port=port).wait()


COMMANDS = (list_skills, doctor, new_skill, check, dream)
