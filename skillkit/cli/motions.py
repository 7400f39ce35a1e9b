"""Commands for motion files."""

import click


@click.group()
def motion() -> None:
    """Convert and inspect motion files."""


COMMANDS = (motion,)
