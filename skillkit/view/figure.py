"""A robot and its scene as nodes of a viser page."""

from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from skillkit.robots.kinematics import link_frames
from skillkit.robots.model import Collider
from skillkit.scene.bodies import Shape
from skillkit.scene.distances import shape_rotation
from skillkit.view.film import Film
from skillkit.view.meshes import link_meshes


class Figure:
    def __init__(self, scene: Any, name: str, film: Film, *, ghost: bool = False) -> None:
        def add(node: str, pieces: list[trimesh.Trimesh], color: Any, solid: bool = True) -> Any:
            mesh: Any = trimesh.util.concatenate(pieces)
            look = {"color": (0.3, 0.8, 0.45) if ghost else color, "cast_shadow": False}
            opacity = 0.3 if ghost else None if solid else 0.6
            return scene.add_mesh_simple(
                f"{name}/{node}", mesh.vertices, mesh.faces, opacity=opacity, **look
            )

        robot, meshes = film.robot, link_meshes(film.robot)
        self._links, self._bodies = {}, {}
        for index, link in enumerate(robot.link_names):
            primitives = [_collider_mesh(c) for c in robot.colliders if c.link == link]
            if pieces := meshes.get(link) if meshes else primitives:
                self._links[index] = add(link, pieces, (0.7, 0.72, 0.76))
        for index, body in enumerate(film.scene.bodies):
            if body.mass or not ghost:
                pieces = [_shape_mesh(shape) for shape in body.shapes]
                self._bodies[index] = add(f"scene/{body.name}", pieces, body.color, body.solid)

    def show(self, film: Film, frame: int) -> None:
        frames = link_frames(film.robot, film.poses[[frame]])[0].numpy()
        quats = Rotation.from_matrix(frames[..., :3]).as_quat(scalar_first=True)
        for index, node in self._links.items():
            node.position, node.wxyz = frames[index, :, 3], quats[index]
        for index, node in self._bodies.items():
            node.position, node.wxyz = np.split(film.body_poses[frame, index], [3])


def _collider_mesh(collider: Collider) -> trimesh.Trimesh:
    if collider.half is not None:
        return trimesh.creation.box(2 * collider.half).apply_translation(collider.start)
    return _hull_of_balls([collider.start, collider.end], collider.radius)


def _hull_of_balls(centres: list[Any], radius: float) -> trimesh.Trimesh:
    ball = trimesh.creation.icosphere(2, radius).vertices
    return trimesh.convex.convex_hull(np.vstack([ball + centre for centre in centres]))


def _shape_mesh(shape: Shape) -> trimesh.Trimesh:
    radius, _, length = shape.half
    if shape.kind == "mesh":
        mesh = trimesh.convex.convex_hull(np.array(shape.vertices))
    elif shape.kind == "box":
        mesh = trimesh.creation.box(2 * np.array(shape.half))
    elif shape.kind == "cylinder":
        mesh = trimesh.creation.cylinder(radius, 2 * length)
    else:
        mesh = _hull_of_balls([[0, 0, length - radius], [0, 0, radius - length]], radius)
    mesh.vertices = mesh.vertices @ shape_rotation(shape).T + shape.pos
    return mesh
