"""The actor and critic, their named inputs and outputs, and the file that holds them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, distributed, nn

from skillkit import storage
from skillkit.errors import SkillkitError

Layout = Sequence[tuple[str, int]]
_FROZEN = 1e12


class Normaliser(nn.Module):
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.zeros(size))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * (self.variance + 1e-3).rsqrt()).clamp_(-8, 8)

    def update(self, values: Tensor) -> None:
        """Take in a batch, joined with those of the other workers."""
        offsets = values - self.mean
        sums = torch.stack([offsets.sum(0), offsets.square().sum(0), self.count * 0 + len(values)])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        total = self.count + sums[2]
        shift = sums[0] / total
        self.variance.copy_(self.variance * (self.count / total) + sums[1] / total - shift**2)
        self.variance.clamp_(min=0)
        self.mean += shift
        self.count.copy_(total)


class Network(nn.Module):
    def __init__(self, inputs: Layout, hidden: Sequence[int], outputs: Sequence[str]) -> None:
        super().__init__()
        self.inputs = [(name, size) for name, size in inputs]
        self.outputs = list(outputs)
        self.normalise = Normaliser(sum(size for _, size in inputs))
        sizes = [len(self.normalise.mean), *hidden, len(outputs)]
        self.linears = [nn.Linear(*pair) for pair in zip(sizes, sizes[1:], strict=False)]
        for linear in self.linears:
            nn.init.orthogonal_(linear.weight, 0.01 if linear is self.linears[-1] else 1.4)
            nn.init.zeros_(linear.bias)
        self.layers = nn.Sequential(*(m for linear in self.linears for m in (nn.SiLU(), linear)))[
            1:
        ]

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self.layers(self.normalise(values))
        return result

    @torch.no_grad()
    def inherit(self, other: Network) -> None:
        """Compute what `other` does: inputs and outputs are matched by name, new ones get zeros."""
        ours, theirs = _matching(_columns(self.inputs), _columns(other.inputs))
        rows, their_rows = _matching(self.outputs, other.outputs)
        for index, (linear, source) in enumerate(zip(self.linears, other.linears, strict=True)):
            weight, bias = source.weight, source.bias
            if index == 0:
                weight = weight.new_zeros(len(weight), linear.in_features)
                weight[:, ours] = source.weight[:, theirs]
            linear.weight.zero_()
            to, of = (rows, their_rows) if linear is self.linears[-1] else (slice(None),) * 2
            linear.weight[to], linear.bias[to] = weight[of], bias[of]
        self.normalise.mean[ours] = other.normalise.mean[theirs]
        self.normalise.variance[ours] = other.normalise.variance[theirs]
        self.normalise.count[ours] = _FROZEN  # or the inherited weights would lose their meaning


def _columns(layout: Layout) -> list[tuple[str, int, int]]:
    return [(name, size, index) for name, size in layout for index in range(size)]


def _matching(ours: Sequence[Any], theirs: Sequence[Any]) -> tuple[list[int], list[int]]:
    shared = [item for item in ours if item in theirs]
    return [ours.index(item) for item in shared], [theirs.index(item) for item in shared]


class Policy(nn.Module):
    """`about` records the robot, skill, config and prior that it was trained with.

    A deployable policy has a `schedule`, which `Onboard` explains.
    """

    schedule: Tensor | None

    def __init__(
        self, actor: Layout, critic: Layout, actions: Sequence[str], about: dict[str, Any]
    ) -> None:
        super().__init__()
        self.actor = Network(actor, (512, 256), actions)
        self.critic = Network(critic, (384, 128), ["value"])
        self.log_std = nn.Parameter(torch.zeros(len(actions)))
        self.about = about
        self.register_buffer("schedule", None)

    def inherit(self, other: Policy) -> None:
        self.actor.inherit(other.actor)
        self.critic.inherit(other.critic)

    def contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its arrays, and the record that `from_contents` needs with them."""
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.state_dict().items()}
        layouts = {"actor": self.actor.inputs, "critic": self.critic.inputs}
        return arrays, {**layouts, "actions": self.actor.outputs, "about": self.about}

    @classmethod
    def from_contents(cls, arrays: dict[str, Any], record: dict[str, Any]) -> Policy:
        policy = cls(record["actor"], record["critic"], record["actions"], record["about"])
        if "schedule" in arrays:
            policy.schedule = torch.empty(arrays["schedule"].shape)
        policy.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return policy

    def save(self, path: Path) -> None:
        storage.write_arrays(path, "policy", *self.contents())

    @classmethod
    def load(cls, path: Path) -> Policy:
        return cls.from_contents(*storage.read_arrays(path, "policy"))

    def require_layout(self, actor: Layout, actions: Sequence[str]) -> None:
        differing = {*actor} ^ {*self.actor.inputs} or {
            (a, 1) for a in {*actions} ^ {*self.actor.outputs}
        }
        if differing or list(actor) != self.actor.inputs:
            names = ", ".join(sorted({name for name, _ in differing})) or "their order"
            raise SkillkitError(
                f"The policy was trained with other observations or actions ({names}). Restore "
                "the skill as it was, or train again with --init to start from this policy."
            )
