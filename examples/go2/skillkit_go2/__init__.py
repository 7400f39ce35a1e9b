"""A Unitree Go2, as a robot plugin."""

from functools import cache
from pathlib import Path

import skillkit as sk


@cache
def go2() -> sk.Robot:
    return sk.read_robot(Path(__file__).with_name("go2.toml"))
