from dataclasses import replace

import numpy as np
import pytest
from helpers import DATA, needs_data
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit.inspection.causes import CAUSES, at_fault, grave
from skillkit.inspection.motion import Motion
from skillkit.inspection.repair import REPAIRS, repair
from skillkit.robots.description import g1
from skillkit.robots.kinematics import centre_of_mass, site_frames, standing_pose
from skillkit.robots.spheres import spheres_of

BODY = g1().body
TIMES = np.arange(151) / 50
BUMP = np.sin(np.pi * TIMES / 3) ** 2


def column(joint):
    return 7 + BODY.joint_names.index(f"{joint}_joint")


def standing(robot=BODY):
    return np.tile(standing_pose(robot), (len(TIMES), 1))


def bend(poses, **angles):
    for joint, angle in angles.items():
        for side in ("left", "right"):
            poses[:, column(f"{side}_{joint}")] += angle
    return poses


def pitched(poses, angles):
    poses[:, 3:7] = Rotation.from_euler("y", angles[:, None]).as_quat(scalar_first=True)
    return poses


def feet_of(poses, robot=BODY):
    return site_frames(robot, poses)[0][:, [robot.site_index(foot) for foot in robot.feet]]


def on_its_feet(poses):
    poses[:, :3] -= feet_of(poses).mean(1) - feet_of(standing()).mean(1)
    return poses


def lowest(poses):
    spheres = spheres_of(BODY)
    return (spheres.centres(BODY, poses)[..., 2] - spheres.radii).min(1)


def lowered(poses):
    poses[:, 2] -= lowest(poses)
    return poses


def squat():
    poses = bend(standing(), hip_pitch=-0.8 * BUMP, knee=BUMP, ankle_pitch=-0.5 * BUMP)
    return on_its_feet(pitched(poses, 0.3 * BUMP))


def leap(seconds, height):
    poses, share = standing(), ((TIMES - 1) / seconds).clip(0, 1)
    poses[:, 2] += 4 * height * share * (1 - share)
    return poses


def added(poses, index, values):
    poses[:, index] += values
    return poses


def whirl():
    """The waist turns by 5 rad in a quarter of a second."""
    return added(standing(), column("waist_yaw"), 2.5 * np.tanh((TIMES - 1.5) * 11))


def kneel():
    down = np.clip(2 * BUMP, 0, 1)
    return lowered(bend(standing(), hip_pitch=0.2 * down, knee=1.5 * down, ankle_pitch=0.4 * down))


def roll():
    poses = bend(standing(), hip_pitch=-2.0, knee=2.0, shoulder_pitch=-1.0)
    poses[:, 0] = 0.5 * TIMES
    return lowered(pitched(poses, np.pi * (1 - np.cos(np.pi * TIMES / 3))))


FAULTY = {
    "joint_limits": lambda: added(squat(), column("left_wrist_pitch"), 1.9 * BUMP),
    "joint_speed": whirl,
    "torque": whirl,
    "jitter": lambda: (
        squat() + np.random.default_rng(0).normal(0, 0.04, (151, 34)) * (np.arange(34) > 6)
    ),
    "foot_slide": lambda: added(standing(), 0, 0.2 * (TIMES - 1).clip(0, 0.8)),
    "floating": lambda: added(squat(), 2, 0.05 + 0.02 * TIMES),
    "penetration": lambda: added(squat(), 2, -0.06),
    "balance": lambda: on_its_feet(pitched(bend(standing(), ankle_pitch=-0.4 * BUMP), 0.4 * BUMP)),
    "flight": lambda: leap(0.7, 0.15),
    "self_collision": lambda: added(standing(), column("left_shoulder_roll"), -0.5 * BUMP),
}


def trajectory(poses, robot=BODY, fps=50):
    return sk.Trajectory(fps, poses, robot.joint_names)


def faults(poses, robot=BODY):
    measures = Motion.of(trajectory(poses, robot), robot).measures
    return {name for name in CAUSES if at_fault(measures, name).any()}


