"""Messages as arrays over their bytes.

CycloneDDS converts field by field, which takes over a millisecond of each step. The simulated robot
and the tests still use that conversion, so each end checks the other.
"""

from functools import cached_property
from typing import Any, Self

import numpy as np
from cyclonedds.idl import Endianness

from skillkit_deploy import messages
from skillkit_deploy.g1 import HAND_MOTORS, MOTORS

_HEADER = b"\0\1\0\0"  # CDR version 1, little-endian


def _layout(size: int, **fields: tuple[Any, int]) -> np.dtype:
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


_MOTOR_COMMAND = _layout(28, mode=("u1", 0), q=("<f4", 4), kp=("<f4", 16), kd=("<f4", 20))
_MOTOR_STATE = _layout(56, q=("<f4", 4), dq=("<f4", 8), temperature=("2<i2", 20))
_BODY_STATE = _layout(
    2088,
    mode_machine=("u1", 9),
    tick=("<u4", 12),
    quat=("4<f4", 16),
    gyro=("3<f4", 32),
    motors=((_MOTOR_STATE, MOTORS), 68),
    buttons=("<u2", 2030),
)


class _Received:
    """What a DDS reader needs of a message type."""

    message: Any

    def __init__(self, payload: bytes) -> None:
        self.payload = payload

    @classmethod
    def deserialize(cls, data: bytes) -> Self:
        if data[:2] != _HEADER[:2]:  # a writer may choose another encoding
            data = cls.message.deserialize(data).serialize(None, Endianness.Little, False)
        return cls(data[len(_HEADER) :])

    @classmethod
    def deserialize_key(cls, data: bytes) -> None:
        """Called when a writer leaves. These messages have no key."""


class BodyState(_Received):
    message, __idl__ = messages.LowState, messages.LowState.__idl__

    @cached_property
    def fields(self) -> np.void:
        return np.frombuffer(self.payload, _BODY_STATE, 1)[0]

    @cached_property
    def motors(self) -> np.ndarray:
        return self.fields["motors"]


class HandState(_Received):
    message, __idl__ = messages.HandState, messages.HandState.__idl__

    @cached_property
    def motors(self) -> np.ndarray:
        count = int.from_bytes(self.payload[:4], "little")
        return np.frombuffer(self.payload, _MOTOR_STATE, count, 4)


class BodyCommand:
    """Laid out as in the robot's memory, which is what the checksum covers."""

    __idl__ = messages.LowCmd.__idl__

    def __init__(self) -> None:
        self._memory = bytearray(4 + MOTORS * _MOTOR_COMMAND.itemsize + 16)
        self.modes = np.frombuffer(self._memory, "u1", 2)  # mode_pr, mode_machine
        self.motors = np.frombuffer(self._memory, _MOTOR_COMMAND, MOTORS, 4)
        self.reserve = np.frombuffer(self._memory, "<u4", 4, len(self._memory) - 16)

    def serialize(self, use_version_2: bool | None = None) -> bytes:
        memory = bytes(self._memory)
        crc = messages.crc(memory).to_bytes(4, "little")
        # On the wire, the first motor's mode moves up into the padding before it.
        return b"".join((_HEADER, memory[:2], memory[4:6], memory[8:], crc))


class HandCommand:
    __idl__ = messages.HandCmd.__idl__

    def __init__(self) -> None:
        self._payload = bytearray(4 + HAND_MOTORS * _MOTOR_COMMAND.itemsize + 16)
        self._payload[0] = HAND_MOTORS
        self.motors = np.frombuffer(self._payload, _MOTOR_COMMAND, HAND_MOTORS, 4)

    def serialize(self, use_version_2: bool | None = None) -> bytes:
        return _HEADER + self._payload
