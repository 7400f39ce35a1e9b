from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import skillkit as sk
from skillkit.dreams import Purpose, dream_goal
from skillkit.motion import filters, generate
from skillkit.motion.balance import level_path
from skillkit.motion.footsteps import runs
from skillkit.motion.priors import load_prior
from skillkit.plugins import LoadedSkill
from skillkit.robots.description import g1
from skillkit.robots.kinematics import centre_of_mass, site_frames, standing_pose


def dreamed(guidance, *edits, scene=None, prior=None):
    plan = guidance.plan(g1(), scene or sk.Scene())
    edited = generate.edited_plan(plan, edits)
    return generate.generate(plan, edited, prior or load_prior("diffusion"), [1])


def path_of(reference, site):
    robot = g1().with_hands(reference.hand_poses)
    return site_frames(robot, reference.poses)[0][:, robot.site_index(site)]


@pytest.fixture(scope="module")
def pick():
    return dream_goal(LoadedSkill("pick"), 0, Purpose.TRAIN, 0).episode


def test_the_hand_meets_the_bottle_and_lifts_it(pick):
    reference, hand = pick.reference, path_of(pick.reference, "right_hand")
    grasp = round(reference.events["grasp"] * 50)
    assert np.linalg.norm(hand[grasp] - pick.goal.bottle) < 0.01
    assert np.linalg.norm(hand[grasp:] - reference.body_poses[grasp:, 0, :3], axis=-1).max() < 0.01
    assert hand[-1, 2] > pick.goal.bottle[2] + 0.1
    assert reference.closure[[0, grasp - 1, -1], 0].tolist() == [0, 0, 1]


def test_it_starts_standing_keeps_the_idle_arm_still_and_does_not_slide(pick):
    reference, robot = pick.reference, g1().with_hands(["right_hand"])
    assert reference.poses[0, :34] == pytest.approx(standing_pose(robot)[:34], abs=1e-3)
    elbow = reference.poses[:, 7 + robot.joint_names.index("left_elbow_joint")]
    assert np.ptp(elbow) < 0.05
    for foot, stance in zip(robot.feet, reference.stance.T, strict=True):
        assert len(runs(stance)) > 1
        for start, stop in runs(stance):
            assert np.ptp(path_of(reference, foot)[start:stop], axis=0).max() < 0.015


@pytest.mark.parametrize("place", [(-0.4, 0.7, 0), (0, -0.7, 0)])
def test_stepping_aside_arrives_without_crossing_the_feet(place):
    reference = dreamed(sk.Guidance("walks sideways", seconds=4.4).step_to(place, by=3.6))
    left, right = (path_of(reference, foot) for foot in g1().feet)
    assert (left - right)[:, 1].min() > 0.18
    assert (left + right)[-1] / 2 - (left + right)[0] / 2 == pytest.approx(place, abs=0.01)
    assert [len(runs(~stance)) for stance in reference.stance.T] == [3, 3]
    with pytest.raises(sk.SkillkitError, match="s or more"):
        sk.Guidance("walks", seconds=2).step_to(place, by=1)


def test_the_same_seed_gives_the_same_reference_with_or_without_the_cache(
    pick, tmp_path, monkeypatch
):
    monkeypatch.setenv("SKILLKIT_CACHE", str(tmp_path))
    skill = LoadedSkill("pick")
    assert np.array_equal(
        dream_goal(skill, 0, Purpose.TRAIN, 0).episode.reference.poses, pick.reference.poses
    )
    for cached in (tmp_path / "references").iterdir():
        cached.write_bytes(cached.read_bytes()[:100])
    assert np.array_equal(
        dream_goal(skill, 0, Purpose.TRAIN, 0).episode.reference.poses, pick.reference.poses
    )
    monkeypatch.setattr(generate, "_solve", None)
    assert dream_goal(skill, 0, Purpose.TRAIN, 0).episode
    with pytest.raises(TypeError):  # other content is not served from the cache
        dream_goal(LoadedSkill("pick", {"lift": 0.12}), 0, Purpose.TRAIN, 0)


def test_evaluation_never_meets_a_training_goal(pick):
    other = dream_goal(LoadedSkill("pick"), 0, Purpose.EVALUATION, 0)
    assert not np.allclose(other.goal.bottle, pick.goal.bottle)


def test_each_filter_names_its_fault(pick):
    good, times = pick.reference, np.arange(len(pick.reference))

    def shifted(column, values):
        poses = good.poses.copy()
        poses[:, column] += values
        return replace(good, poses=poses)

    faulty = {
        None: good,
        "goal_error": replace(good, goal_error=0.03),
        "collision": replace(good, penetration=0.03),
        "flight": replace(good, stance=good.stance & (times != 20)[:, None]),
        "foot_slide": shifted(0, times * 0.001),
        "limits": shifted(7 + 16, times == 100),
        "balance": replace(good, stance=good.stance & ((times < 200)[:, None] | [False, True])),
    }
    for reason, reference in faulty.items():
        assert filters.rejection(reference, g1(), sk.Filters(balance=0.1)) == reason


