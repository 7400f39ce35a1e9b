import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from skillkit_deploy.bundle import read_bundle
from skillkit_deploy.controller import Controller
from skillkit_deploy.g1 import Button
from skillkit_deploy.policy import Policy
from skillkit_deploy.safety import Limits, clamp
from skillkit_deploy.state import Phase, State

GOAL = np.array([0.6, 0.1, 0.9])


def turned(axes, angles):
    return Rotation.from_euler(axes, angles).as_quat(scalar_first=True)


def one(index, value, shape=34):
    values = np.zeros(shape)
    values[index] = value
    return values


class Bench:
    """A robot that stays where it is put, and a clock that moves only when stepped."""

    def __init__(self, folder, **options):
        self.bundle = read_bundle(folder)
        self.joints, self.now = self.bundle.joints, 100.0
        self.policy = Policy(self.bundle, GOAL)
        self.controller = Controller(self.bundle, self.policy, Limits(), **options)
        rest = self.joints.rest
        self.state = State(0, 6, 0, turned("z", 0), np.zeros(3), rest, 0 * rest, np.zeros((34, 2)))

    def step(self, delay=0, age=0, **changes):
        self.now += 0.02 + delay
        state = self.state._replace(heard=self.now - age, **changes)
        return self.controller.step(state, self.now)

    def reach(self, phase):
        for count in range(200):
            command = self.step(buttons=(Button.START | Button.A) * (count % 2))
            if command.phase == phase:
                return command
        raise AssertionError(f"never reached {phase!r}")


def is_damping(command):
    return not command.kp.any() and (command.kd[:27] == 8).all() and command.fist_effort == 0


FAULTS = [
    ("stale", {"age": 0.11}),
    ("late", {"delay": 0.05}),
    ("nan", {"joint_pos": one(3, np.nan)}),
    ("nan", {"joint_pos": one(30, np.nan)}),
    ("nan", {"joint_vel": one(3, np.inf)}),
    ("nan", {"gyro": one(0, np.nan, 3)}),
    ("nan", {"quat": one(0, np.nan, 4)}),
    ("imu", {"quat": np.zeros(4)}),
    ("tilt", {"quat": turned("yz", (1.05, 2))}),
    ("tilt", {"quat": -turned("x", -1.05)}),
    ("speed", {"joint_vel": one(26, -10.1)}),
    ("speed", {"gyro": one(2, -6.1, 3)}),
    ("heat", {"temperature": one((3, 0), 86, (34, 2))}),
    ("heat", {"temperature": one((30, 1), 121, (34, 2))}),
    ("remote", {"buttons": Button.B | Button.A}),
    ("remote", {"buttons": Button.SELECT}),
    ("layout", {"layout": 5}),
]


@pytest.mark.parametrize("phase", list(Phase)[:4], ids=lambda phase: phase.name)
def test_each_fault_damps_in_the_step_that_sees_it_and_for_good(make_bundle, phase):
    folder = make_bundle()
    for cause, fault in FAULTS:
        bench = Bench(folder)
        assert is_damping(bench.reach(phase)) == (phase == Phase.DAMPING)
        assert is_damping(bench.step(**fault)), fault
        for buttons in (0, Button.START, 0, Button.A):
            assert is_damping(bench.step(buttons=buttons))
        assert bench.controller.stopped.cause == cause


def test_readings_just_inside_the_limits_do_not_stop_it(make_bundle):
    bench = Bench(make_bundle())
    bench.reach(Phase.RUN)
    near = {"quat": turned("yz", (0.95, 3)), "gyro": np.full(3, 5.9), "joint_vel": np.full(34, 9.9)}
    command = bench.step(0.03, 0.09, temperature=np.tile([85, 120], (34, 1)), **near)
    assert command.phase == Phase.RUN


def test_slightly_slow_steps_add_up_to_a_late_one(make_bundle):
    bench = Bench(make_bundle())
    bench.reach(Phase.RUN)
    phases = [bench.step(delay=0.015).phase for _ in range(3)]
    assert phases == [Phase.RUN, Phase.RUN, Phase.STOPPED]


def test_a_nan_from_the_policy_is_never_sent(make_bundle):
    bench = Bench(make_bundle({"left_knee_joint": np.nan}))
    command = bench.reach(Phase.STOPPED)
    assert is_damping(command) and np.isfinite(command.targets).all()
    assert bench.controller.stopped == ("nan", "the policy gave a target that is not finite")


