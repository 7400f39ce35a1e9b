"""Errors that a user can fix."""


class DeployError(Exception):
    """A mistake in what was asked for. The message names the cause and the fix."""
