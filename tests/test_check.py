import re

import pytest
from helpers import invoke, write_skill

import skillkit as sk

REWARD = 'return state.near("right_fist", "marker", config.within)'
MARKER = 'sk.target("marker", at=goal.point, radius=0.03)'
ONE_GOAL = ("x=(0.3, 0.4), y=(-0.3, -0.1), z=(0.8, 1.1)", "x=0.35, y=-0.2, z=0.9")


def with_box(at):
    return MARKER, f'{MARKER}, sk.Box("box", size=(0.2, 0.2, 0.2), at={at}, mass=1)'


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (("def sparse_reward", "def sparse_rewards"), "Did you mean 'sparse_reward'"),
        (("@sk.hookimpl\ndef is_success", "def is_success"), "needs the decorator"),
        (("build_guidance(goal", "build_guidance(goals"), "Did you mean 'goal'"),
        (("return sk.Scene", "sk.Scene"), "must return a Scene, not None"),
        (("goal.point, start", "1 / 0, start"), "build_guidance of 'reacher'.*ZeroDivisionError"),
        (("def is_success(", "def is_success(("), "SyntaxError"),
        (('.hold("right_fist"', '.hold("right_fsit"'), "Did you mean 'right_fist'"),
        (('"left_arm"', '"left_am"'), "optimize_base_trajectory.*Did you mean 'left_arm'"),
        (('"marker", config', '"markr", config'), "Did you mean 'marker'"),
        ((REWARD, f"{REWARD}[:, None]"), r"shape \(envs,\), not shape"),
        (("x=0.35", "x=1.5"), "out of reach"),
        (("< 0.55", "< 2"), "crouches 8 times"),
        (with_box((1, 1, 1)), "'box' falls"),
        (with_box((1, 1, 0.05)), "'box' starts in collision"),
        (("within: float = 0.05", "within: float = 2"), "already earned at the start"),
        (("within: float = 0.05", "within: float = 2"), "never moves passes"),
        ((REWARD, f"{REWARD} & state.airborne"), "never earns the reward"),
        (("0.5, at_end", "2.5, at_end"), "never passes the success test"),
    ],
)
def test_a_fault_is_found_and_placed(tmp_path, change, problem):
    result = sk.check(write_skill(tmp_path, ONE_GOAL, change))
    found = [text for text in result["problems"] if re.search(problem, text)]
    assert not result["ok"]
    assert found, result
    assert re.search(r"__init__\.py:\d+", found[0])


def test_a_missing_hook_is_found(tmp_path):
    folder = write_skill(tmp_path, ("@sk.hookimpl\ndef build_guidance", "def guidance"))
    with pytest.raises(AssertionError, match="lacks the hook build_guidance"):
        sk.assert_skill_ok(folder)
    assert invoke("check", folder).exit_code == 1


def test_an_object_too_heavy_to_hold_is_found():
    settings = {"mass": 30, "bottle": {"x": 1, "y": 0, "z": 0.9}}
    assert "cannot hold 'bottle'" in sk.check("pick", settings=settings)["problems"][0]
