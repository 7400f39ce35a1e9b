"""Pickled arrays and plain containers, read without running anything that the file names.

Not even NumPy's constructors are called, since they trust the pointers and sizes they are given.
"""

import io
import pickle
import pickletools
from collections.abc import Callable
from typing import Any

import numpy as np

from skillkit.errors import SkillkitError


class _Type:
    byte_order: Any = "="

    def __init__(self, code: str, *_: Any) -> None:
        self.code = code

    def __setstate__(self, state: tuple) -> None:
        self.byte_order = state[1]


class _Array:
    value: Any = None

    def __setstate__(self, state: tuple) -> None:
        shape, kind, fortran, content = state[-4:]
        if isinstance(content, list):  # an array of objects
            self.value = content if shape else content[0]
        else:
            self.value = _from_bytes(content, kind, shape, "F" if fortran else "C")


def _from_bytes(content: bytes, kind: _Type, shape: tuple = (), order: Any = "C") -> np.ndarray:
    dtype = np.dtype(str(kind.code)).newbyteorder(kind.byte_order)
    return np.frombuffer(content, dtype).reshape(shape, order=order)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": _Type,
    "numpy.ndarray": lambda: None,
    "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
    "numpy.core.multiarray.scalar": lambda kind, content: _from_bytes(content, kind).item(),
    "numpy.core.numeric._frombuffer": _from_bytes,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "__builtin__.bytes": lambda: b"",
    "collections.OrderedDict": dict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., Any]:
        stand_in = _STAND_INS.get(f"{module.replace('._core.', '.core.')}.{name}")
        if stand_in is None:
            raise SkillkitError(
                f"Its pickle asks for {f'{module}.{name}'!r}, which could run code. Save it with "
                "only NumPy arrays, numbers, text, lists and dicts."
            )
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on this


def read_pickled_dict(content: bytes) -> dict[Any, Any]:
    try:
        # The unpickler allocates for a length or a memo index before it looks at the data.
        for code, argument, position in pickletools.genops(content):
            if (code.name.endswith("PUT") or code.name == "FRAME") and (
                int(argument or 0) > len(content)
            ):
                raise ValueError(f"a size past the end, at byte {position}")
        record = _unwrapped(_Unpickler(io.BytesIO(content)).load())
    except SkillkitError:
        raise
    except Exception as error:  # unpickling damaged data can raise anything
        raise SkillkitError(
            f"Its pickle is cut short or damaged ({str(error)[:100]}). Export it again."
        ) from error
    if not isinstance(record, dict):
        raise SkillkitError(f"Its pickle must hold a dict, not a {type(record).__name__}.")
    return {key: _unwrapped(value) for key, value in record.items()}


def _unwrapped(value: Any) -> Any:
    value = value.value if isinstance(value, _Array) else value
    if isinstance(value, list):
        return [item.value if isinstance(item, _Array) else item for item in value]
    return value
