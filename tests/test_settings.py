import numpy as np
import pytest

import skillkit as sk
from skillkit.config import override, read_overrides


class Config(sk.SkillConfig):
    cup: sk.Region = sk.Region(x=(0, 1), y=2, z=(3, 4))
    depth: sk.GoalRange = sk.GoalRange(5, 6)
    mass: sk.Range = sk.Range(1, 2)


def test_pairs_override_the_file_which_overrides_the_defaults(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text(
        "\ufeffmass = 3\r\n[train]\r\nenvs = 5\r\nepochs = 2\r\n[cup]\r\ny = [7, 8]\r\n"
    )
    pairs = ["train.envs = 6", "rewards.feet=0.5", "prior=my weights.safetensors"]
    config = override(Config(), read_overrides(file, pairs))
    assert (config.mass, config.train.envs, config.train.epochs) == (sk.Range(3, 3), 6, 2)
    assert config.cup == sk.Region(x=(0, 1), y=(7, 8), z=(3, 4))
    assert (config.rewards, config.prior) == ({"feet": 0.5}, "my weights.safetensors")
    assert override(Config(), config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("trian.envs=4", "Did you mean 'train.envs'"),
        ("Mass=4", "Did you mean 'mass'"),
        ("cup.w=1", "Unknown setting 'cup.w'"),
        ("train.discount=1.5", "train.discount cannot be 1.5"),
        ("mass=[2,1]", "low end 2.0 is above"),
        ("mass=0,5", "one number or"),
        ("mass=nan", "finite"),
        ("cup=[1,2,3]", "setting cup"),
        ("draws=9", "less than or equal to 8"),
        ("mass", "key=value"),
    ],
)
def test_a_bad_setting_is_named(pair, message):
    with pytest.raises(sk.SkillkitError, match=message):
        override(Config(), read_overrides(None, [pair]))


def test_goals_fill_their_regions_and_leave_plain_ranges_out():
    goals = [sk.Goal.sample(Config(), np.random.default_rng(seed)) for seed in range(300)]
    values = np.array([[*goal.cup, goal.depth] for goal in goals])
    assert list(goals[0]) == ["cup", "depth"]
    assert values.min(0) == pytest.approx([0, 2, 3, 5], abs=0.03)
    assert values.max(0) == pytest.approx([1, 2, 4, 6], abs=0.03)


def test_a_hook_cannot_change_the_goal():
    goal = sk.Goal({"cup": np.zeros(3)})
    goal.cup[0] = 1
    assert not goal.cup.any()
