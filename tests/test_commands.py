import numpy as np
import pytest
from helpers import answer, invoke
from PIL import Image

import skillkit as sk
from skillkit.sim import opengl


def test_dream_reports_and_writes_its_references(tmp_path):
    result = answer("dream", "pick", "-n", 3, "--out", tmp_path)
    assert result["kept"] + sum(result["rejected"].values()) == result["generated"] == 3
    assert result["goal_error_m"] < 0.01
    assert result["foot_slide_mps"] < 0.02
    assert sk.Reference.load(tmp_path / "reference_00002.safetensors").seconds == 6
    assert np.array(Image.open(tmp_path / "contact_sheet.png")).std() > 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train pik", "Did you mean 'pick'"),
        ("check pik", "Did you mean 'pick'"),
        ("eval nowhere", "Unknown run folder or skill"),
        ("eval kick:deployable", "ships no deployable policy"),
        ("train kick --method task-only --init kick", "starts from random weights"),
        ("train pick --set lfit=1", "Did you mean 'lift'"),
        ("train pick --set rewards.fet=1", "Did you mean 'feet'"),
        ("train pick --minutes 0", "minutes must be"),
        ("train pick --init kick --from-scratch", "Give one"),
        ("train pick --config missing.toml", "Cannot read the settings"),
        ("dream pick -n 10000000", "n must be from 1 to 100,000"),
        ("dream pick --seed -1", "seed must be"),
        ("dream pick -n 1 --set bottle.z=2.2 --set draws=2", "goal_error 2 times"),
        ("eval pick --episodes 0", "episodes must be"),
        ("play pick --video pick.avi", "must end in"),
        ("play pick --goal 1,0 --video pick.mp4", "not a goal of this skill"),
        ("play pick --goal here --video pick.mp4", "--goal needs"),
    ],
)
def test_a_mistake_exits_2_with_one_message(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr
    assert not (tmp_path / "runs").exists()


def test_doctor_names_a_missing_library_and_so_does_train(monkeypatch):
    assert answer("doctor")["opengl"]
    monkeypatch.setattr(opengl, "missing_libraries", lambda: ["libosmesa6"])
    assert "apt-get install libosmesa6" in sk.doctor()["problems"][0]
    assert "apt-get install libosmesa6" in invoke("train", "pick").stderr


def test_make_env_is_a_seeded_gymnasium_vector_environment():
    env = sk.make_env("pick", 4, sim="mujoco", settings={"train.references": 2})

    def returns(seed):
        observation, _ = env.reset(seed=seed)
        assert env.observation_space.contains(observation)
        total, ended = 0, 0
        for _ in range(120):
            observation, reward, terminated, truncated, info = env.step(np.zeros((4, 28)))
            total, ended = total + reward, ended + terminated.sum()
            assert ("final_obs" in info) == (terminated | truncated).any()
        assert ended > 0
        return total

    assert np.array_equal(returns(1), returns(1))
    assert not np.array_equal(returns(1), returns(2))
    env.close()
