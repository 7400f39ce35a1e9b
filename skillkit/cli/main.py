"""The `skillkit` command."""

import sys
from typing import Any

import click

from skillkit.cli import authoring, foundations, inspection, motions, reports, robot, running
from skillkit.errors import SkillkitError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except SkillkitError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            resumes = context.invoked_subcommand in ("train", "track", "prior", "tracker")
            click.echo("\nStopped." + " Add --resume to continue." * resumes, err=True)
            sys.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="robot-skillkit")
def main() -> None:
    """Teach a Unitree G1 whole-body skills from a sentence and a goal.

    SKILL is an installed skill's name or a plugin's folder. RUN is a run folder, or a skill for
    the policy that it ships.
    """


for module in (authoring, running, motions, reports, robot, foundations):
    for command in module.COMMANDS:
        main.add_command(command)
for command in inspection.COMMANDS:
    motions.motion.add_command(command)
