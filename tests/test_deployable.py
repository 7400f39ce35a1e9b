import json

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import answer, invoke

import skillkit as sk
from skillkit.dreams import Purpose, dream_goal
from skillkit.exporting.bundles import control_step
from skillkit.learn import judging
from skillkit.learn.course import build_environment
from skillkit.learn.onboard import Sensors
from skillkit.skill_course import SkillCourse
from skillkit.trained import Trained

SHIPPED = "open_drawer:deployable"


@pytest.fixture(scope="module")
def trained():
    return Trained.load(SHIPPED)


@pytest.fixture
def environment(trained):
    episode = dream_goal(trained.skill, 7, Purpose.EVALUATION, 0).episode
    course = SkillCourse(trained.skill)
    return build_environment(course, [episode], "mujoco", 1, schedule=trained.policy.schedule)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return answer("export", SHIPPED, "--out", tmp_path_factory.mktemp("export") / "a")["bundle"]


def test_the_actor_sees_nothing_that_the_robot_could_not(trained, environment):
    judging.play(environment, trained.policy.actor, [0], [[0]])
    rollout, before = environment.rollout, environment.observe()
    reading = rollout.simulator.step(rollout.state.targets[:, None].repeat(1, 2, 1))
    reading.qpos[:], reading.qvel[:] = rollout.qpos, rollout.qvel
    reading.qpos[:, [0, 1, 2, -1]] += 0.1  # the base and the drawer
    reading.qvel[:, :3] += 1
    reading.contact.zero_()
    rollout.take(reading, rollout.library.frame(rollout.rows() * 0))
    rollout.state.mass, rollout.state.friction = rollout.state.mass * 2, rollout.state.friction * 2
    after = environment.observe()
    assert torch.equal(after.actor, before.actor)
    assert not torch.equal(after.critic, before.critic)


def test_the_bundle_gives_the_targets_that_training_did(trained, environment, bundle):
    session, rollout = onnxruntime.InferenceSession(f"{bundle}/policy.onnx"), environment.rollout
    step, robot = control_step(trained)[0], rollout.world.robot
    order = robot.joint_indices([*robot.body.joint_names, *robot.fingers])
    rollout.start(*torch.zeros(3, 1).long())
    with torch.no_grad():
        while not rollout.finished:
            sensors = Sensors.of(rollout)
            given = vars(sensors) | {
                "time": sensors.step[:, None] / 50,
                "memory": sensors.last_action,
            }
            inputs = {name: given[name] for name in step.inputs}
            targets, memory = session.run(None, {k: v.numpy() for k, v in inputs.items()})
            rollout.advance(trained.policy.actor(environment.observe().actor))
            assert np.abs(targets - rollout.state.targets[:, order].numpy()).max() < 1e-5
            assert memory == pytest.approx(rollout.state.action.numpy(), abs=1e-4)


def test_the_runner_opens_the_drawer_over_the_robots_protocol(bundle, tmp_path):
    goal = "0.52,-0.12,0.6"
    result = answer("deploy", bundle, "--goal", goal, "--lockstep", "--out", tmp_path / "log")
    with np.load(tmp_path / "log" / "episode.npz") as episode:
        last = episode["qpos"][-1]
    assert result["ok"]
    assert last[-1] >= 0.15
    assert last[2] > 0.7


def test_the_bundle_describes_itself_and_nothing_of_this_machine(bundle):
    with open(f"{bundle}/bundle.json") as file:
        described = json.load(file)
    assert described["goal"] == [
        {"name": "handle", "low": [0.45, -0.2, 0.4], "high": [0.55, -0.1, 0.8]}
    ]
    assert max(joint["speed"] for joint in described["joints"]) == 10
    placed = described["scene"]["bodies"]["scene:drawer:anchor"]
    assert np.array(placed["gain"]) @ [1, 2, 3] + placed["offset"] == pytest.approx([1, 2, 3])
    with open(f"{bundle}/policy.onnx", "rb") as file:
        assert b"onboard.py" not in file.read()


def test_export_refuses_a_privileged_policy_and_a_folder_in_use(bundle, tmp_path):
    refused = invoke("export", "kick", "--out", tmp_path / "bundle")
    assert refused.exit_code == 2
    assert "skillkit train kick --deployable --init" in refused.stderr
    assert not (tmp_path / "bundle").exists()
    with pytest.raises(sk.SkillkitError, match="not an empty folder"):
        sk.export(SHIPPED, bundle)
