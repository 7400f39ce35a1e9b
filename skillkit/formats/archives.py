"""NumPy's files, with sizes checked before anything is allocated."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from skillkit.errors import SkillkitError
from skillkit.formats.limits import check_bytes
from skillkit.formats.pickles import read_pickled_dict


def read_npy(path: Path) -> np.ndarray | dict[Any, Any]:
    with _damage_reported(), path.open("rb") as stream:
        return read_pickled_dict(stream.read()) if _holds_objects(stream) else _array(stream)


def read_npz(path: Path, *names: str) -> dict[str, np.ndarray]:
    """Those of the named arrays that the file has."""
    arrays = {}
    with _damage_reported(), zipfile.ZipFile(path) as archive:
        for name in (name for name in names if f"{name}.npy" in archive.namelist()):
            with archive.open(f"{name}.npy") as stream:
                if _holds_objects(stream):
                    raise SkillkitError(f"`{name}` is pickled. Save it as plain numbers or text.")
                arrays[name] = _array(stream)
    return arrays


def has_array(name: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with _damage_reported(), zipfile.ZipFile(path) as archive:
            return f"{name}.npy" in archive.namelist()

    return recognises


def _holds_objects(stream: IO[bytes]) -> bool:
    old = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)
    check_bytes(math.prod(shape) * max(dtype.itemsize, 1))
    return dtype.hasobject


def _array(stream: IO[bytes]) -> np.ndarray:
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except SkillkitError, PermissionError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser each have their own
        raise SkillkitError(
            f"It is cut short, damaged or not NumPy's ({str(error)[:100]}). Export it again."
        ) from error
