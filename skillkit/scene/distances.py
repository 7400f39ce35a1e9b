"""Signed distances to a scene, with every shape standing as a box with rounded edges."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skillkit.scene.bodies import Body, Scene, Shape


def rounded_box_distance(point: Any, core: Any, rounding: Any, xp: Any = np) -> Any:
    """`xp` is numpy or jax.numpy; the small constant keeps the gradient finite inside."""
    beyond = xp.abs(point) - core
    outside = xp.sqrt((xp.maximum(beyond, 0) ** 2).sum(-1) + 1e-12)
    return outside + xp.minimum(beyond.max(-1), 0) - rounding


def shape_rotation(shape: Shape) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    return Rotation.from_quat(shape.quat, scalar_first=True).as_matrix()


def lowest_point(body: Body) -> float:
    """The height of the body's underside, from its origin."""
    return float(
        min(shape.pos[2] - np.abs(shape_rotation(shape)[2]) @ shape.half for shape in body.shapes)
    )


@dataclass(frozen=True)
class Obstacles:
    """Shapes over time."""

    owners: np.ndarray  # (shapes,), the index of each one's body
    pos: np.ndarray  # (frames, shapes, 3)
    rotation: np.ndarray  # (frames, shapes, 3, 3)
    core: np.ndarray  # (shapes, 3)
    rounding: np.ndarray  # (shapes,)

    @classmethod
    def of(
        cls, scene: Scene, pos: np.ndarray, rotation: np.ndarray, *, keep_out: bool = False
    ) -> Obstacles:
        """From the positions (frames, bodies, 3) and rotations of the scene's bodies."""
        found = [
            (index, shape)
            for index, body in enumerate(scene.bodies)
            for shape in body.shapes * body.solid + body.keep_out * keep_out
        ]
        owners = np.array([index for index, _ in found], int)
        half, offset = (
            np.array([getattr(shape, name) for _, shape in found], float).reshape(-1, 3)
            for name in ("half", "pos")
        )
        turned = np.array([shape_rotation(shape) for _, shape in found]).reshape(-1, 3, 3)
        rounding = np.array([_rounding(shape) for _, shape in found], float)
        core = half - rounding[:, None]
        tall = [shape.kind == "cylinder" for _, shape in found]
        core[tall, 2] = half[tall, 2] - 0.4 * rounding[tall]  # rounding would cut the rims off
        centres = pos[:, owners] + np.einsum("tsij,sj->tsi", rotation[:, owners], offset)
        return cls(owners, centres, rotation[:, owners] @ turned, core, rounding)

    def at(self, frame: int) -> Obstacles:
        return replace(self, pos=self.pos[[frame]], rotation=self.rotation[[frame]])

    def distances(self, points: np.ndarray) -> np.ndarray:
        """(frames, points, shapes), from points (frames, points, 3)."""
        local = (points[:, None] - self.pos[:, :, None]) @ self.rotation
        return rounded_box_distance(local.swapaxes(1, 2), self.core, self.rounding)


def _rounding(shape: Shape) -> float:
    is_disc = shape.half[2] < shape.half[0]
    return 0.0 if shape.kind in ("box", "mesh") or is_disc else shape.half[0]
