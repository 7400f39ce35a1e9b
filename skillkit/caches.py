"""Where results that can be computed again are kept."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs


def cache_dir(name: str = "") -> Path:
    return Path(os.environ.get("SKILLKIT_CACHE") or platformdirs.user_cache_dir("skillkit")) / name


def fingerprint(*parts: Any) -> str:
    """A digest of arrays, bytes, containers and plain objects, by their content."""
    digest = hashlib.sha256()

    def add(part: Any) -> None:
        if isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode() + part.tobytes())
        elif isinstance(part, bytes):
            digest.update(part)
        elif isinstance(part, dict | list | tuple | frozenset):
            digest.update(b"[")
            for item in sorted(part) if isinstance(part, frozenset) else part:
                add((item, part[item]) if isinstance(part, dict) else item)
            digest.update(b"]")
        elif fields := getattr(part, "__dataclass_fields__", None):
            add([type(part).__name__, *(getattr(part, name) for name in fields)])
        else:
            digest.update(repr(part).encode())

    add(parts)
    return digest.hexdigest()[:24]
