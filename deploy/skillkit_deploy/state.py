"""What the controller is told, and what it answers. Joints are in the bundle's order."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Phase(IntEnum):
    DAMPING = 0
    STAND = 1
    RUN = 2
    HOLD = 3
    STOPPED = 4  # damping again, for good


class State(NamedTuple):
    heard: float  # when the oldest part of it arrived
    layout: int
    buttons: int
    quat: np.ndarray
    gyro: np.ndarray
    joint_pos: np.ndarray
    joint_vel: np.ndarray
    temperature: np.ndarray  # (joints, 2): casing and winding


class Command(NamedTuple):
    phase: Phase
    targets: np.ndarray
    kp: np.ndarray
    kd: np.ndarray
    fist_effort: float  # 0 leaves unused hands limp, and 1 holds them closed
