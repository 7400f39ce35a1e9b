import runpy
from dataclasses import replace

import mujoco
import numpy as np
import pytest
import torch
import yourdfpy
from helpers import DATA, ROOT, needs_data
from scipy.linalg import sqrtm
from scipy.spatial.transform import Rotation

from skillkit import storage
from skillkit.learn import likeness, metrics
from skillkit.motion.dataset import load_clips
from skillkit.motion.prior.actions import label_actions
from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose
from skillkit.scene.bodies import Scene
from skillkit.sim.world import World

BODY = g1().body
POINTS = metrics.keypoints(BODY)


def swaying(seed, steps=150):
    """Poses in which every joint swings at a pace of its own."""
    rng, poses = np.random.default_rng(seed), np.tile(standing_pose(BODY), (steps, 1))
    poses[:, 7:] += 0.3 * np.sin(np.arange(steps)[:, None] * rng.uniform(0.02, 0.15, 27))
    return poses


def moved(poses, yaw, shift):
    turn, poses = Rotation.from_euler("z", yaw), poses.copy()
    poses[:, :3] = turn.apply(poses[:, :3]) + shift
    rotations = turn * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    poses[:, 3:7] = rotations.as_quat(scalar_first=True)
    return poses


def place(poses):
    return POINTS.place(torch.tensor(poses, dtype=torch.float32))


def along_x(distances):
    return torch.tensor(distances)[:, None, None] * torch.tensor([[1.0, 0, 0]])


@needs_data
def test_the_keypoints_are_where_unitrees_urdf_has_them():
    urdf = yourdfpy.URDF.load(next((DATA / "g1").glob("*.urdf")), load_meshes=False)
    pose = swaying(0)[40]
    urdf.update_cfg(dict(zip(BODY.joint_names, pose[7:], strict=True)))
    renamed = {"imu_link": "imu_in_torso", "waist_support_link": "logo_link"}
    renamed |= {f"{side}_rubber_hand": f"{side}_hand_palm_link" for side in ("left", "right")}
    expected = [urdf.get_transform(renamed.get(name, name))[:3, 3] for name in POINTS.names]
    assert len(set(POINTS.names)) == 39
    np.testing.assert_allclose(place(pose[None])[0][0].numpy() - pose[:3], expected, atol=1e-4)


def test_jerk_is_the_third_derivative_whatever_the_episodes_length():
    for steps in (100, 800):
        found = metrics.jerks(along_x(7 / 6 * (np.arange(steps) / 50) ** 3))
        assert found == pytest.approx({"jerk": 7, "jerk_moving": 7})


def test_standing_still_lowers_jerk_and_not_jerk_moving():
    stroke = (1 - np.cos(np.linspace(0, np.pi, 50))) ** 3
    short, long = (metrics.jerks(along_x(np.pad(stroke, n, "edge"))) for n in (40, 475))
    assert short["jerk"] == pytest.approx(np.abs(np.diff(np.pad(stroke, 3, "edge"), 3)).sum() * 250)
    assert long["jerk"] == pytest.approx(short["jerk"] / 2, rel=0.01)
    assert long["jerk_moving"] == pytest.approx(short["jerk_moving"])
    assert metrics.jerks(along_x(np.zeros(60))) == {"jerk": 0}


def test_a_foot_slides_only_while_it_is_down():
    feet = torch.cat([along_x(np.arange(9) * 0.002), along_x(np.arange(9) * 0.1)], 1)
    assert metrics.foot_slide(feet, torch.tensor([[True, False]] * 9)) == pytest.approx(0.1)
    assert metrics.foot_slide(feet, torch.zeros(9, 2).bool()) == 0


def test_energy_agrees_with_mujocos_own_torques():
    model = mujoco.MjModel.from_xml_string(World(BODY, Scene()).xml())
    data, targets = mujoco.MjData(model), swaying(1)[:, 7:]
    data.qpos[:], model.opt.gravity = standing_pose(BODY), 0
    data.qpos[2] = 2
    angles, work = [data.qpos[7:].copy()], 0
    model.opt.timestep /= 10  # so that its explicit torques are the ones that act
    for data.ctrl[:] in targets[1:]:
        for _ in range(20):
            mujoco.mj_step(model, data)
            work += np.abs(data.actuator_force * data.qvel[6:]).sum() * model.opt.timestep
        angles.append(data.qpos[7:].copy())
    found = metrics.energy(BODY, torch.tensor(np.array(angles)), torch.tensor(targets))
    assert found == pytest.approx(work, rel=0.15)


