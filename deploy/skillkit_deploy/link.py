"""The runner's end of the protocol: messages to states, and commands to messages."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from skillkit_deploy import g1, messages
from skillkit_deploy.bundle import BODY, FINGERS, Bundle
from skillkit_deploy.controller import FINGER_DAMPING
from skillkit_deploy.messages import HandCmd, HandState, LowCmd, LowState, MotorCmd
from skillkit_deploy.network import Network, newest
from skillkit_deploy.state import Command, State

# So soft that no angle reaches the fingers' 1.4 Nm, and a fist needs no state to be held safely.
_FIST_KP = 0.75
_HAND_ENABLED = 1 << 4  # above the motor's number, in its mode


class Receiver:
    def __init__(self, network: Network, bundle: Bundle, right_hand: str) -> None:
        names = bundle.joints.names
        hands = g1.hands_among(names, right_hand)
        self._body_topic = messages.STATE_TOPIC
        self._readers = {self._body_topic: network.reader(self._body_topic, LowState)}
        places = {i: (self._body_topic, g1.BODY_SLOTS[name]) for i, name in enumerate(names[BODY])}
        for side, joints in hands.items():
            topic = messages.HAND_STATE_TOPIC.format(side)
            self._readers[topic] = network.reader(topic, HandState)
            places |= {joint: (topic, slot) for slot, joint in enumerate(joints)}
        self._places = [places[joint] for joint in range(len(names))]
        self._latest: dict[str, Any] = {}
        self._heard: dict[str, float] = {}

    @property
    def silent(self) -> list[str]:
        """The topics that nothing has come on yet."""
        return [topic for topic in self._readers if topic not in self._latest]

    @property
    def tick(self) -> int:
        return self._latest[self._body_topic].tick

    def poll(self, now: float) -> None:
        for topic, reader in self._readers.items():
            message = newest(reader)
            if message is None or len(message.motor_state) < g1.HAND_MOTORS:
                continue
            # A robot that repeats its tick is as stale as a silent one.
            if topic == self._body_topic and topic in self._latest and message.tick == self.tick:
                continue
            self._latest[topic], self._heard[topic] = message, now

    def state(self) -> State:
        body = self._latest[self._body_topic]
        motors = (self._latest[topic].motor_state[slot] for topic, slot in self._places)
        table = np.array([(motor.q, motor.dq, *motor.temperature) for motor in motors])
        return State(
            heard=min(self._heard.values()),
            layout=body.mode_machine,
            buttons=int.from_bytes(body.wireless_remote[2:4], "little"),
            quat=np.array(body.imu_state.quaternion),
            gyro=np.array(body.imu_state.gyroscope),
            joint_pos=table[:, 0],
            joint_vel=table[:, 1],
            temperature=table[:, 2:],
        )


class Sender:
    def __init__(self, network: Network, bundle: Bundle, right_hand: str) -> None:
        names = bundle.joints.names
        self._body = LowCmd(0, g1.WAIST_LOCKED, [MotorCmd() for _ in range(g1.MOTORS)])
        self._body_writer = network.writer(messages.COMMAND_TOPIC, LowCmd)
        motors = {name: self._body.motor_cmd[slot] for name, slot in g1.BODY_SLOTS.items()}
        for motor in motors.values():
            motor.mode = 1
        self._hands = []
        for side in g1.hands_among([*names[FINGERS], *bundle.fists]):
            hand = HandCmd([MotorCmd(slot | _HAND_ENABLED) for slot in range(g1.HAND_MOTORS)])
            motors |= zip(g1.hand_joints(side, right_hand), hand.motor_cmd, strict=True)
            writer = network.writer(messages.HAND_COMMAND_TOPIC.format(side), HandCmd)
            self._hands.append((writer, hand))
        self._driven = [motors[name] for name in names]
        self._fists = [(motors[name], angle) for name, angle in bundle.fists.items()]

    def send(self, command: Command, layout: int, reserve: Iterable[int] = (0, 0, 0, 0)) -> None:
        columns = command.targets.tolist(), command.kp.tolist(), command.kd.tolist()
        for motor, target, kp, kd in zip(self._driven, *columns, strict=True):
            motor.q, motor.kp, motor.kd = target, kp, kd
        for motor, angle in self._fists:
            motor.q, motor.kp, motor.kd = angle, _FIST_KP * command.fist_effort, FINGER_DAMPING
        self._body.mode_machine, self._body.reserve = layout, tuple(reserve)
        self._body.crc = messages.checksum(self._body)
        self.repeat()

    def repeat(self) -> None:
        try:
            for writer, hand in self._hands:
                writer.write(hand)
        finally:  # last, as a simulation in lockstep acts on it, and whatever befalls the hands
            self._body_writer.write(self._body)


def someone_commands(network: Network, seconds: float = 0.5) -> bool:
    reader = network.reader(messages.COMMAND_TOPIC, LowCmd)
    time.sleep(seconds)
    return newest(reader) is not None
