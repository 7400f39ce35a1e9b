"""Starting and ending the simulated robot's process."""

import json
import subprocess
import sys
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from skillkit_deploy.bundle import Bundle
from skillkit_deploy.errors import DeployError
from skillkit_deploy.network import Address

READY = "ready"


class SimulatedRobot:
    """It lives until its standard input closes, so it cannot outlive the runner."""

    def __init__(
        self,
        bundle: Bundle,
        goal: np.ndarray,
        address: Address,
        episode: Path,
        right_hand: str = "middle-first",
        lockstep: bool = False,
    ) -> None:
        if not find_spec("mujoco"):
            raise DeployError(
                "The simulated robot needs MuJoCo: pip install 'robot-skillkit-deploy[sim]'"
            )
        order = {
            "bundle": str(bundle.folder),
            "goal": goal.tolist(),
            "address": asdict(address),
            "episode": str(episode),
            "right_hand": right_hand,
            "lockstep": lockstep,
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skillkit_deploy.sim.server", json.dumps(order)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # Ctrl-C is for the runner, which still has damping to send
        )
        assert self._process.stdout
        if (answer := self._process.stdout.readline().strip()) != READY:
            self.close()
            raise DeployError(answer or "The simulated robot did not start. Its error is above.")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Returns once the episode is written."""
        if complaint := self._process.communicate()[0].strip():
            raise DeployError(complaint)
