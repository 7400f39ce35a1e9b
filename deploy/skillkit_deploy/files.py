"""Stored files: versioned, and written atomically."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from skillkit_deploy.errors import DeployError

FORMAT_VERSION = 1
_LARGEST = 1 << 30


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST:
            raise DeployError(f"{path} is larger than 1 GiB, which is the limit.")
        return path.read_bytes()
    except OSError as error:
        raise DeployError(f"Cannot read {path}: {error.strerror}.") from error


def read_json(path: Path, kind: str) -> dict[str, Any]:
    try:
        record = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise DeployError(f"{path} is damaged ({error}). Restore it from a copy.") from error
    if not isinstance(record, dict) or record.get("kind") != kind:
        raise DeployError(f"{path} is not a skillkit {kind} file.")
    if record.get("format") != FORMAT_VERSION:
        raise DeployError(
            f"{path} has format {record.get('format')}, and this runner reads format "
            f"{FORMAT_VERSION}. Upgrade robot-skillkit-deploy."
        )
    return record


def write_json(path: Path, kind: str, record: Mapping[str, Any]) -> None:
    _replace(
        path, json.dumps({"kind": kind, "format": FORMAT_VERSION, **record}, indent=2).encode()
    )


def write_npz(path: Path, arrays: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, format=FORMAT_VERSION, **arrays)
    _replace(path, buffer.getvalue())


def _replace(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise DeployError(f"Cannot write {path}: {error.strerror}.") from error
