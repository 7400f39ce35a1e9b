from dataclasses import replace

import numpy as np
import pytest
import torch

import skillkit as sk
from skillkit.config import override
from skillkit.learn.course import build_environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.learn.ppo import Learner
from skillkit.learn.symmetry import Symmetry, input_mirror, joint_mirror
from skillkit.learn.tracker import TRACKER, TRACKER_CONFIG, TrackerCourse
from skillkit.motion import generate
from skillkit.motion.priors import load_prior
from skillkit.robots.description import g1
from skillkit.robots.kinematics import site_frames

ROBOT = g1().body


@pytest.fixture(scope="module")
def kick():
    guidance = sk.Guidance("kicks with the right leg", seconds=3)
    plan = guidance.hold("left_hand", (0.3, 0.2, 1), start=1.5).plan(ROBOT, sk.Scene())
    return generate.generate(plan, plan, load_prior("diffusion"), [1])


def mirrored(reference):
    root = reference.poses[:, :7] * np.float32([1, -1, 1, 1, -1, 1, -1])
    joints = joint_mirror(ROBOT)(torch.tensor(reference.poses[:, 7:])).numpy()
    changes = {"poses": np.hstack([root, joints]), "stance": reference.stance[:, ::-1]}
    changes["guided"] = reference.guided[:, [0, 2, 1, 4, 3]]
    return replace(reference, **changes)


def environment_of(*references, envs, **train):
    course = TrackerCourse(override(TRACKER_CONFIG, {"train": train}), [])
    return build_environment(course, [Episode(each) for each in references], "mujoco", envs)


def test_mirrored_joints_exchange_the_sides(kick):
    ours, theirs = (site_frames(ROBOT, each.poses)[0] for each in (kick, mirrored(kick)))
    for end, other in (("left_toe", "right_toe"), ("right_hand", "left_hand")):
        image = theirs[:, ROBOT.site_index(other)] * [1, -1, 1]
        assert ours[:, ROBOT.site_index(end)] == pytest.approx(image, abs=1e-3)


def test_a_mirrored_episode_gives_mirrored_observations(kick):
    environment, pair = environment_of(kick, mirrored(kick), envs=2), torch.arange(2)
    mirror = input_mirror(ROBOT, Policy.load(TRACKER).critic)
    generator = torch.Generator().manual_seed(0)
    for first in (0, 50, 100):
        environment.rollout.start(pair, pair, pair * 0 + first, torch.zeros(2, 3, 1))
        for _ in range(2):
            action = 0.3 * torch.randn(len(ROBOT.joints), generator=generator)
            environment.rollout.advance(torch.stack([action, joint_mirror(ROBOT)(action)]))
        ours, theirs = environment.observe().critic
        assert mirror(theirs) == pytest.approx(ours, abs=0.03, rel=0.03)


def test_a_symmetric_policy_stays_so_as_it_learns(kick):
    environment = environment_of(kick, envs=8)
    layouts = environment.actor_layout, environment.critic_layout
    policy = Policy(*layouts, environment.rollout.action_names, {})
    symmetry = Symmetry(ROBOT, policy)
    assert not symmetry.holds()
    symmetry.impose()
    before = policy.actor.linears[0].weight.clone()
    learner = Learner(policy, environment, TRACKER_CONFIG.train, symmetry)
    learner.calibrate()
    learner.iterate()
    assert symmetry.holds() and not torch.equal(before, policy.actor.linears[0].weight)
    seen, mirror = environment.observe().actor, input_mirror(ROBOT, policy.actor)
    with torch.no_grad():
        actions, images = policy.actor(seen), policy.actor(mirror(seen))
    assert joint_mirror(ROBOT)(images) == pytest.approx(actions, abs=1e-4)
    assert actions.abs().max() > 0.01


def test_the_shipped_tracker_is_symmetric():
    assert Symmetry(ROBOT, Policy.load(TRACKER)).holds()


def test_failed_episodes_are_retried_from_shortly_before(kick):
    environment, envs = environment_of(*[kick] * 50, envs=200, retry=0.99), torch.arange(200)
    rollout, failed = environment.rollout, envs < 100
    rollout.start(envs, envs * 0 + 7, envs * 0 + 140)
    environment.starts.restart(envs, failed)
    again = (rollout.clip == 7) & (rollout.step_index >= 30) & (rollout.step_index <= 100)
    assert again[failed].sum() >= 95 and again[~failed].sum() <= 5
