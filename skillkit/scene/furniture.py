"""Ready-made objects. Each takes `Body`'s keyword arguments too."""

from itertools import product
from typing import Any

import numpy as np

from skillkit.goals import Point, Span, up
from skillkit.scene.bodies import Articulation, Body, Shape, Triple, as_point
from skillkit.scene.distances import lowest_point

_WOOD, _GREY = (0.72, 0.56, 0.38), (0.55, 0.57, 0.6)
_ALONG_X = (0.5**0.5, 0.0, 0.5**0.5, 0.0)
_HANDLE_GAP = 0.11


class Box(Body):
    """A box of `size` (x, y, z), centred on `at`."""

    def __init__(self, name: str, *, size: Triple, **options: Any) -> None:
        super().__init__(name, [Shape("box", (size[0] / 2, size[1] / 2, size[2] / 2))], **options)


class Cylinder(Body):
    """An upright cylinder, centred on `at`."""

    def __init__(self, name: str, *, radius: float, height: float, **options: Any) -> None:
        super().__init__(name, [Shape("cylinder", (radius, radius, height / 2))], **options)


class Sphere(Body):
    """A ball, centred on `at`."""

    def __init__(self, name: str, *, radius: float, **options: Any) -> None:
        super().__init__(name, [Shape("sphere", (radius, radius, radius))], **options)


def target(name: str, *, at: Point, radius: float = 0.05) -> Body:
    """A ball that marks a place and that nothing collides with."""
    return Sphere(name, radius=radius, at=at, solid=False, color=(0.95, 0.8, 0.1))


def table(name: str, *, top: Point, size: tuple[float, float] = (0.5, 0.8), **options: Any) -> Body:
    """A table whose surface is centred on `top`. Its legs are long enough for any height."""
    x, y = size[0] / 2, size[1] / 2
    corners = product((0.03 - x, x - 0.03), (0.03 - y, y - 0.03))
    legs = [Shape("box", (0.02, 0.02, 0.75), (*corner, -0.79)) for corner in corners]
    slab, beneath = (Shape("box", (x, y, half), (0, 0, -half)) for half in (0.02, 0.2))
    return Body(name, [slab, *legs], at=top, **{"color": _WOOD, "keep_out": [beneath], **options})


def table_under(
    body: Body,
    name: str = "table",
    *,
    edge: float = 0.1,
    size: tuple[float, float] = (0.5, 0.8),
    **options: Any,
) -> Body:
    """A table that `body` stands on, with its centre `edge` behind the near side."""
    top = body.at + np.array([size[0] / 2 - edge, 0, lowest_point(body)])
    return table(name, top=top, size=size, **options)


def seat(name: str, *, top: Point, **options: Any) -> Body:
    """A backless 36 cm square seat, centred on `top`."""
    return table(name, top=top, size=(0.36, 0.36), **{"touch": ["body"], "keep_out": [], **options})


def _handle(at: Triple) -> list[Shape]:
    """An upright bar, and two stems that join it to the panel behind."""
    x, y, z = at
    reach = _HANDLE_GAP / 2
    stems = [
        Shape("capsule", (0.008, 0.008, reach), (x + reach, y, z + height), _ALONG_X)
        for height in (-0.11, 0.11)
    ]
    return [Shape("capsule", (0.018, 0.018, 0.125), at), *stems]


def drawer(
    name: str, *, handle: Point, resistance: Span = 5.0, travel: float = 0.3, **options: Any
) -> tuple[Body, Body]:
    """A drawer that slides out along -x against `resistance` newtons, and its cabinet."""
    front = _HANDLE_GAP
    box = Shape("box", (0.2, 0.2, 0.13), (front + 0.2, 0, 0))
    sliding = Body(
        name,
        [*_handle((0, 0, 0)), box],
        at=handle,
        joint=Articulation("slide", (-1, 0, 0), travel, damping=2.0),
        resistance=resistance,
        **{"mass": 1.5, "color": _WOOD, **options},
    )
    case = Shape("box", (0.21, 0.23, 0.75), (front + 0.23, 0, -0.59))
    return sliding, Body(f"{name}_cabinet", [case], at=handle, yaw=sliding.yaw, color=_GREY)


def door(
    name: str, *, handle: Point, radius: float = 0.32, resistance: Span = 0.5, **options: Any
) -> tuple[Body, Body]:
    """A cupboard door that opens towards -x, hinged `radius` to the right of its handle."""
    hinge = as_point(handle, "A door's handle") + np.array([_HANDLE_GAP, -radius, 0])
    width, grip = (radius + 0.06) / 2, (-_HANDLE_GAP, radius, 0.0)
    swinging = Body(
        name,
        [*_handle(grip), Shape("box", (0.01, width, 0.25), (0.01, width, 0))],
        at=hinge,
        joint=Articulation("hinge", (0, 0, 1), 1.6, damping=0.3),
        resistance=resistance,
        grip=grip,
        **{"mass": 2.0, "color": _WOOD, **options},
    )
    case = Shape("box", (0.2, width + 0.02, 0.8), (0.225, width, -0.53))
    return swinging, Body(f"{name}_cabinet", [case], at=hinge, color=_GREY)


def button(name: str, *, at: Point, diameter: float = 0.04, **options: Any) -> tuple[Body, Body]:
    """A sprung button with its face at `at`, which travels 1.5 cm along +x, and its wall."""
    pushed = Body(
        name,
        [Shape("cylinder", (diameter / 2, diameter / 2, 0.02), (0.02, 0, 0), _ALONG_X)],
        at=at,
        joint=Articulation("slide", (1, 0, 0), 0.015, stiffness=300.0, damping=8.0),
        **{"mass": 0.2, "touch": ["left_hand", "right_hand"], **options},
    )
    wall = Shape("box", (0.03, 0.25, 0.9), (0.055, 0, 0))
    return pushed, Body(f"{name}_wall", [wall], at=pushed.at - up(0.6), color=_GREY)
