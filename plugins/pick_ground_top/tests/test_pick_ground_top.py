from pathlib import Path

import skillkit as sk

FOLDER = Path(__file__).parents[1]


def test_check_finds_no_problem():
    sk.assert_skill_ok(FOLDER)
