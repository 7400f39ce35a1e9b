from pathlib import Path

import numpy as np

import skillkit as sk

FOLDER = Path(__file__).parents[1]


def total_reward(weight, action):
    settings = {"train.references": 1, "rewards.silhouette": weight}
    env = sk.make_env("squat", 1, sim="mujoco", settings=settings, extensions=[FOLDER])
    env.reset(seed=0)
    return sum(env.step(np.full((1, 27), action))[1].mean() for _ in range(11))  # frames 0 and 10


def test_the_reward_is_higher_for_a_robot_that_looks_like_its_reference():
    alike, unlike = (total_reward(1, action) - total_reward(0, action) for action in (0, 2))
    assert 1 < alike <= 2
    assert 0 < unlike < alike - 0.1
