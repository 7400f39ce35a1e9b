"""The robot's end of the protocol, with an operator who presses start and A."""

# mypy takes no list for a message's array.
# mypy: disable-error-code="arg-type"

import json
import select
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from skillkit_deploy import g1, messages
from skillkit_deploy.bundle import BODY, RATE_HZ, Bundle, read_bundle
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import write_npz
from skillkit_deploy.messages import HandCmd, HandState, ImuState, LowCmd, LowState, MotorState
from skillkit_deploy.network import Address, Network, newest
from skillkit_deploy.sim.physics import STEP_MS, Physics
from skillkit_deploy.sim.process import READY
from skillkit_deploy.state import Phase

_PERIOD_MS = 1000 // RATE_HZ
_PRESS_MS = 200
_POLL, _REPEAT_AFTER = 0.0005, 100
_COOL = (30, 30)


class Server:
    def __init__(self, network: Network, bundle: Bundle, physics: Physics, right_hand: str) -> None:
        names = bundle.joints.names
        self._physics, self._phase = physics, Phase.DAMPING
        self._slots = [g1.BODY_SLOTS[name] for name in names[BODY]]
        self._commands = network.reader(messages.COMMAND_TOPIC, LowCmd)
        self._states = network.writer(messages.STATE_TOPIC, LowState)
        self._hands = [
            (
                joints,
                network.reader(messages.HAND_COMMAND_TOPIC.format(side), HandCmd),
                network.writer(messages.HAND_STATE_TOPIC.format(side), HandState),
            )
            for side, joints in g1.hands_among(names, right_hand).items()
        ]
        self.tick, self.answered, self._released_at = 0, -1, 0
        self.frames: list[tuple[np.ndarray, np.ndarray, Phase]] = []

    def publish(self) -> None:
        motors = [MotorState(1, q, dq, 0, tau, _COOL) for q, dq, tau in self._physics.encoders()]
        for joints, _, writer in self._hands:
            writer.write(HandState([motors[joint] for joint in joints], [], ImuState()))
        slots = [MotorState()] * g1.MOTORS
        for slot, motor in zip(self._slots, motors[BODY], strict=True):
            slots[slot] = motor
        data = self._physics.data
        imu = ImuState(data.qpos[3:7].tolist(), data.qvel[3:6].tolist())
        buttons = g1.Button.START | g1.Button.A if self.tick // _PRESS_MS % 2 else 0
        remote = bytes(2) + buttons.to_bytes(2, "little") + bytes(36)
        self._states.write(LowState((0, 0), 0, g1.WAIST_LOCKED, self.tick, imu, slots, remote))

    def listen(self) -> None:
        command = newest(self._commands)
        sound = command and command.crc == messages.checksum(command)
        if sound and (command.mode_pr, command.mode_machine) == (0, g1.WAIST_LOCKED):
            motors = [command.motor_cmd[slot] for slot in self._slots]
            motors = [motor if motor.mode == 1 else messages.MotorCmd() for motor in motors]
            self._physics.drive(range(len(motors)), motors)
            self._phase, self.answered = Phase(command.reserve[0]), command.reserve[1]
        for joints, reader, _ in self._hands:
            if hand := newest(reader):
                self._physics.drive(joints, hand.motor_cmd)

    def advance(self) -> None:
        physics = self._physics
        if self._phase in (Phase.RUN, Phase.HOLD):
            if physics.held:
                physics.release()
                self._released_at = self.tick
            if (self.tick - self._released_at) % _PERIOD_MS == 0:
                self.frames.append(
                    (physics.data.qpos.copy(), physics.data.qvel.copy(), self._phase)
                )
        physics.step()
        self.tick += STEP_MS

    def run_in_real_time(self) -> None:
        start = time.monotonic()
        while not _dismissed(start + self.tick / 1000 - time.monotonic()):
            self.listen()
            self.advance()
            self.publish()

    def run_in_lockstep(self) -> None:
        polls = 0
        while not _dismissed(_POLL):
            self.listen()
            if self.answered == self.tick:
                for _ in range(_PERIOD_MS // STEP_MS):
                    self.advance()
                polls = 0
            if polls % _REPEAT_AFTER == 0:
                self.publish()
            polls += 1


def _dismissed(wait: float) -> bool:
    return bool(select.select([sys.stdin], [], [], max(wait, 0))[0])


def serve(order: dict[str, Any]) -> None:
    mujoco.set_mju_user_warning(lambda text: print(f"MuJoCo: {text}", file=sys.stderr))
    bundle = read_bundle(Path(order["bundle"]))
    physics = Physics(bundle, np.array(order["goal"]))
    with closing(Network(Address(**order["address"]))) as network:
        server = Server(network, bundle, physics, order["right_hand"])
        print(READY, flush=True)
        (server.run_in_lockstep if order["lockstep"] else server.run_in_real_time)()
    if server.frames:
        arrays = dict(zip(("qpos", "qvel", "phase"), zip(*server.frames, strict=True), strict=True))
        write_npz(Path(order["episode"]), {"fps": RATE_HZ, "goal": order["goal"], **arrays})


if __name__ == "__main__":
    try:
        serve(json.loads(sys.argv[1]))
    except DeployError as error:
        print(error)
        sys.exit(2)
