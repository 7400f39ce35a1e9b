"""Training curves, for TensorBoard and as JSON lines."""

import json
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from skillkit.errors import SkillkitError


class Logs:
    def __init__(self, folder: Path, resumed_at: int) -> None:
        self._lines = folder / "log.jsonl"
        self._board = SummaryWriter(
            str(folder / "tensorboard"), purge_step=resumed_at + 1, flush_secs=20
        )

    def write(self, samples: int, seconds: float, values: dict[str, float]) -> None:
        rounded = {name: float(f"{value:.4g}") for name, value in values.items()}
        try:
            with self._lines.open("a", encoding="utf-8") as file:
                print(
                    json.dumps({"samples": samples, "seconds": round(seconds, 1), **rounded}),
                    file=file,
                )
            for name, value in values.items():
                self._board.add_scalar(name, value, samples)
        except OSError as error:
            raise SkillkitError(f"Cannot write {self._lines}: {error.strerror}.") from error

    def close(self) -> None:
        self._board.close()
