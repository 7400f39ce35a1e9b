"""Everything that `--resume` needs, in one file."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from skillkit import storage
from skillkit.learn.policy import Policy


@dataclass
class Progress:
    samples: int = 0
    seconds: float = 0.0  # of all commands so far, from their starts
    learning_seconds: float = 0.0  # spent on rollouts and updates
    validated_at: int = -1
    success_rate: float | None = None  # of the policy that is kept
    learned: bool = False
    threshold: float | None = None  # of the terminations


def save_checkpoint(
    path: Path, policy: Policy, optimizer: torch.optim.Optimizer, progress: Progress
) -> None:
    weights, record = policy.contents()
    arrays = storage.with_prefix("policy", weights)
    for index, moments in optimizer.state_dict()["state"].items():
        arrays |= {f"adam.{index}.{name}": value.cpu().numpy() for name, value in moments.items()}
    record |= {"progress": asdict(progress), "learning_rate": optimizer.param_groups[0]["lr"]}
    storage.write_arrays(path, "checkpoint", arrays, record)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._arrays, self._record = storage.read_arrays(path, "checkpoint")
        self.progress = Progress(**self._record["progress"])
        self.policy = Policy.from_contents(
            storage.under_prefix("policy", self._arrays), self._record
        )

    def restore(self, optimizer: torch.optim.Optimizer) -> None:
        state = optimizer.state_dict()
        for key, array in storage.under_prefix("adam", self._arrays).items():
            index, name = key.split(".")
            state["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        state["param_groups"][0]["lr"] = self._record["learning_rate"]
        optimizer.load_state_dict(state)
