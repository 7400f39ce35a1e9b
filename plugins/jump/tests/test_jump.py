from pathlib import Path

import skillkit as sk

FOLDER = Path(__file__).parents[1]


def test_check_finds_no_problem():
    sk.assert_skill_ok(FOLDER)


def test_the_shipped_policy_succeeds_in_genesis():
    result = sk.evaluate(FOLDER, episodes=24, seed=7)
    assert result["success_rate"] >= 0.85
    assert not result["notes"]