@pytest.mark.parametrize("seed", range(4))
def test_a_sound_motion_is_only_moved_to_the_origin_and_resampled(seed):
    rng, poses = np.random.default_rng(seed), squat()
    turn = Rotation.from_euler("z", rng.uniform(-np.pi, np.pi))
    moved = poses.copy()
    moved[:, :3] = turn.apply(poses[:, :3]) + [*rng.uniform(-20, 20, 2), 0]
    rotation = turn * Rotation.from_quat(poses[:, 3:7], scalar_first=True)
    moved[:, 3:7] = rotation.as_quat(scalar_first=True) * rng.choice([-1, 1], (len(poses), 1))
    reference, changes = repair(trajectory(moved[::2], fps=25), g1())
    assert changes == []
    np.testing.assert_allclose(reference.poses, poses, atol=1e-3)
    np.testing.assert_allclose(reference.original, reference.poses, atol=1e-5)
    assert reference.stance.all() and not reference.guided.any()


@pytest.mark.parametrize("cause", CAUSES)
def test_each_fault_is_found_and_mended(cause):
    poses = FAULTY[cause]()
    assert cause in faults(poses)
    reference, changes = repair(trajectory(poses), BODY)
    assert changes and cause not in faults(reference.poses)
    assert reference.original.shape == reference.poses.shape


def test_no_steps_change_nothing():
    poses = FAULTY["floating"]()
    reference, changes = repair(trajectory(poses), BODY, ())
    assert changes == []
    np.testing.assert_allclose(reference.poses, poses, atol=1e-5)


def test_grounding_says_how_far_it_moved_and_keeps_the_original():
    reference, changes = repair(trajectory(added(squat(), 2, 0.1)), BODY)
    assert changes == [
        "Put the motion on the floor: links moved 10.0 cm on average and 10.0 cm at most."
    ]
    np.testing.assert_allclose(reference.original[:, 2] - reference.poses[:, 2], 0.1, atol=1e-3)


def test_a_repair_stays_near_its_fault():
    poses = np.vstack([squat(), FAULTY["balance"](), squat()])
    reference, changes = repair(trajectory(poses), BODY)
    change = np.abs(reference.poses - reference.original).max(1)
    assert changes and change[:110].max() < 1e-5 and change[-110:].max() < 1e-5
    assert np.ptp(feet_of(reference.poses), axis=0).max() < 0.01


def test_slowing_keeps_the_path_and_the_pace_elsewhere():
    poses = added(whirl(), column("left_elbow"), 0.1 * TIMES)
    reference, changes = repair(trajectory(poses), BODY, ["slow"])
    assert f"{reference.seconds - 3:.2f} s longer" in changes[0] and 3.1 < reference.seconds < 5
    np.testing.assert_allclose(reference.original, reference.poses, atol=1e-5)
    np.testing.assert_allclose(reference.poses[:25], poses[:25], atol=1e-3)
    np.testing.assert_allclose(reference.poses[-25:], poses[-25:], atol=1e-3)


def test_the_studys_hold_and_smoothing():
    poses = FAULTY["jitter"]()
    reference, changes = repair(trajectory(poses), BODY, ["hold", "smooth"])
    assert len(changes) == 2 and len(reference) == len(poses) + 25
    assert not np.ptp(reference.poses[:26], axis=0).any()
    np.testing.assert_allclose(reference.original[25:, 7:], poses[:, 7:], atol=1e-5)
    np.testing.assert_allclose(reference.poses[75, 7:], poses[45:56, 7:].mean(0), atol=1e-5)


def test_a_true_leap_stays_in_the_air_with_its_root_guided():
    poses = leap(0.5, 9.81 * 0.5**2 / 8)
    assert not faults(poses) & {"flight", "floating"}
    reference, _ = repair(trajectory(poses), BODY, ["ground", "slow"])
    flying = ~reference.stance.any(1)
    assert 22 <= flying.sum() <= 32 and lowest(reference.poses).max() > 0.29
    assert (reference.guided[:, 0] == flying).all() and not reference.guided[:, 1:].any()


def test_a_leap_without_a_push_off_is_impossible():
    poses = added(standing(), 2, 0.8 * np.sin(np.pi * (TIMES - 1).clip(0, 1)) ** 2)
    assert "flight" in grave(Motion.of(trajectory(poses), BODY).measures)


def test_balance_makes_a_slow_leap_fall_with_gravity():
    reference, _ = repair(trajectory(FAULTY["flight"]()), BODY, ["balance"])
    heights = centre_of_mass(BODY, reference.poses)[58:78, 2]
    assert 2 * np.polyfit(TIMES[:20], heights, 2)[0] == pytest.approx(-9.81, abs=1.5)


