import pytest
import torch
from helpers import TINY, invoke

import skillkit as sk
from skillkit.dreams import Purpose, dream_goal
from skillkit.learn.course import build_environment
from skillkit.learn.policy import Policy
from skillkit.learn.terminations import Leash
from skillkit.plugins import LoadedSkill
from skillkit.runs import Run
from skillkit.skill_course import SkillCourse


def environment(method, bent=False):
    skill = LoadedSkill("open_drawer", {"train.method": method})
    episode = dream_goal(skill, 0, Purpose.TRAIN, 0).episode
    if bent:
        episode.reference.poses[1:, 7:] += 0.3
        episode.reference.poses[3:, 2] += 0.5
        episode.reference.closure[:] = 1
    built = build_environment(SkillCourse(skill), [episode], "mujoco", 4)
    built.rollout.library.qvel.zero_()
    return built


def experience(built):
    seen = [built.reset().actor.flatten()]
    for _ in range(8):
        step = built.step(torch.full((4, 28), 0.2))
        seen += [
            step.next.actor.flatten(),
            step.next.critic.flatten(),
            step.reward,
            step.terminated,
        ]
    return torch.cat(seen)


@pytest.mark.parametrize(("method", "blind"), [("task-only", True), ("tracking-only", False)])
def test_a_baseline_without_tracking_learns_nothing_of_the_reference(method, blind):
    usual, bent = (experience(environment(method, bent)) for bent in (False, True))
    assert torch.equal(usual, bent) == blind


def test_the_dense_reward_sums_to_the_hands_approach():
    built = environment("task-only-plus")
    built.reset()
    handle, gaps = built.rollout.state["drawer"].pos, []
    for _ in range(12):
        gaps.append((built.rollout.state["right_hand"].pos - handle).norm(dim=-1).mean())
        built.step(torch.full((4, 28), -0.1))
    last = (built.rollout.state["right_hand"].pos - handle).norm(dim=-1).mean()
    assert abs(gaps[0] - last) > 0.005
    assert built.statistics()["rewards/approach"] * 12 == pytest.approx(
        float(gaps[0] - last), abs=1e-3
    )


def test_a_baseline_starts_from_random_weights_and_keeps_its_method(tmp_path):
    options = {"sim": "mujoco", "samples": 300, "settings": TINY | {"train.workers": 1}}
    sk.train("open_drawer", tmp_path, method="task-only", **options)
    assert Run(tmp_path).record["init"] is None
    inputs = dict(Policy.load(tmp_path / "policy.safetensors").actor.inputs)
    assert "goal_handle" in inputs
    assert "joint_error" not in inputs
    changed = invoke(
        "train", "open_drawer", "--out", tmp_path, "--resume", "--method", "dreamcontrol"
    )
    assert "train.method" in changed.stderr


def thresholds(scheme, stages, terminated):
    """At the start of each stage, where `terminated(threshold)` of 100 episodes end early."""
    leash, seen = Leash(sk.Training(terminations=scheme, termination_stage=1000)), []
    for samples in range(0, stages * 1000, 100):
        early = terminated(leash.threshold)
        leash.adapt(samples, 1300, early, 100 - early)
        seen += [leash.threshold] * (samples % 1000 == 0)
    return seen


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("strict", [0.25] * 8),
        ("loose", [100] * 8),
        (1.5, [1.5] * 8),
        ("curriculum", [100] + [0.25] * 7),
        ("gradual", [100, 20, 10, 5, 2, 1, 0.25, 0.25]),
        ("adaptive", [0.5, 1, 2, 2, 2, 2, 2, 2]),
    ],
)
def test_the_studys_termination_schemes(scheme, expected):
    assert thresholds(scheme, 8, lambda threshold: 50 * (threshold < 2)) == expected


def test_the_default_loosens_while_episodes_are_short_and_then_tightens():
    stuck = thresholds("auto", 3, lambda threshold: 100 if threshold < 0.8 else 40)
    assert 0.8 <= stuck[-1] < 1
    leash = Leash(sk.Training())
    leash.threshold = 1
    for _ in range(10):
        leash.adapt(0, 1300, 2, 5)
    assert leash.threshold == 0.25
