"""Runs a skillkit bundle on a Unitree G1, or on a simulated one over the same protocol."""

from skillkit_deploy.deploying import deploy
from skillkit_deploy.errors import DeployError
from skillkit_deploy.logs import replay

__all__ = ["DeployError", "deploy", "replay"]
