"""Policies that treat left and right alike, so that every sample also teaches its mirror image.

Their hidden units come in pairs, one in each half of a layer, and mirroring the inputs exchanges
each pair. That ties every weight to one other. The network and its file are ordinary ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from skillkit.learn.observations import PREVIEW_STEPS
from skillkit.learn.policy import Network, Policy
from skillkit.motion.skeleton import swap_sides
from skillkit.robots.model import Robot


@dataclass(frozen=True)
class Mirror:
    """Where each number of a mirror image comes from, and whether its sign changes."""

    sources: Tensor
    signs: Tensor

    @classmethod
    def exchanging(cls, names: Sequence[str]) -> Mirror:
        sources = [names.index(swap_sides(name)) for name in names]
        return cls(torch.tensor(sources), torch.ones(len(names)))

    @classmethod
    def flipping(cls, *signs: float) -> Mirror:
        return cls(torch.arange(len(signs)), torch.tensor(signs, dtype=torch.float32))

    def __add__(self, other: Mirror) -> Mirror:
        """For our numbers followed by the other's."""
        sources = torch.cat([self.sources, len(self.sources) + other.sources])
        return Mirror(sources, torch.cat([self.signs, other.signs]))

    def __mul__(self, other: Mirror) -> Mirror:
        """For a flattened table, whose rows are ours and whose columns are the other's."""
        sources = self.sources[:, None] * len(other.sources) + other.sources
        return Mirror(sources.flatten(), self.signs.outer(other.signs).flatten())

    def __call__(self, values: Tensor) -> Tensor:
        return values.index_select(-1, self.sources) * self.signs

    def to(self, device: torch.device) -> Mirror:
        return Mirror(self.sources.to(device), self.signs.to(device))


def joint_mirror(robot: Robot) -> Mirror:
    pitching = torch.tensor(robot.per_joint("axis")[:, 1] != 0)
    return Mirror(Mirror.exchanging(robot.joint_names).sources, 2.0 * pitching - 1)


def input_mirror(robot: Robot, network: Network) -> Mirror:
    """For a network that tracks a motion, with no scene."""
    number, vector, spin = Mirror.flipping(1), Mirror.flipping(1, -1, 1), Mirror.flipping(-1, 1, -1)
    feet, ends = Mirror.exchanging(robot.feet), Mirror.exchanging(robot.ends)
    preview = (number + ends) * vector + vector + vector + feet
    terms = {"height": number, "guided": number + ends}
    terms |= {"end_errors": ends * vector, "end_turns": ends * spin}
    for mirror, names in (
        (vector, ["gravity", "velocity", "root_error", "velocity_error"]),
        (spin, ["angular_velocity", "orientation_error", "angular_velocity_error"]),
        (feet, ["feet_down", "stance", "foot_forces"]),
        (preview, [f"preview_{steps}" for steps in PREVIEW_STEPS]),
        (joint_mirror(robot), ["joint_pos", "joint_vel", "joint_error"]),
        (joint_mirror(robot), ["reference_joint_vel", "last_action"]),
    ):
        terms |= dict.fromkeys(names, mirror)
    first, *others = (terms[name] for name, _ in network.inputs)
    return sum(others, first)


class Symmetry:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        joints, device = joint_mirror(robot), policy.log_std.device
        ties: dict[Tensor, Mirror] = {policy.log_std: Mirror.exchanging(robot.joint_names)}
        self._inputs: dict[Network, Mirror] = {}
        for network, outputs in ((policy.actor, joints), (policy.critic, Mirror.flipping(1))):
            inputs = input_mirror(robot, network)
            layers = pairwise([inputs, *map(_paired, network.linears[:-1]), outputs])
            for linear, (before, after) in zip(network.linears, layers, strict=True):
                ties |= {linear.weight: after * before, linear.bias: after}
            self._inputs[network] = inputs.to(device)
        self._ties = {parameter: mirror.to(device) for parameter, mirror in ties.items()}

    def holds(self) -> bool:
        flat = [(weights.flatten(), mirror) for weights, mirror in self._ties.items()]
        return all(torch.allclose(mirror(weights), weights, atol=1e-3) for weights, mirror in flat)

    @torch.no_grad()
    def impose(self) -> None:
        """On a policy that has learned nothing yet."""
        for weights, mirror in self._ties.items():
            _tie(weights, mirror)
            if weights.ndim == 2:
                weights *= 2**0.5  # the spread that averaging took away

    def tie_gradients(self) -> None:
        for weights, mirror in self._ties.items():
            if weights.grad is not None:
                _tie(weights.grad, mirror)

    def with_images(self, network: Network, inputs: Tensor) -> Tensor:
        return torch.cat([inputs, self._inputs[network](inputs)])


def _paired(linear: nn.Linear) -> Mirror:
    units = linear.out_features
    return Mirror(torch.arange(units).roll(units // 2), torch.ones(units))


def _tie(values: Tensor, mirror: Mirror) -> None:
    flat = values.view(-1)
    flat.add_(mirror(flat)).mul_(0.5)
