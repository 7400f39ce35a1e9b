"""A run's log, and playing it back through the controller."""

import re
import time
import zipfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.controller import Controller
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import read_json, write_npz
from skillkit_deploy.goals import checked_goal, flat
from skillkit_deploy.policy import Policy
from skillkit_deploy.safety import Limits
from skillkit_deploy.state import Command, Phase, State

RECORD, STEPS, EPISODE = "log.json", "steps.npz", "episode.npz"
KIND = "deployment"


class Step(NamedTuple):
    time: float
    seconds: float  # from reading the state to having sent the command
    state: State
    command: Command


def new_folder(out: Path | None, skill: str) -> Path:
    stem = re.sub(r"\W", "_", skill)[:60] + time.strftime("-%Y%m%d-%H%M%S")
    try:
        if out is not None:
            out.mkdir(parents=True, exist_ok=True)
            if any(out.iterdir()):
                raise DeployError(f"{out} is not empty. Give --out a new folder for the log.")
            return out
        names = (Path("runs", "deploy", f"{stem}-{number}") for number in count(1))
        folder = next(name for name in names if not name.exists())
        folder.mkdir(parents=True)
        return folder
    except OSError as error:
        raise DeployError(
            f"Cannot make the log folder {error.filename}: {error.strerror}. Choose another --out."
        ) from error


def write_steps(folder: Path, joint_names: list[str], steps: Sequence[Step]) -> None:
    *timing, states, commands = zip(*steps, strict=True)
    names = (*Step._fields[:2], *State._fields, *Command._fields)
    columns = (*timing, *zip(*states, strict=True), *zip(*commands, strict=True))
    write_npz(folder / STEPS, {"joint_names": joint_names} | dict(zip(names, columns, strict=True)))


def replay(log: str | Path, bundle: str | Path | None = None) -> dict[str, Any]:
    """Feed a run's logged states to its controller again, or to another bundle's.

    Returns the number of `steps`, the `cause` that the replay stops on, and `target_error`, the
    largest difference from a logged target before the run's own stop.
    """
    record = read_json(Path(log, RECORD), KIND)
    try:
        with np.load(Path(log, STEPS)) as file:
            steps = dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise DeployError(f"Cannot read the steps of {log}: {error}.") from error
    loaded = read_bundle(Path(bundle or record["bundle"]))
    if steps["joint_names"].tolist() != loaded.joints.names:
        raise DeployError(f"{log} has other joints than {loaded.folder}. Give the run's bundle.")
    policy = Policy(loaded, flat(checked_goal(loaded.goal, record["goal"])))
    hold = np.inf if record["hold"] is None else record["hold"]
    controller = Controller(loaded, policy, Limits(**record["limits"]), hold)
    worst = 0.0
    for index, now in enumerate(steps["time"]):
        state = State(*(steps[name][index] for name in State._fields))
        command = controller.step(state._replace(buttons=int(state.buttons)), now)
        if steps["phase"][index] == Phase.STOPPED:
            break
        worst = max(worst, abs(command.targets - steps["targets"][index]).max())
    cause = controller.stopped and controller.stopped.cause
    return {"steps": index + 1, "cause": cause, "target_error": float(worst)}
