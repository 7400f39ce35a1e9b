from pathlib import Path

import skillkit as sk

FOLDER = Path(__file__).parents[1]


def test_goals_get_references():
    result = sk.dream(FOLDER, 3)
    assert result["goals_with_reference"] == 3
    assert result["goal_error_m"] < 0.01