def test_energy_stops_at_the_torque_limit():
    angles = torch.tensor([[0.0] * 27, [0.01] * 27])
    found = metrics.energy(BODY, angles, angles + 100)
    assert found == pytest.approx(0.01 * BODY.per_joint("torque").sum())


@pytest.mark.parametrize("seed", range(3))
def test_body_error_forgives_drift_and_heading_but_not_height(seed):
    poses, (yaw, x, y) = swaying(seed), np.random.default_rng(seed).uniform(-3, 3, 3)
    for height in (0, 0.07):
        error = POINTS.body_error(place(poses), place(moved(poses, yaw, (x, y, height))))
        assert error == pytest.approx(height, abs=1e-5)


def test_body_error_is_a_mean_over_mjlabs_fourteen_bodies():
    poses, bent = swaying(0), swaying(0)
    bent[:, 7 + BODY.joint_names.index("left_elbow_joint")] += 0.5
    wrist = POINTS.names.index("left_wrist_yaw_link")
    apart = (place(poses)[0] - place(bent)[0])[:, wrist].norm(dim=-1).mean().item()
    assert POINTS.body_error(place(poses), place(bent)) == pytest.approx(apart / 14, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_frechet_follows_its_formula(seed):
    rng = np.random.default_rng(seed)
    sets = [rng.normal(mean, 1, (200, 5)) @ rng.normal(size=(5, 5)) for mean in (0, 1)]
    first, second = (np.cov(each.T, bias=True) for each in sets)
    expected = np.square(sets[0].mean(0) - sets[1].mean(0)).sum()
    expected += np.trace(first + second - 2 * sqrtm(first @ second)).real
    rows = [np.insert(each, 0, 1, axis=1) for each in sets]
    assert likeness.frechet(*(each.T @ each for each in rows)) == pytest.approx(expected)


def test_features_ignore_place_heading_and_standing_still():
    poses = swaying(0)
    moments = likeness.robot_moments(BODY, poses)
    elsewhere = likeness.robot_moments(BODY, moved(poses, 2, (3, -1, 0)))
    np.testing.assert_allclose(moments, elsewhere, atol=1e-3)
    assert likeness.distance_to_people(moments, ["walk"]) > 0
    assert likeness.distance_to_people(moments, []) is None
    for steps in (4, 100):
        still = likeness.robot_moments(BODY, poses[[0] * steps])
        assert likeness.distance_to_people(still, ["walk"]) is None


def test_another_robot_is_measured_by_its_own_links():
    legs = {site: joint for site, joint in BODY.human.joints.items() if "elbow" not in site}
    other = replace(BODY, name="other", keypoints={}, human=replace(BODY.human, joints=legs))
    points, poses = metrics.keypoints(other), torch.tensor(swaying(0)).float()
    assert points.names == BODY.link_names
    assert points.body_error(points.place(poses), points.place(poses)) < 1e-6
    assert likeness.robot_moments(other, swaying(0)) is None


@pytest.mark.parametrize(
    ("prompt", "actions"),
    [
        ("a person walks to cup, grabs the cup from side and lifts up", ["walk", "reach", "lift"]),
        ("A person stands and KICKS with his right leg", ["kick"]),
        ("a person crouches", ["squat"]),
        ("a person swims", []),
    ],
)
def test_a_prompt_chooses_its_actions(prompt, actions):
    assert likeness.actions_in([prompt]) == actions


@needs_data
def test_the_shipped_statistics_are_those_of_the_held_out_clips():
    fit = runpy.run_path(str(ROOT / "benchmarks" / "likeness_statistics.py"))["fit"]
    shipped = storage.read_arrays(likeness.STATISTICS, "likeness statistics")[0]
    for action, moments in fit([DATA / "cmu", DATA / "accad"])[0].items():
        np.testing.assert_allclose(shipped[action], moments, atol=1e-2)


@needs_data
def test_other_peoples_walks_are_nearest_to_walking():
    walks = [(clip, label_actions(clip)["walks forward"]) for clip in load_clips([DATA / "accad"])]
    moments = sum(likeness.human_moments(*walk) for walk in walks)
    distances = {each: likeness.distance_to_people(moments, [each]) for each in likeness.ACTIONS}
    assert min(distances, key=distances.get) == "walk"
