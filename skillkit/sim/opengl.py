"""Finding an OpenGL that works without a display, before anything is compiled."""

import os
import sys
from ctypes.util import find_library
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from skillkit.errors import SkillkitError

INSTALL_LINE = "sudo apt-get install libosmesa6 libegl1 libgl1 libglib2.0-0"
_LIBRARIES = {"OSMesa": "libosmesa6", "EGL": "libegl1", "GL": "libgl1", "glib-2.0": "libglib2.0-0"}


def missing_libraries() -> list[str]:
    if sys.platform != "linux":
        return []
    return [package for name, package in _LIBRARIES.items() if not find_library(name)]


def require_opengl() -> None:
    """Genesis opens a context even with no camera, and pictures need one."""
    if missing := missing_libraries():
        raise SkillkitError(
            f"Missing system libraries: {', '.join(missing)}. On Debian or Ubuntu: {INSTALL_LINE}"
        )


def prefer_offscreen() -> None:
    """Call before importing MuJoCo or Genesis, which choose their OpenGL on import."""
    if sys.platform == "linux" and not missing_libraries():
        backend = os.environ.setdefault("MUJOCO_GL", os.environ.get("PYOPENGL_PLATFORM", "osmesa"))
        if backend in ("osmesa", "egl"):
            os.environ.setdefault("PYOPENGL_PLATFORM", backend)
        # torch's CUDA builds load Triton late, and it crashes if Mesa's LLVM came first.
        if "OpenGL" not in sys.modules and find_spec("triton"):
            import_module("triton")


def import_mujoco() -> Any:
    """The only safe way outside an engine: a plain import would break every later picture."""
    prefer_offscreen()
    return import_module("mujoco")
