"""A run folder: settings, versions, references, logs, a checkpoint and the best policy so far."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from skillkit import storage
from skillkit.errors import SkillkitError

LIBRARIES = ("robot-skillkit", "torch", "genesis-world", "mujoco", "skrl", "almond-pyroki", "jax")


def versions() -> dict[str, str | None]:
    found: dict[str, str | None] = {"python": platform.python_version()}
    for name in LIBRARIES:
        found[name] = next((dist.version for dist in metadata.distributions(name=name)), None)
    return found


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def record_file(self) -> Path:
        return self.folder / "run.json"

    @property
    def policy_file(self) -> Path:
        return self.folder / "policy.safetensors"

    @property
    def checkpoint_file(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def record(self) -> dict[str, Any]:
        return storage.read_json(self.record_file, "run")

    def write_record(self, record: dict[str, Any]) -> None:
        storage.write_json(self.record_file, "run", record)

    def reference_file(self, purpose: str, index: int) -> Path:
        return self.folder / "references" / f"{purpose}_{index:05}.safetensors"

    @contextmanager
    def claimed(self, *, resume: bool) -> Iterator[None]:
        """Hold the folder against other trainings. The lock goes when the process does."""
        if resume and not self.record_file.exists():
            raise SkillkitError(f"There is no run to resume in {self.folder}. Leave out --resume.")
        lock = filelock.FileLock(self.folder / ".lock", timeout=0)
        try:
            if not self.record_file.exists():
                require_unused(self.folder)
            lock.acquire()
        except filelock.Timeout as error:
            raise SkillkitError(
                f"Another training is using {self.folder}. Choose another --out."
            ) from error
        except OSError as error:
            raise SkillkitError(f"Cannot use {self.folder} for a run: {error.strerror}.") from error
        try:
            if not resume and self.record_file.exists():
                raise SkillkitError(
                    f"{self.folder} holds a run. Continue it with --resume, or change --out."
                )
            yield
        finally:
            lock.release()


def require_unused(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(p.name != ".lock" for p in folder.iterdir())):
        raise SkillkitError(f"{folder} exists and is not an empty folder. Choose another name.")


def numbered_folder(parent: Path, name: str, *, latest: bool = False) -> Path:
    """The next of `name`, `name-2`, ... under `parent`, or the `latest` that exists."""
    suffixes = (path.name.removeprefix(f"{name}-") for path in parent.glob(f"{name}-*"))
    last = max([int((parent / name).exists()), *(int(s) for s in suffixes if s.isdecimal())])
    number = last + (not latest)
    return parent / (name if number <= 1 else f"{name}-{number}")
