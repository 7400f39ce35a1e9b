"""The wire, read by a robot's end that the test holds itself, on loopback."""

import secrets
import struct
from contextlib import closing

import numpy as np
import pytest
from cyclonedds.idl import Endianness
from skillkit_deploy import g1, messages, wire
from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.clocks import LockstepClock
from skillkit_deploy.controller import Controller
from skillkit_deploy.link import Receiver, Sender
from skillkit_deploy.loop import DAMPING_STEPS, control
from skillkit_deploy.messages import HandCmd, HandState, ImuState, LowCmd, LowState, MotorState
from skillkit_deploy.network import Address, Network, newest
from skillkit_deploy.policy import Policy
from skillkit_deploy.safety import Limits
from skillkit_deploy.sim.physics import Physics
from skillkit_deploy.sim.server import Server
from skillkit_deploy.state import Command, Phase

GOAL = np.array([0.6, 0, 0.9])


@pytest.fixture
def network():
    """Within one process, a message has arrived by the time that `write` returns."""
    with closing(Network(Address(tag=secrets.token_hex(8)))) as network:
        yield network


def test_no_packet_fails_to_be_sent_on_loopback(capfd):
    Network(Address(tag=secrets.token_hex(8))).close()  # it takes leave of every possible peer
    assert capfd.readouterr().err == ""


def bitwise_crc(content):
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("<I", content):
        crc ^= word
        for _ in range(32):
            crc = (crc << 1 & 0xFFFFFFFF) ^ (0x04C11DB7 if crc >> 31 else 0)
    return crc


def test_the_checksum_is_the_bitwise_crc_of_the_first_250_words():
    rng = np.random.default_rng(0)
    for _ in range(5):
        rows = [(1, *rng.normal(0, 50, 5), int(rng.integers(2**32))) for _ in range(35)]
        content = bytes([0, 6, 0, 0]) + b"".join(struct.pack("<I5fI", *row) for row in rows)
        content += struct.pack("<4I", 1, 2, 3, 4)
        command = LowCmd(0, 6, [messages.MotorCmd(*row) for row in rows], (1, 2, 3, 4))
        assert len(content) == 1000 and messages.checksum(command) == bitwise_crc(content)


@pytest.mark.parametrize("order", list(Endianness))
@pytest.mark.parametrize("version_2", [False, True])
def test_the_arrays_read_what_cyclonedds_writes_in_any_encoding(order, version_2):
    rows = np.random.default_rng(0).integers(1, 999, (35, 6)).tolist()
    motors = [MotorState(255, *row[:4], row[4:], 7, (8, 9), 10, (11,) * 4) for row in rows]
    imu = ImuState((1, 2, 3, 4), (5, 6, 7), (8,) * 3, (9,) * 3, 10)
    state = LowState((1, 2), 3, 6, 2**32 - 1, imu, motors, bytes(range(40)), (4,) * 4, 5)
    body = wire.BodyState.deserialize(state.serialize(None, order, version_2))
    fingers = HandState(motors[:7], [messages.PressSensorState([1] * 12, [2] * 12, 3, 4)], imu)
    hand = wire.HandState.deserialize(fingers.serialize(None, order, version_2))
    fields = [body.fields[k].tolist() for k in ("mode_machine", "tick", "quat", "gyro", "buttons")]
    assert fields == [6, 2**32 - 1, [1, 2, 3, 4], [5, 6, 7], 0x0302]
    for read, count in ((body.motors, 35), (hand.motors, 7)):
        table = np.column_stack([read["q"], read["dq"], read["temperature"]])
        np.testing.assert_array_equal(table, np.array(rows)[:count, [0, 1, 4, 5]])


def test_the_arrays_write_the_bytes_that_cyclonedds_would():
    rows = np.random.default_rng(0).integers(1, 255, (35, 4))
    motors = [messages.MotorCmd(mode, q, 0, 0, kp, kd) for mode, q, kp, kd in rows.tolist()]
    body, hand, expected = wire.BodyCommand(), wire.HandCommand(), LowCmd(1, 6, motors, [7] * 4)
    body.modes[:], body.reserve[:], expected.crc = (1, 6), 7, messages.checksum(expected)
    for name, column in zip(("mode", "q", "kp", "kd"), rows.T, strict=True):
        body.motors[name], hand.motors[name] = column, column[:7]
    assert body.serialize() == expected.serialize()
    assert hand.serialize() == HandCmd(motors[:7]).serialize()


def test_slots_follow_the_29_joint_order_with_a_gap_at_the_waist():
    assert sorted(g1.BODY_SLOTS.values()) == [*range(13), *range(15, 29)]
    known = {"left_knee": 3, "right_ankle_roll": 11, "left_elbow": 18, "right_wrist_yaw": 28}
    assert {name: g1.BODY_SLOTS[f"{name}_joint"] for name in known} == known


