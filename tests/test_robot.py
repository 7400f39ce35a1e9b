import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest
from helpers import DATA, needs_data

from skillkit.robots.description import g1
from skillkit.robots.kinematics import centre_of_mass, link_frames, site_frames, standing_pose
from skillkit.scene.bodies import Scene
from skillkit.sim.world import World

URDF = DATA / "g1" / "g1_29dof_with_hand_rev_1_0.urdf"


def random_pose(robot, seed):
    rng = np.random.default_rng(seed)
    quat = rng.normal(size=4)
    joints = rng.uniform(*robot.per_joint("limits").T)
    return np.array([*rng.normal(size=3), *quat / np.linalg.norm(quat), *joints])


def posed(model, robot, pose):
    data = mujoco.MjData(model)
    data.qpos[:7] = pose[:7]
    for name, angle in zip(robot.joint_names, pose[7:], strict=True):
        data.joint(name).qpos = angle
    mujoco.mj_forward(model, data)
    return data


@pytest.fixture(scope="module")
def unitree():
    root = ET.parse(URDF).getroot()
    for parent in root.iter():
        for child in [c for c in parent if c.tag in ("visual", "collision", "mujoco")]:
            parent.remove(child)
    ET.SubElement(root, "link", name="world")
    joint = ET.SubElement(root, "joint", name="free", type="floating")
    ET.SubElement(joint, "parent", link="world")
    ET.SubElement(joint, "child", link="pelvis")
    return mujoco.MjModel.from_xml_string(ET.tostring(root, encoding="unicode"))


def test_has_27_body_joints_and_two_hands_of_seven():
    assert len(g1().body.joints) == 27
    assert [len(hand.joints) for hand in g1().hands.values()] == [7, 7]


@needs_data
def test_limits_are_unitrees():
    limits = {j.get("name"): j.find("limit") for j in ET.parse(URDF).getroot().findall("joint")}
    for joint in g1().joints:
        theirs = [
            float(limits[joint.name].get(k)) for k in ("lower", "upper", "effort", "velocity")
        ]
        assert [*joint.limits, joint.torque, joint.speed] == pytest.approx(theirs, abs=1e-4)


@needs_data
@pytest.mark.parametrize("seed", range(5))
def test_kinematics_mass_and_inertia_are_unitrees(unitree, seed):
    robot, pose = g1(), random_pose(g1(), seed)
    model = mujoco.MjModel.from_xml_string(World(robot, Scene()).xml())
    ours, theirs = posed(model, robot, pose), posed(unitree, robot, pose)
    for name, frame in zip(robot.link_names, link_frames(robot, pose[None])[0], strict=True):
        assert frame[:, 3].numpy() == pytest.approx(theirs.body(name).xpos, abs=5e-4)
        assert frame[:, :3].numpy().ravel() == pytest.approx(theirs.body(name).xmat, abs=1e-3)
        assert model.body(name).subtreemass == pytest.approx(unitree.body(name).subtreemass, 1e-4)
        assert ours.body(name).subtree_com == pytest.approx(theirs.body(name).subtree_com, abs=5e-4)
        inertia = [data.body(name).crb[:6] for data in (ours, theirs)]
        assert inertia[0] == pytest.approx(inertia[1], rel=5e-3, abs=5e-4)


def test_a_fist_weighs_like_the_closed_hand():
    robot, pose = g1(), random_pose(g1(), 0)
    for hand in robot.hands.values():
        pose[7 + np.array(robot.joint_indices(hand.joints))] = hand.poses["closed"]
    body = np.append(pose[:7], pose[7:][robot.joint_indices(robot.body.joint_names)])
    assert centre_of_mass(robot.body, body[None]) == pytest.approx(
        centre_of_mass(robot, pose[None]), abs=1e-5
    )


def test_stands_flat_on_the_floor():
    robot = g1()
    positions, rotations = site_frames(robot, standing_pose(robot)[None])
    for foot in map(robot.site_index, robot.feet):
        assert positions[0, foot, 2] == pytest.approx(0, abs=1e-6)
        assert rotations[0, foot] == pytest.approx(np.eye(3), abs=1e-4)