def test_it_moves_only_on_fresh_presses_and_stands_up_smoothly(make_bundle):
    bench = Bench(make_bundle())
    slack = (bench.joints.rest + 0.3).clip(bench.joints.lower, bench.joints.upper)
    bench.state = bench.state._replace(joint_pos=slack)
    for buttons in (Button.START, Button.START, 0, Button.A, 0):
        assert is_damping(bench.step(buttons=buttons))
    commands = [bench.step(buttons=Button.START)]
    commands += [bench.step(buttons=Button.A) for _ in range(150)]
    assert {command.phase for command in commands} == {Phase.STAND}
    targets = np.array([command.targets for command in commands])
    np.testing.assert_allclose(targets[[0, -1]], [slack, bench.joints.rest], atol=1e-12)
    assert abs(np.diff(targets, axis=0)).max() < 0.005
    bench.step()
    assert bench.step(buttons=Button.A).phase == Phase.RUN


def test_the_hold_keeps_the_policy_running_with_its_time_clamped(make_bundle):
    bench = Bench(make_bundle({"waist_yaw_joint": 0.5}), hold=0.2)
    commands = [bench.reach(Phase.RUN), *(bench.step() for _ in range(30))]
    assert [c.phase for c in commands] == [Phase.RUN] * 20 + [Phase.HOLD] * 10 + [Phase.STOPPED]
    waist = [c.targets[bench.joints.names.index("waist_yaw_joint")] for c in commands[:-1]]
    np.testing.assert_allclose(waist, 0.5 * np.minimum(np.arange(30) / 50, 0.4), atol=1e-6)
    assert bench.policy._memory[0, 0] == 30
    assert bench.controller.stopped.cause == "finished"


@pytest.mark.parametrize("sign", [1, -1])
def test_the_policy_sees_the_goal_and_no_starting_yaw(make_bundle, sign):
    bench = Bench(make_bundle())
    bench.state = bench.state._replace(quat=sign * turned("xyz", (0.1, 0.2, 2.9)))
    bench.reach(Phase.RUN)
    bench.step(quat=turned("xyz", (0.1, -0.2, 3.3 - 2 * np.pi)))
    expected = [2, *turned("xyz", (0.1, -0.2, 0.4)), *GOAL]
    np.testing.assert_allclose(bench.policy._memory[0], expected, atol=1e-6)


def test_wild_targets_are_clamped_on_their_way_out(make_bundle):
    bench = Bench(make_bundle({"left_knee_joint": 1e6}))
    bench.reach(Phase.RUN)
    command, knee = bench.step(), bench.joints.names.index("left_knee_joint")
    assert command.targets[knee] == bench.joints.upper[knee]
    assert command.kp[knee] * (command.targets - bench.joints.rest)[knee] == pytest.approx(139)


def test_no_command_passes_a_limit_and_a_mild_one_is_unchanged(make_bundle):
    bench, rng = Bench(make_bundle()), np.random.default_rng(0)
    joints = bench.joints
    for _ in range(200):
        q, dq = rng.uniform(joints.lower - 0.1, joints.upper + 0.1), rng.uniform(-10, 10, 34)
        state = bench.state._replace(joint_pos=q, joint_vel=dq)
        targets, kp, kd = clamp(rng.normal(0, 3, 34), state, joints)
        assert ((joints.lower <= targets) & (targets <= joints.upper)).all()
        assert (abs(kp * (targets - q) - kd * dq) <= joints.torque + 1e-9).all()
    mild = clamp(joints.rest, bench.state, joints)
    np.testing.assert_array_equal(mild, (joints.rest, joints.kp, joints.kd))


def test_rehearsals_leave_no_trace_in_the_commands(make_bundle):
    plain, rehearsed = Bench(folder := make_bundle()), Bench(folder)
    for bench in (plain, rehearsed):
        bench.reach(Phase.RUN)
    for step in range(10):
        odd = rehearsed.state._replace(heard=rehearsed.now, quat=turned("x", 0.2 * step))
        rehearsed.controller.rehearse(odd, rehearsed.now)
        ours, theirs = rehearsed.step(), plain.step()
        assert ours.phase == theirs.phase == Phase.RUN
        np.testing.assert_array_equal(ours.targets, theirs.targets)
