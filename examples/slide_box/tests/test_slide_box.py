from pathlib import Path

import skillkit as sk

PLUGIN = Path(__file__).parents[1]


def test_check_finds_no_problem():
    sk.assert_skill_ok(PLUGIN)


def test_the_shipped_policy_succeeds():
    result = sk.evaluate(PLUGIN, episodes=7, seed=7, sim="mujoco")
    assert len(result["failed_episodes"]) <= 1
    assert not result["notes"]


def test_a_box_that_starts_on_the_mark_is_reported():
    result = sk.check(PLUGIN, settings={"within": 0.2})
    assert any("sparse_reward" in problem for problem in result["problems"])
