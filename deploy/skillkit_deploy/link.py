"""The runner's end of the protocol: messages to states, and commands to messages."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from skillkit_deploy import g1, messages, wire
from skillkit_deploy.bundle import BODY, Bundle
from skillkit_deploy.controller import FINGER_DAMPING
from skillkit_deploy.messages import STATE_TOPIC
from skillkit_deploy.network import Network, newest
from skillkit_deploy.state import Command, State

# So soft that no angle reaches the fingers' 1.4 Nm, and a fist needs no state to be held safely.
_FIST_KP = 0.75
_HAND_ENABLED = 1 << 4  # above the motor's number, in its mode


class Receiver:
    def __init__(self, network: Network, bundle: Bundle, right_hand: str) -> None:
        names = bundle.joints.names
        self._readers = {STATE_TOPIC: network.reader(STATE_TOPIC, wire.BodyState)}
        slots = np.array([g1.BODY_SLOTS[name] for name in names[BODY]])
        self._places: dict[str, tuple[Any, Any]] = {STATE_TOPIC: (BODY, slots)}
        for side, joints in g1.hands_among(names, right_hand).items():
            topic = messages.HAND_STATE_TOPIC.format(side)
            self._readers[topic] = network.reader(topic, wire.HandState)
            self._places[topic] = np.array(joints), slice(g1.HAND_MOTORS)
        self._motors = np.zeros((len(names), 4))
        self._heard: dict[str, float] = {}
        self.tick = -1

    @property
    def silent(self) -> list[str]:
        """The topics that nothing has come on yet."""
        return [topic for topic in self._readers if topic not in self._heard]

    def poll(self, now: float) -> None:
        for topic, reader in self._readers.items():
            message = newest(reader)
            if message is None or len(message.motors) < g1.HAND_MOTORS:
                continue
            if topic == STATE_TOPIC:
                if message.fields["tick"] == self.tick:  # as stale as silence
                    continue
                self._body, self.tick = message.fields, int(message.fields["tick"])
            (joints, slots), motors = self._places[topic], message.motors
            self._motors[joints, 0] = motors["q"][slots]
            self._motors[joints, 1] = motors["dq"][slots]
            self._motors[joints, 2:] = motors["temperature"][slots]
            self._heard[topic] = now

    def state(self) -> State:
        body, motors = self._body, self._motors.copy()
        return State(
            heard=min(self._heard.values()),
            layout=int(body["mode_machine"]),
            buttons=int(body["buttons"]),
            quat=body["quat"].astype(float),
            gyro=body["gyro"].astype(float),
            joint_pos=motors[:, 0],
            joint_vel=motors[:, 1],
            temperature=motors[:, 2:],
        )


class Sender:
    def __init__(self, network: Network, bundle: Bundle, right_hand: str) -> None:
        names = bundle.joints.names
        self._body = wire.BodyCommand()
        self._body_writer = network.writer(messages.COMMAND_TOPIC, wire.BodyCommand)
        slots = np.array([g1.BODY_SLOTS[name] for name in names[BODY]])
        self._body.motors["mode"][slots] = 1
        self._driven: list[tuple[np.ndarray, Any, Any]] = [(self._body.motors, slots, BODY)]
        self._fists, self._hands = [], []
        driven = g1.hands_among(names, right_hand)
        for side in g1.hands_among([*names, *bundle.fists]):
            hand, topic = wire.HandCommand(), messages.HAND_COMMAND_TOPIC.format(side)
            hand.motors["mode"] = np.arange(g1.HAND_MOTORS) | _HAND_ENABLED
            self._hands.append((network.writer(topic, wire.HandCommand), hand))
            if side in driven:
                self._driven.append((hand.motors, slice(None), np.array(driven[side])))
            else:
                hand.motors["q"] = [bundle.fists[name] for name in g1.hand_joints(side, right_hand)]
                hand.motors["kd"] = FINGER_DAMPING
                self._fists.append(hand.motors)

    def send(self, command: Command, layout: int, reserve: Sequence[int] = (0, 0, 0, 0)) -> None:
        self._fill(command, layout, reserve)
        self.repeat()

    def rehearse(self, command: Command) -> None:
        """All but the sending. The next `send` overwrites every field that this sets."""
        self._fill(command, 0, (0, 0, 0, 0))
        self._body.serialize()

    def _fill(self, command: Command, layout: int, reserve: Sequence[int]) -> None:
        for motors, slots, joints in self._driven:
            motors["q"][slots] = command.targets[joints]
            motors["kp"][slots] = command.kp[joints]
            motors["kd"][slots] = command.kd[joints]
        for motors in self._fists:
            motors["kp"] = _FIST_KP * command.fist_effort
        self._body.modes[1], self._body.reserve[:] = layout, reserve

    def repeat(self) -> None:
        try:
            for writer, hand in self._hands:
                writer.write(hand)
        finally:  # last, as a simulation in lockstep acts on it, and whatever befalls the hands
            self._body_writer.write(self._body)


def someone_commands(network: Network, seconds: float = 0.5) -> bool:
    reader = network.reader(messages.COMMAND_TOPIC, messages.LowCmd)
    time.sleep(seconds)
    return newest(reader) is not None