def test_ik_steers_round_an_obstacle_and_measures_what_it_cannot_avoid():
    reach = sk.Guidance("reaches", seconds=2.5).stand().hold("right_fist", (0.4, -0.2, 1), start=2)
    in_the_way = path_of(dreamed(reach), "right_elbow")[-1] + (0, -0.03, -0.03)
    avoided = dreamed(reach, scene=sk.Scene(sk.Sphere("ball", radius=0.03, at=in_the_way)))
    assert np.linalg.norm(path_of(avoided, "right_elbow") - in_the_way, axis=-1).min() > 0.06
    walled = dreamed(reach, scene=sk.Scene(sk.Box("wall", size=(0.3, 2, 2), at=(0.4, 0, 1))))
    assert walled.penetration + walled.goal_error > 0.05


def test_lines_arcs_and_edits_are_followed():
    guidance = sk.Guidance("stand still", seconds=4)
    guidance.arc("right_fist", (0.35, -0.2, 0.9), centre=(0, -0.2, 0.9), angle=0.4, start=1, end=2)
    line = sk.Follow("left_fist", {1: (0.3, 0.2, 0.8), 3: (0.3, 0.2, 1.0)})
    reference = dreamed(guidance, line, sk.Reach("right_fist", (0.3, -0.3, 1), 3), sk.PlantFeet())
    right, left = path_of(reference, "right_fist"), path_of(reference, "left_fist")
    assert right[100] == pytest.approx(
        [0.35 * np.cos(0.4), 0.35 * np.sin(0.4) - 0.2, 0.9], abs=0.01
    )
    assert right[-1] == pytest.approx([0.3, -0.3, 1], abs=0.01)
    assert left[100] == pytest.approx([0.3, 0.2, 0.9], abs=0.01)
    assert reference.stance.all()


def test_a_jump_falls_with_gravity():
    reference = dream_goal(LoadedSkill("jump"), 0, Purpose.TRAIN, 0).episode.reference
    ((start, stop),) = runs(~reference.stance.any(1))
    height = centre_of_mass(g1().body, reference.poses)[start + 1 : stop - 1, 2]
    assert 2 * np.polyfit(np.arange(len(height)) / 50, height, 2)[0] == pytest.approx(
        -9.81, rel=0.15
    )


@pytest.mark.parametrize("leap", [0, 0.2])
def test_a_recorded_person_flies_only_when_falling(leap):
    rest, times = load_prior("diffusion").rest, np.arange(40) / 20
    positions = rest + np.outer(times, [1.2, 0, 0])[:, None]  # too fast for a foot to seem at rest
    positions[..., 2] += np.maximum(leap - 9.81 / 2 * (times - 1) ** 2, 0)[:, None]
    flying = generate.retarget_human(g1(), positions, rest).stance.sum(1) == 0
    assert flying.sum() / 50 == pytest.approx(2 * (2 * leap / 9.81) ** 0.5, abs=0.15 * bool(leap))


def test_a_steadied_gait_loses_its_bounce_but_a_leap_keeps_its_height():
    frames = np.arange(80)
    com = np.outer(0.7 + 0.015 * np.sin(frames * 2 * np.pi / 10), [0, 0, 1])
    flying = np.abs(frames - 60) < 4
    com[flying, 2] += 0.2
    level = level_path(com, flying)
    assert np.ptp(level[10:40, 2]) < 0.003 and level[flying] == pytest.approx(com[flying], abs=1e-3)


def test_skills_chain_by_dreaming_from_where_the_last_one_ended():
    last = dream_goal(LoadedSkill("kick"), 0, Purpose.TRAIN, 1).episode.reference.poses[-1].copy()
    turned = Rotation.from_quat(last[3:7], scalar_first=True)
    last[:2] = 0
    unturned = Rotation.from_euler("z", -turned.as_euler("ZXY")[0]) * turned
    last[3:7] = unturned.as_quat(scalar_first=True)
    following = dream_goal(LoadedSkill("press_button"), 0, Purpose.TRAIN, 0, start=last).episode
    assert following.reference.poses[0, :34] == pytest.approx(last, abs=2e-3)


def test_a_prior_of_robot_motion_skips_retargeting():
    class Nodding:
        skeleton, fps, max_seconds, fingerprint = "g1", 20, 10, "nodding"

        def sample(self, prompt, targets, mask, rng):
            poses = np.tile(standing_pose(g1().body), (len(mask), 1))
            poses[:, 7 + 12] = np.linspace(0, 0.6, len(mask))
            return poses

    reference = dreamed(sk.Guidance("", seconds=3), prior=Nodding())
    assert reference.poses[75, 7 + 12] == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.hold("right_hnd", (0, 0, 1), start=1), "Did you mean 'right_hand'"),
        (lambda g: g.hold("head", (0, 1), start=1), "three finite numbers"),
        (lambda g: g.hold("head", (0, 0, 1), start=5), "within the motion's 3 s"),
        (lambda g: g.grasp("right_hand", "tabel", at=1), "Did you mean 'table'"),
        (lambda g: g.move("table", to=(0, 0, 1), start=1, end=2), "is fixed"),
        (lambda g: g.release("left_hand", at=1), "holds nothing"),
        (lambda g: g.hand("left_hand", open="pointing"), "Did you mean 'point'"),
    ],
)
def test_mistakes_in_guidance_are_named(mistake, message):
    with pytest.raises(sk.SkillkitError, match=message):
        mistake(sk.Guidance("", seconds=3)).plan(g1(), sk.Scene(sk.table("table", top=(1, 0, 1))))
