from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import torch

import skillkit as sk
from skillkit.dreams import Purpose, dream_goal
from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.learn.metrics import wilson_interval
from skillkit.plugins import LoadedSkill
from skillkit.skill_course import SkillCourse
from skillkit.tracking import plugin as tracking


@pytest.mark.parametrize("seed", range(10))
def test_history_agrees_with_counting_by_hand(seed):
    rng = np.random.default_rng(seed)
    held, lengths = rng.random((30, 8)) < 0.7, rng.integers(1, 31, 8)
    history = sk.History(list(torch.tensor(held)), torch.tensor(lengths))
    for env, length in enumerate(lengths):
        column = held[:length, env].tolist()
        stretches = [len(list(run)) * value for value, run in groupby(column)]
        assert history.ever(torch.clone)[env] == any(column)
        assert history.at_end(torch.clone)[env] == column[-1]
        assert history.held_for(torch.clone, 0.1)[env] == (max(stretches) >= 5)
        assert history.held_for(torch.clone, 0.06, at_end=True)[env] == (stretches[-1] >= 3)


def test_across_looks_just_outside_the_longest_stretch():
    history = sk.History(list(torch.arange(10)[:, None]), torch.tensor([10]))
    around = history.across(lambda step: (step == 1) | ((step > 3) & (step < 8)), torch.clone)
    assert [int(step) for step in around] == [3, 8]


def test_wilson_interval():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@pytest.fixture(scope="module")
def environment():
    skill = LoadedSkill("pick")
    episode = dream_goal(skill, 0, Purpose.TRAIN, 0).episode
    return build_environment(SkillCourse(skill), [episode], "mujoco", 2)


@pytest.fixture
def lifting(environment):
    """The state one step after starting near the end of the lift."""
    rollout, envs = environment.rollout, torch.arange(2)
    rollout.start(envs, envs * 0, envs * 0 + 280)
    for _ in range(3):
        rollout.advance(torch.zeros(2, 28))
    return rollout.state


def with_contact(state, toucher, thing, newtons):
    contact, names = state.contact.clone(), state.scene.names
    contact[:, [*state.robot.parts, *names].index(toucher), ["floor", *names].index(thing)] = (
        newtons
    )
    return replace(state, contact=contact)


def test_an_episode_that_starts_mid_lift_has_the_bottle_in_hand(lifting):
    assert lifting.holding("bottle", "right_hand").all()
    assert (lifting["bottle"].lifted > 0.15).all()
    assert not lifting.holding("bottle", "left_hand").any()
    assert not with_contact(lifting, "body", "bottle", 2).holding("bottle").any()
    assert (lifting.since("grasp") > 2).all()


@pytest.mark.parametrize(("astray", "reward"), [(0.08, 2), (0.15, 1.175), (0.3, 0.3), (0.4, 0)])
def test_tracking_pays_for_the_worst_limb_and_ignores_drift(lifting, astray, reward):
    sites = lifting.reference.site_pos + 1.0
    sites[:, lifting.robot.site_index("left_hand"), 1] += astray
    paid = tracking.sparse_reward(replace(lifting, site_pos=sites))
    assert paid.tolist() == pytest.approx([reward] * 2, abs=1e-4)


@pytest.mark.parametrize(("share", "cost"), [(0.8, 0), (0.925, 6), (-1, 12)])
def test_tracking_charges_for_a_joint_near_its_speed_limit(lifting, share, cost):
    speeds = torch.zeros_like(lifting.joint_vel)
    speeds[:, 3] = share * lifting.robot.body.joints[3].speed
    exact = replace(lifting, site_pos=lifting.reference.site_pos, joint_vel=speeds)
    assert tracking.sparse_reward(exact).tolist() == pytest.approx([2 - cost] * 2, abs=1e-3)


def test_each_shared_rule_fails_an_otherwise_good_episode(lifting):
    def verdict(*states, achieved=True):
        history = sk.History(states, torch.tensor([len(states)] * 2))
        failures = judging.skill_rules(history, torch.tensor([achieved] * 2))
        return judging.verdicts(history, torch.tensor([False] * 2), lambda _: failures)[0]

    assert verdict(lifting) == "success"
    assert verdict(lifting, achieved=False) == "task"
    assert verdict(with_contact(lifting, "body", "floor", 5), lifting) == "fell"
    assert verdict(replace(lifting, joint_vel=lifting.joint_vel + 25), lifting) == "speed_limit"
    assert verdict(*[with_contact(lifting, "left_hand", "table", 80)] * 15) == "leaned_on_scene"
    assert verdict(replace(lifting, site_pos=lifting.site_pos * 0.6)) == "not_upright"


def test_a_fast_strike_counts_between_steps(lifting):
    def strikes(offset, speed):
        site_pos, site_vel = lifting.site_pos.clone(), torch.zeros_like(lifting.site_vel)
        toe = lifting.robot.site_index("right_toe")
        site_pos[:, toe], site_vel[:, toe, 0] = lifting["bottle"].pos + torch.tensor(offset), speed
        moved = replace(lifting, site_pos=site_pos, site_vel=site_vel)
        return bool(moved.strikes("right_toe", "bottle", speed=1.5)[0])

    assert strikes((0.07, 0.04, 0), 7)
    assert not strikes((0.07, 0.06, 0), 7)
    assert not strikes((0, 0, 0), 1.4)


def test_a_diverged_environment_is_restarted_and_counted(environment):
    environment.reset()
    environment.statistics()
    rollout = environment.rollout
    rollout.simulator.write(torch.tensor([0]), rollout.qpos[:1], rollout.qvel[:1] * torch.nan)
    steps = [environment.step(torch.zeros(2, 28)) for _ in range(4)]  # restarts are gathered
    assert sum(step.terminated.int() for step in steps).tolist() == [1, 0]
    assert all(step.next.critic.isfinite().all() and step.reward.isfinite().all() for step in steps)
    assert environment.statistics()["endings/diverged"] == 1
