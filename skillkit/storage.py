"""Stored files: versioned, written atomically, and loaded without running code."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from skillkit.errors import SkillkitError

FORMAT_VERSION = 1
WEIGHTS = Path(__file__).parent / "weights"


def write_bytes(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SkillkitError(f"Cannot write {path}: {error.strerror}.") from error


def write_json(path: Path, kind: str, record: Mapping[str, Any]) -> None:
    write_bytes(path, json.dumps(_stamped(kind, record), indent=2).encode())


def read_json(path: Path, kind: str) -> dict[str, Any]:
    try:
        return _checked(path, kind, json.loads(path.read_bytes()))
    except (OSError, ValueError) as error:
        raise _unreadable(path, kind, error) from error


def write_arrays(
    path: Path, kind: str, arrays: Mapping[str, Any], record: Mapping[str, Any]
) -> None:
    """Store named arrays and a JSON record in one safetensors file."""
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"skillkit": json.dumps(_stamped(kind, record))}
    write_bytes(path, safetensors.numpy.save(contiguous, header))


def read_arrays(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            record = _checked(path, kind, json.loads((file.metadata() or {}).get("skillkit", "{}")))
            return {name: file.get_tensor(name) for name in file.keys()}, record  # noqa: SIM118
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise _unreadable(path, kind, error) from error


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, format=FORMAT_VERSION, **arrays)
    write_bytes(path, buffer.getvalue())


def with_prefix(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Mapping[str, Any]) -> dict[str, Any]:
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}


def _stamped(kind: str, record: Mapping[str, Any]) -> dict[str, Any]:
    return {"kind": kind, "format": FORMAT_VERSION, **record}


def _checked(path: Path, kind: str, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict) or record.pop("kind", None) != kind:
        raise SkillkitError(f"{path} is not a skillkit {kind} file.")
    version = record.pop("format", None)
    if version != FORMAT_VERSION:
        raise SkillkitError(
            f"{path} has format {version}, and this skillkit reads format {FORMAT_VERSION}. "
            "Upgrade robot-skillkit."
        )
    return record


def _unreadable(path: Path, kind: str, error: Exception) -> SkillkitError:
    if not path.exists():
        return SkillkitError(f"There is no {kind} file at {path}.")
    return SkillkitError(
        f"The {kind} file {path} is cut short or damaged ({error}). Restore it from a copy."
    )
