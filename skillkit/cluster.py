"""This process's place among those that `torchrun` started, on one machine or several."""

import os
from dataclasses import dataclass

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Cluster:
    rank: int
    count: int
    local_rank: int
    on_loopback: bool

    @classmethod
    def joined(cls) -> Cluster | None:
        variables = os.environ
        if "TORCHELASTIC_RUN_ID" not in variables or variables["WORLD_SIZE"] == "1":
            return None
        rank, count, local = (int(variables[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
        one_machine = variables["LOCAL_WORLD_SIZE"] == variables["WORLD_SIZE"]
        return cls(rank, count, local, one_machine or variables["MASTER_ADDR"] in LOOPBACK_NAMES)
