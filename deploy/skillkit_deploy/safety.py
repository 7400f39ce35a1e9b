"""What stops a run, and what a command may ask of a joint."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from skillkit_deploy.bundle import BODY, Joints
from skillkit_deploy.errors import DeployError
from skillkit_deploy.g1 import WAIST_LOCKED, Button
from skillkit_deploy.state import State

_STOP_BUTTONS = int(Button.B | Button.SELECT)


class Stop(NamedTuple):
    cause: str
    detail: str


@dataclass(frozen=True)
class Limits:
    """The first five are Unitree's own trips."""

    tilt: float = 1.0  # rad
    joint_speed: float = 10.0  # rad/s
    turn_speed: float = 6.0  # rad/s
    casing: float = 85.0  # Celsius
    winding: float = 120.0  # Celsius
    stale: float = 0.1  # s
    late: float = 0.04  # s

    @classmethod
    def changed(cls, changes: Mapping[str, float]) -> Limits:
        known = asdict(cls())
        for name, value in changes.items():
            if name not in known:
                raise DeployError(f"Unknown limit {name!r}. Choose from: {', '.join(known)}.")
            if not (isinstance(value, int | float) and 0 < value < math.inf):
                raise DeployError(f"The limit {name} must be a number above zero, not {value!r}.")
        return cls(**changes)


def find_fault(state: State, now: float, joints: Joints, limits: Limits) -> Stop | None:
    if state.buttons & _STOP_BUTTONS:
        return Stop("remote", "B or select was pressed on the remote control")
    if now - state.heard > limits.stale:
        return Stop("stale", f"no new state for {now - state.heard:.3f} s")
    if state.layout != WAIST_LOCKED:
        return Stop("layout", f"the robot's joint layout changed to {state.layout}")
    readings = np.concatenate([state.quat, state.gyro, state.joint_pos, state.joint_vel])
    if not np.isfinite(readings).all():
        return Stop("nan", "the robot's state holds a number that is not finite")
    if abs(math.hypot(*state.quat) - 1) > 0.1:
        return Stop("imu", "the IMU reports no orientation")
    w, x, y, z = state.quat
    if (tilt := 2 * math.atan2(math.hypot(x, y), math.hypot(w, z))) > limits.tilt:
        return Stop("tilt", f"the pelvis is tilted by {tilt:.2f} rad")
    if (turning := abs(state.gyro).max()) > limits.turn_speed:
        return Stop("speed", f"the pelvis turns at {turning:.1f} rad/s")
    fast = abs(state.joint_vel[BODY]) > np.minimum(joints.speed[BODY], limits.joint_speed)
    if fast.any():
        joint = fast.argmax()
        return Stop("speed", f"{joints.names[joint]} turns at {state.joint_vel[joint]:.1f} rad/s")
    if (hot := state.temperature > (limits.casing, limits.winding)).any():
        joint, sensor = np.argwhere(hot)[0]
        return Stop("heat", f"{joints.names[joint]} is at {state.temperature[joint, sensor]:.0f} C")
    return None


def clamp(
    targets: np.ndarray, state: State, joints: Joints
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Targets inside the joints' limits, and gains that ask for no more than their torques."""
    targets = np.minimum(np.maximum(targets, joints.lower), joints.upper)
    asked = abs(joints.kp * (targets - state.joint_pos) - joints.kd * state.joint_vel)
    # Softer gains act like a saturated motor. A nearer target would let go as the joint moved.
    share = joints.torque / np.maximum(asked, joints.torque)
    return targets, share * joints.kp, share * joints.kd
