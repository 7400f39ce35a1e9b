"""What a GPU would need of the step, checked on the CPU."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from skillkit.constants import columns, constant
from skillkit.dreams import Purpose, dream_goal
from skillkit.learn.course import build_environment
from skillkit.plugins import LoadedSkill
from skillkit.skill_course import SkillCourse

# A tensor made from Python's data, a value read back, and a size that depends on values.
ROUND_TRIPS = {"lift_fresh", "_local_scalar_dense", "nonzero", "masked_select"}


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.names.add(function.overloadpacket.__name__)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("pick", {"train.terminations": "strict"}), ("open_drawer", {"train.deployable": True})],
)
def test_a_step_between_restarts_never_waits_for_the_host(name, settings):
    skill = LoadedSkill(name, settings)
    episode = dream_goal(skill, 0, Purpose.TRAIN, 0).episode
    environment = build_environment(SkillCourse(skill), [episode], "mujoco", 2)
    rollout = environment.rollout
    rollout.disturbances = skill.config.train.disturbances
    actions = torch.zeros(2, len(rollout.action_names))
    environment.reset()
    environment.step(actions)
    reading = rollout.simulator.step(rollout.state.targets[:, None].repeat(1, 2, 1))
    rollout.simulator.step = lambda targets: reading  # MuJoCo itself runs on the host
    with Operations() as operations:
        environment.step(actions)
    assert "bmm" in operations.names and not operations.names & ROUND_TRIPS


@pytest.mark.parametrize("indices", [[], [2], [1, 2, 3], [3, 0, 0], [2, 1]])
def test_columns_are_those_that_indexing_gives(indices):
    table = torch.arange(24).reshape(2, 4, 3)
    assert torch.equal(columns(table, indices), table[:, indices])


def test_a_constant_first_made_for_inference_still_serves_autograd():
    with torch.inference_mode():
        constant((7, 11), torch.device("cpu"), torch.float32)
    weights = torch.ones(2, requires_grad=True)
    (weights @ constant((7, 11), torch.device("cpu"), torch.float32)).backward()
    assert weights.grad.tolist() == [7, 11]
