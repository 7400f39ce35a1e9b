from pathlib import Path

import skillkit as sk

FOLDER = Path(__file__).parents[1]


def test_check_finds_no_problem():
    sk.assert_skill_ok(FOLDER)


def test_the_shipped_policy_succeeds():
    result = sk.evaluate(FOLDER, episodes=7, seed=7, sim="mujoco")
    assert len(result["failed_episodes"]) <= 1
    assert not result["notes"]