@pytest.mark.parametrize("make", [kneel, roll])
@pytest.mark.parametrize("steps", [None, ["ground", "plant", "balance"]])
def test_motions_on_the_floor_survive(make, steps):
    reference, _ = repair(trajectory(added(make(), 2, 0.07)), BODY, steps)
    down = Motion.of(trajectory(reference.poses), BODY).contacts.on_floor
    assert down.sum() > 50
    assert np.abs(reference.poses - reference.original)[down, 3:].mean() < 0.01
    assert np.abs(lowest(reference.poses)[down]).max() < 0.04


def quadruped(folder):
    link = (
        '[[links]]\nname = "{}"\nmass = {}\ncom = [0, 0, {}]\ninertia = [{i}, {i}, {i}, 0, 0, 0]\n'
    )
    links, sites, colliders = link.format("base", 8, 0, i=0.1), "", ""
    for end, x in (("left_front", 0.2), ("left_rear", -0.2)):
        parent = "base"
        for part, pos, axis, rest in (
            ("hip", [x, 0.12, 0], [1, 0, 0], 0),
            ("thigh", [0, 0, 0], [0, 1, 0], 0.8),
            ("calf", [0, 0, -0.2], [0, 1, 0], -1.6),
        ):
            name = f"{end}_{part}"
            links += link.format(name, 0.5, -0.05, i=0.003) + f'parent = "{parent}"\npos = {pos}\n'
            links += f'joint = {{ name = "{name}", axis = {axis}, limits = [-2.7, 2.7] }}\n'
            links += f"drive = {{ torque = 24, speed = 30, kp = 25, kd = 1, armature = 0.01, rest = {rest} }}\n"  # noqa: E501
            parent = name
        sites += f'{end} = {{ link = "{parent}", pos = [-0.0143, 0, -0.2139] }}\n'
        colliders += (
            f'{{ link = "{parent}", group = "sole", start = [0, 0, -0.2], radius = 0.02 }},'
        )
    file = folder / "dog.toml"
    file.write_text(
        'name = "dog"\nfeet = ["left_front", "left_rear"]\nlimbs = {}\n'
        'human = { skeleton = "none", scale = 1, chest = "base", bones = [], joints = {} }\n'
        f"collision = {{ pairs = [], colliders = [{colliders}] }}\n"
        f'[sites]\nbase = {{ link = "base" }}\n{sites}{links}'
    )
    return sk.read_robot(file)


def test_a_quadruped_is_repaired(tmp_path):
    dog = quadruped(tmp_path)
    assert repair(trajectory(standing(dog), dog), dog)[1] == []
    poses = added(added(standing(dog), 2, 0.05), 0, 0.2 * (TIMES - 1).clip(0, 0.5))
    assert faults(poses, dog) >= {"floating", "foot_slide"}
    reference, _ = repair(trajectory(poses, dog), dog)
    assert reference.stance.shape == (151, 4) and reference.stance.all()
    assert not faults(reference.poses, dog)


@needs_data
def test_kimodos_walk_keeps_its_steps():
    walk = sk.read_motion(DATA / "formats" / "kimodo_csv" / "output_walk.csv")
    reference, _ = repair(walk, BODY, REPAIRS)
    assert reference.poses[-1, 0] == pytest.approx(reference.original[-1, 0], abs=0.15)
    assert (np.diff(reference.stance, axis=0).sum(0) >= 7).all()
    assert not faults(reference.poses) & {"foot_slide", "penetration", "balance"}


@pytest.mark.parametrize("frames", [11, 12, 17])
def test_the_shortest_motions_take_every_repair(frames):
    poses = FAULTY["jitter"]()[:frames]
    for steps in (None, REPAIRS):
        assert np.isfinite(repair(trajectory(poses), BODY, steps)[0].poses).all()


def test_bad_input_names_the_cause():
    sound = trajectory(squat())
    with pytest.raises(sk.SkillkitError, match="Did you mean 'ground'"):
        repair(sound, BODY, ["grond"])
    with pytest.raises(sk.SkillkitError, match=r"at least 0\.2 s"):
        repair(trajectory(squat()[:5]), BODY)
    with pytest.raises(sk.SkillkitError, match="in frame 9"):
        repair(trajectory(added(squat(), 0, np.where(np.arange(151) == 9, np.nan, 0))), BODY)
    with pytest.raises(sk.SkillkitError, match="lacks 1 of the robot's"):
        repair(replace(sound, joint_names=["tail", *BODY.joint_names[1:]]), BODY)
