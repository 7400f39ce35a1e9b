import shutil

import numpy as np
import pytest
from helpers import answer, as_options, invoke, write_skill

import skillkit as sk
from skillkit import storage
from skillkit.dreams import Purpose, dream_goal
from skillkit.plugins import LoadedSkill
from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose

BODY = g1().body
ELBOW = 7 + BODY.joint_names.index("left_elbow_joint")
PROMPT = "a person waves with the right hand and zorbs"
OPTIONS = [*as_options({"train.envs": 8, "train.workers": 1}), "--sim", "mujoco", "--samples", 300]


def write_motion(path, floating=0.0):
    """Two seconds of bending the left elbow."""
    poses = np.tile(standing_pose(BODY), (61, 1))
    poses[:, ELBOW] -= np.sin(np.linspace(0, np.pi, 61)) ** 2
    poses[:, 2] += floating
    arrays = {"root_pos": poses[:, :3], "root_quat": poses[:, 3:7], "joint_pos": poses[:, 7:]}
    storage.write_npz(path, arrays | {"fps": 30, "joint_names": BODY.joint_names})
    return path


@pytest.fixture(scope="module")
def tracked(tmp_path_factory):
    parent = tmp_path_factory.mktemp("track")
    write_motion(parent / "clips" / "curl.npz", floating=0.03)
    sources = parent / "clips", PROMPT, "--seconds", 3
    return parent, sources, answer("track", *sources, "--out", parent / "run", *OPTIONS)


def test_one_policy_tracks_a_folder_and_a_prompt_and_says_what_it_changed(tracked):
    curl, wave = tracked[2]["motions"]
    assert (curl["name"], curl["seconds"], wave["seconds"]) == ("curl.npz", 2, 3)
    assert any("round" in note or "floor" in note for note in curl["notes"])
    assert "never learned 'zorbs'" in wave["notes"][0]


def test_a_moved_run_evaluates_and_plays_against_the_unrepaired_motion(tracked, tmp_path):
    run = shutil.copytree(tracked[0] / "run", tmp_path / "moved")
    result = sk.evaluate(run, episodes=1, sim="mujoco")
    assert (result["success_rate"], result["notes"]) == (1, [])
    assert 0.025 < result["error_body_pos"] < 0.06
    assert sk.play(run, episode=1, sim="mujoco")["outcome"] == "success"
    shutil.rmtree(run / "motions")
    assert "Keep the policy in its run folder" in invoke("eval", run).stderr


def test_a_run_resumes_only_with_its_own_motions(tracked, tmp_path):
    run = shutil.copytree(tracked[0] / "run", tmp_path / "run")
    other = invoke("track", "a person walks", "--out", run, "--resume", *OPTIONS)
    assert "started with other motions" in other.stderr
    resumed = answer("track", *tracked[1], "--out", run, "--resume", "--samples", 500)
    assert resumed["samples"] == 4 * 8 * 16


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing walk.bvh"], "missing walk.bvh"),
        (["clips/none"], "clips/none"),
        ([" "], "prompt is empty"),
        (["zorb the quux"], "knows no word"),
        (["a person walks", "--seconds", 30], "up to 10 s"),
        (["a person walks", "--prior", "difusion"], "Did you mean 'diffusion'"),
    ],
)
def test_a_mistake_leaves_no_run(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke("track", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "runs").exists()


def test_a_skill_bends_a_files_motion_to_its_goal(tmp_path):
    folder = write_skill(tmp_path, ('[sk.Freeze("left_arm")]', "[]"))
    skill = LoadedSkill(folder, {"motions": str(write_motion(tmp_path / "curl.npz"))})
    reference = dream_goal(skill, 0, Purpose.TRAIN, 0).episode.reference
    assert reference.goal_error < 0.01
    assert reference.poses[[0, 50, 120], ELBOW] == pytest.approx([1, 0, 1], abs=0.15)