@pytest.mark.parametrize(("order", "slot"), [("middle-first", 5), ("index-first", 3)])
def test_commands_reach_their_slots(make_bundle, network, order, slot):
    bundle = read_bundle(make_bundle())
    names, values = bundle.joints.names, np.arange(34.0)
    body = network.reader("rt/lowcmd", LowCmd)
    left, right = (network.reader(f"rt/dex3/{side}/cmd", HandCmd) for side in g1.SIDES)
    sender = Sender(network, bundle, order)
    sender.send(Command(Phase.RUN, values, values + 100, values + 200, 1.0), layout=6)
    sent, elbow = newest(body), names.index("right_elbow_joint")
    assert (sent.mode_pr, sent.mode_machine, list(sent.reserve)) == (0, 6, [0] * 4)
    assert sent.crc == messages.checksum(sent)
    assert sent.motor_cmd[25] == messages.MotorCmd(1, elbow, 0, 0, elbow + 100, elbow + 200)
    assert sent.motor_cmd[13] == sent.motor_cmd[14] == messages.MotorCmd()
    finger = newest(right).motor_cmd[slot]
    assert (finger.mode, finger.q) == (0x10 + slot, names.index("right_hand_index_0_joint"))
    fist = newest(left).motor_cmd[4]
    assert fist.q == pytest.approx(bundle.fists["left_hand_middle_1_joint"]) and fist.kp > 0


def test_a_state_is_as_old_as_its_oldest_part_and_a_repeated_tick_is_not_news(make_bundle, network):
    bundle = read_bundle(make_bundle())
    receiver = Receiver(network, bundle, "middle-first")
    body = network.writer("rt/lowstate", LowState)
    hand = network.writer("rt/dex3/right/state", HandState)
    motors = [MotorState(q=slot, dq=-slot, temperature=(slot, 99)) for slot in range(35)]

    def hear(now, tick, fingers):
        body.write(LowState((0, 0), 0, 6, tick, ImuState(), motors, b"\0\0\0\2" + bytes(36)))
        hand.write(HandState(motors[:fingers], [], ImuState()))
        receiver.poll(now)
        return receiver.state()

    state, elbow = hear(1, tick=10, fingers=7), bundle.joints.names.index("left_elbow_joint")
    assert (state.joint_pos[elbow], state.joint_vel[elbow], state.buttons) == (18, -18, g1.Button.B)
    assert state.temperature[elbow].tolist() == [18, 99]
    assert [hear(2, 10, 7).heard, hear(3, 11, 0).heard, hear(4, 12, 7).heard] == [1, 2, 4]
    body = hand = None  # the robot leaves
    receiver.poll(5)
    assert receiver.state().heard == 4


def test_the_simulated_robot_ignores_a_command_with_a_wrong_checksum(make_bundle, network):
    bundle = read_bundle(make_bundle())
    server = Server(network, bundle, Physics(bundle, GOAL), "middle-first")
    writer = network.writer("rt/lowcmd", LowCmd)
    command = LowCmd(0, 6, [messages.MotorCmd(1)] * 35, (0, 42, 0, 0))
    for flipped, answered in ((1, -1), (0, 42)):
        command.crc = messages.checksum(command) ^ flipped
        writer.write(command)
        server.listen()
        assert server.answered == answered


@pytest.mark.parametrize("cause", ["stale", "error"])
def test_the_loop_ends_on_damping_if_the_robot_dies_or_it_fails_itself(make_bundle, network, cause):
    bundle = read_bundle(make_bundle())
    server = Server(network, bundle, Physics(bundle, GOAL), "middle-first")
    receiver, sent = Receiver(network, bundle, "middle-first"), []
    controller = Controller(bundle, Policy(bundle, GOAL), Limits())
    server.publish()
    receiver.poll(0)

    def send(command, state):
        sent.append(command.phase)
        if len(sent) < 20:
            server.tick += 20
            server.publish()

    def interruption(now):
        if cause == "error" and len(sent) == 20:
            raise RuntimeError("broken")

    clock = LockstepClock(receiver, None, alive=lambda: False)
    steps = control(controller, receiver, send, clock, interruption, lambda line: None)
    assert controller.stopped.cause == cause and steps[-1].command.phase == Phase.STOPPED
    assert sent[-DAMPING_STEPS - 1 :] == [Phase.STAND] + [Phase.STOPPED] * DAMPING_STEPS


def test_the_simulated_robot_hangs_calmly_until_it_is_commanded(make_bundle):
    physics = Physics(read_bundle(make_bundle()), GOAL)
    pelvis = physics.data.qpos[:7].copy()
    for _ in range(600):
        physics.step()
        assert abs(np.array(physics.encoders())[:, 1]).max() < 2
    np.testing.assert_allclose(physics.data.qpos[:7], pelvis, atol=1e-3)
