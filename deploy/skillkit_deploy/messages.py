"""The `unitree_hg` messages and topics. Names, order and types must match the robot's exactly."""

# CycloneDDS spells its types as `array[kind, length]`, which mypy cannot read.
# mypy: disable-error-code="assignment, attr-defined, misc, type-arg, valid-type"

import struct
import zlib
from dataclasses import dataclass

import numpy as np
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.annotations import autoid, final
from cyclonedds.idl.types import array, float32, int16, sequence, uint8, uint32

from skillkit_deploy.g1 import MOTORS

COMMAND_TOPIC, STATE_TOPIC = "rt/lowcmd", "rt/lowstate"
HAND_COMMAND_TOPIC, HAND_STATE_TOPIC = "rt/dex3/{}/cmd", "rt/dex3/{}/state"


@dataclass
@final
@autoid("sequential")
class MotorCmd(IdlStruct, typename="unitree_hg.msg.dds_.MotorCmd_"):
    mode: uint8 = 0
    q: float32 = 0
    dq: float32 = 0
    tau: float32 = 0
    kp: float32 = 0
    kd: float32 = 0
    reserve: uint32 = 0


@dataclass
@final
@autoid("sequential")
class LowCmd(IdlStruct, typename="unitree_hg.msg.dds_.LowCmd_"):
    mode_pr: uint8
    mode_machine: uint8
    motor_cmd: array[MotorCmd, MOTORS]
    reserve: array[uint32, 4] = (0,) * 4
    crc: uint32 = 0


@dataclass
@final
@autoid("sequential")
class HandCmd(IdlStruct, typename="unitree_hg.msg.dds_.HandCmd_"):
    motor_cmd: sequence[MotorCmd]
    reserve: array[uint32, 4] = (0,) * 4


@dataclass
@final
@autoid("sequential")
class ImuState(IdlStruct, typename="unitree_hg.msg.dds_.IMUState_"):
    quaternion: array[float32, 4] = (1, 0, 0, 0)
    gyroscope: array[float32, 3] = (0,) * 3
    accelerometer: array[float32, 3] = (0,) * 3
    rpy: array[float32, 3] = (0,) * 3
    temperature: int16 = 0


@dataclass
@final
@autoid("sequential")
class MotorState(IdlStruct, typename="unitree_hg.msg.dds_.MotorState_"):
    mode: uint8 = 0
    q: float32 = 0
    dq: float32 = 0
    ddq: float32 = 0
    tau_est: float32 = 0
    temperature: array[int16, 2] = (0, 0)  # casing, winding
    vol: float32 = 0
    sensor: array[uint32, 2] = (0, 0)
    motorstate: uint32 = 0
    reserve: array[uint32, 4] = (0,) * 4


@dataclass
@final
@autoid("sequential")
class LowState(IdlStruct, typename="unitree_hg.msg.dds_.LowState_"):
    version: array[uint32, 2]
    mode_pr: uint8
    mode_machine: uint8
    tick: uint32  # milliseconds
    imu_state: ImuState
    motor_state: array[MotorState, MOTORS]
    wireless_remote: array[uint8, 40]
    reserve: array[uint32, 4] = (0,) * 4
    crc: uint32 = 0


@dataclass
@final
@autoid("sequential")
class PressSensorState(IdlStruct, typename="unitree_hg.msg.dds_.PressSensorState_"):
    pressure: array[float32, 12]
    temperature: array[float32, 12]
    lost: uint32
    reserve: uint32


@dataclass
@final
@autoid("sequential")
class HandState(IdlStruct, typename="unitree_hg.msg.dds_.HandState_"):
    motor_state: sequence[MotorState]
    press_sensor_state: sequence[PressSensorState]
    imu_state: ImuState
    power_v: float32 = 0
    power_a: float32 = 0
    system_v: float32 = 0
    device_v: float32 = 0
    error: array[uint32, 2] = (0, 0)
    reserve: array[uint32, 2] = (0, 0)


_COMMAND_IN_MEMORY = struct.Struct("<2B2x" + "B3x5fI" * MOTORS + "4I")
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def checksum(command: LowCmd) -> int:
    fields = [command.mode_pr, command.mode_machine]
    for motor in command.motor_cmd:
        fields += motor.mode, motor.q, motor.dq, motor.tau, motor.kp, motor.kd, motor.reserve
    return crc(_COMMAND_IN_MEMORY.pack(*fields, *command.reserve))


def crc(memory: bytes) -> int:
    """CRC-32/MPEG-2 over little-endian words."""
    words = np.frombuffer(memory, np.uint32).byteswap().tobytes()
    # zlib has the same polynomial, with the bits in the other order and the result inverted.
    mirrored = zlib.crc32(words.translate(_MIRRORED)) ^ 0xFFFFFFFF
    return int(f"{mirrored:032b}"[::-1], 2)
