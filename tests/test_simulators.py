"""The contract that every engine keeps."""

import os
import sys

import pytest
import torch
from helpers import output_of

import skillkit as sk
from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose
from skillkit.sim.interface import ENGINES, Setup, make_simulator
from skillkit.sim.world import SUBSTEPS, World

ROBOT = g1().body
BOX = sk.Box("box", size=(0.1, 0.1, 0.1), at=(2, 0, 0.55), mass=1)
SCENE = sk.Scene(BOX, sk.table_under(BOX), sk.drawer("drawer", handle=(2, 2, 0.6)))
WORLD = World(ROBOT, SCENE, varied=True)
STANDING = torch.tensor(standing_pose(ROBOT), dtype=torch.float32)
BOX_AT, BOX_SPEED = WORLD.addresses["box"]
DRAWER_AT, DRAWER_SPEED = WORLD.addresses["drawer"]
ENVS = torch.arange(2)


@pytest.fixture(scope="module", params=[*ENGINES, "genesis as on a GPU"])
def simulator(request):
    simulator = make_simulator(request.param.split()[0], WORLD, len(ENVS))
    if request.param not in ENGINES:
        simulator.never_waits = True
    yield simulator
    simulator.close()


def start(
    simulator,
    *,
    mass=(1, 1),
    friction=(1, 1),
    resistance=(1, 1),
    raised=(0, 0),
    load=(0, 0),
    gain=(1, 1),
):
    """Returns the positions and velocities, for a test to change and write."""

    def columns(values, count):
        return torch.tensor(values, dtype=torch.float32)[:, None].repeat(1, count)

    poses = [[*body.at, 1, 0, 0, 0] for body in WORLD.scene.bodies]
    placement = torch.tensor(poses, dtype=torch.float32).repeat(2, 1, 1)
    placement[..., 2] += columns(raised, 1)
    values = columns(mass, 4), columns(resistance, 4), columns(friction, 5)
    links = torch.tensor([link.mass for link in ROBOT.links]).repeat(2, 1)
    links[:, :2] += columns(load, 2)
    gains = columns(gain, 2 * len(ROBOT.joints)).unflatten(1, (2, -1))
    simulator.configure(ENVS, Setup(placement, *values, links, gains))
    qpos = torch.cat([STANDING.repeat(2, 1), placement[:, 0], torch.zeros(2, 1)], 1)
    return qpos, torch.zeros(2, qpos.shape[1] - 2)


def run(simulator, qpos, qvel, steps, targets=STANDING[7:]):
    simulator.write(ENVS, qpos, qvel)
    for _ in range(steps):
        reading = simulator.step(targets.repeat(2, SUBSTEPS, 1))
    return reading


def test_each_environment_has_its_own_mass_and_table_height(simulator):
    reading = run(simulator, *start(simulator, mass=(0.2, 3), raised=(0, 0.3)), 15)
    assert reading.qpos[:, BOX_AT + 2].tolist() == pytest.approx([0.55, 0.85], abs=0.002)
    on_table = reading.contact[:, WORLD.touchers.index("box"), WORLD.things.index("table")]
    assert on_table.tolist() == pytest.approx([0.2 * 9.81, 3 * 9.81], rel=0.03)


def test_the_feet_carry_the_robot_and_its_load(simulator):
    reading = run(simulator, *start(simulator, load=(0, 2)), 20)
    weight = 9.81 * sum(link.mass for link in ROBOT.links)
    on_feet = reading.contact[:, :2, 0].sum(1).tolist()
    assert on_feet == pytest.approx([weight, weight + 4 * 9.81], rel=0.04)
    assert reading.contact[:, 2 : len(ROBOT.parts)].max() < 1e-3


def test_friction_stops_a_sliding_box_where_physics_says(simulator):
    qpos, qvel = start(simulator, friction=(0.2, 0.5))
    qvel[:, BOX_SPEED] = 1.0
    slid = run(simulator, qpos, qvel, 35).qpos[:, BOX_AT] - 2
    assert slid.tolist() == pytest.approx([1 / (2 * 9.81 * mu) for mu in (0.2, 0.5)], rel=0.15)


def test_a_drawer_resists(simulator):
    qpos, qvel = start(simulator, mass=(2, 2), resistance=(5, 15))
    qvel[:, DRAWER_SPEED] = 1.0
    travel = run(simulator, qpos, qvel, 25).qpos[:, DRAWER_AT]
    assert travel.tolist() == pytest.approx([0.159, 0.061], abs=0.012)  # with its damping of 2


def test_angular_velocity_is_in_the_bodys_frame(simulator):
    qpos, qvel = start(simulator)
    qpos[:, BOX_AT + 2 : BOX_AT + 7] = torch.tensor([3, 0.5**0.5, 0, 0, 0.5**0.5])
    qvel[:, BOX_SPEED + 3] = 2.0
    reading = run(simulator, qpos, qvel, 5)
    half = torch.tensor(0.1)
    turned = 0.5**0.5 * torch.stack([half.cos(), half.sin(), half.sin(), half.cos()])
    assert reading.qpos[0, BOX_AT + 3 : BOX_AT + 7] == pytest.approx(turned, abs=0.005)
    assert reading.qvel[0, BOX_SPEED + 2] == pytest.approx(-0.981, rel=0.01)


def test_torque_is_limited(simulator):
    """Once the motor saturates, a target twice as far moves the joint no further."""
    wrist, moved = ROBOT.joint_names.index("left_wrist_pitch_joint"), []
    for distance in (0.05, 4, 8):
        targets = STANDING[7:].clone()
        targets[wrist] += distance
        moved.append(float(run(simulator, *start(simulator), 1, targets).qpos[0, 7 + wrist]))
    assert moved[0] < 0.5 * moved[1]
    assert moved[1] == pytest.approx(moved[2], rel=1e-3)


def test_one_diverged_environment_is_flagged_and_harms_no_other(simulator):
    clean = run(simulator, *start(simulator), 1).qpos[1].clone()
    qpos, qvel = start(simulator)
    qvel[0, 8] = float("nan")
    reading = run(simulator, qpos, qvel, 1)
    assert reading.diverged.tolist() == [True, False]
    assert reading.qpos[1] == pytest.approx(clean, abs=1e-5)
    assert not run(simulator, *start(simulator), 30).diverged.any()


def test_each_environment_has_its_own_gains(simulator):
    elbow = ROBOT.joint_names.index("left_elbow_joint")
    reading = run(simulator, *start(simulator, gain=(1, 2)), 25)
    sag = reading.qpos[:, 7 + elbow] - STANDING[7 + elbow]
    assert sag[0] / sag[1] == pytest.approx(2, rel=0.3)


def test_genesis_compiles_for_the_scene_if_its_variable_asks():
    script = "from skillkit.sim.genesis_engine import _genesis; print(_genesis().use_ndarray)"
    asked = os.environ | {"GS_ENABLE_NDARRAY": "0"}
    assert output_of(sys.executable, "-c", script, env=asked).split()[-1] == "False"
