"""Teach a Unitree G1 whole-body skills from a sentence and a goal.

`__init__.pyi` lists the whole public API. Names load on first use, so the command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
