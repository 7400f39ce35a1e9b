"""Reading a bundle's description, and refusing one that could not be run safely."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skillkit_deploy import g1
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import read_json
from skillkit_deploy.goals import GoalField

RATE_HZ = 50
PERIOD = 1 / RATE_HZ


@dataclass(frozen=True)
class Joints:
    """The body's joints and then the driven fingers, in the policy's order."""

    names: list[str]
    kp: np.ndarray
    kd: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    torque: np.ndarray
    speed: np.ndarray
    rest: np.ndarray


BODY = slice(len(g1.BODY_SLOTS))
FINGERS = slice(BODY.stop, None)


@dataclass(frozen=True)
class Bundle:
    folder: Path
    skill: str
    seconds: float
    joints: Joints
    fists: dict[str, float]
    goal: list[GoalField]
    memory: int
    scene_file: Path
    placements: dict[str, tuple[np.ndarray, np.ndarray]]  # a body stands at offset + gain @ goal


def read_bundle(folder: Path) -> Bundle:
    path = folder / "bundle.json"
    if not path.is_file():
        raise DeployError(
            f"There is no bundle in {folder}. Write one with: skillkit export RUN --out DIR"
        )
    try:
        return _parse(folder, read_json(path, "bundle"))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise DeployError(f"{path} cannot be run: {cause}. Export it again.") from error


def _parse(folder: Path, record: dict[str, Any]) -> Bundle:
    _require(record["robot"] == "g1", f"it is for {record['robot']!r}, and this runner drives a G1")
    _require(record["rate_hz"] == RATE_HZ, f"rate_hz must be {RATE_HZ}")
    _require(0 < record["seconds"] <= 3600, "seconds must be above 0 and at most 3600")
    memory = record["memory"]
    _require(isinstance(memory, int) and 0 <= memory <= 10**6, "memory must be 0 to a million")
    joints = _joints(record["joints"], record["fingers"])
    fists = {name: float(angle) for name, angle in record["fists"].items()}
    _require(all(abs(a) <= g1.FINGER_REACH for a in fists.values()), "a fist is out of range")
    for names in (joints.names[FINGERS], list(fists)):
        whole = len(g1.hands_among(names)) * g1.HAND_MOTORS == len(names)
        _require(whole, "fingers and fists must each be whole Dex3 hands")
    _require(fists.keys().isdisjoint(joints.names), "a hand is both driven and a fist")
    goal = [_goal_field(entry) for entry in record["goal"]]
    size, scene = sum(len(field.low) for field in goal), record["scene"]
    _require(Path(scene["file"]).name == scene["file"], "the scene must be a file in the bundle")
    placements = {
        name: (_numbers(body["offset"]).reshape(3), _numbers(body["gain"]).reshape(3, size))
        for name, body in scene["bodies"].items()
    }
    skill, seconds, scene_file = str(record["skill"]), record["seconds"], folder / scene["file"]
    return Bundle(folder, skill, seconds, joints, fists, goal, memory, scene_file, placements)


def _joints(body: list[dict[str, Any]], fingers: list[dict[str, Any]]) -> Joints:
    same = sorted(entry["name"] for entry in body) == sorted(g1.BODY_SLOTS)
    _require(same, "its joints are not the 27 of a G1 with the waist locked")
    entries, keys = body + fingers, ("kp", "kd", "lower", "upper", "torque", "speed", "rest")
    columns = {key: _numbers([float(entry[key]) for entry in entries]) for key in keys}
    joints = Joints([entry["name"] for entry in entries], **columns)
    positive = np.min([joints.kp, joints.torque, joints.speed]) > 0 and joints.kd.min() >= 0
    _require(positive, "gains, torques and speeds must be positive")
    inside = (joints.lower <= joints.rest) & (joints.rest <= joints.upper)
    _require(inside.all(), f"{joints.names[inside.argmin()]} rests outside its limits")
    return joints


def _goal_field(entry: dict[str, Any]) -> GoalField:
    field = GoalField(str(entry["name"]), _numbers(entry["low"]), _numbers(entry["high"]))
    sized = field.low.shape == field.high.shape and field.low.shape in ((1,), (3,))
    _require(sized and (field.low <= field.high).all(), f"the goal {field.name!r} has no region")
    return field


def _numbers(values: Any) -> np.ndarray:
    array = np.array(values, float)
    _require((np.abs(array) < 1e6).all(), "it holds a number that is not finite, or is huge")
    return array


def _require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)
