"""Users' own objects: meshes, and furniture described in URDF."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from skillkit import storage
from skillkit.caches import cache_dir, fingerprint
from skillkit.errors import SkillkitError, unknown
from skillkit.goals import Point
from skillkit.robots.model import turn_about
from skillkit.scene.bodies import Z_AXIS, Articulation, Body, Shape, as_point

MAX_MESH_BYTES = 200_000_000
_PLAUSIBLE_METRES = (0.005, 4.0)
_MAX_PIECES = 16


def mesh_object(name: str, file: str | Path, *, scale: float = 1.0, **options: Any) -> Body:
    """Any mesh that trimesh reads, z up, with the middle of its bounds on `at`.

    `scale` turns its units into metres. A concave mesh is split into convex pieces by CoACD.
    """
    path = Path(file)
    return Body(name, _mesh_shapes(path, scale, _stamp(path)), **options)


def urdf_furniture(
    name: str,
    file: str | Path,
    *,
    at: Point,
    yaw: float = 0.0,
    grips: Mapping[str, Point] | None = None,
    **options: Any,
) -> list[Body]:
    """A fixed body `name`, and a body named after each link on a sliding or hinged joint.

    `grips` says where each moving link is held, in the URDF's base frame. `options` apply to the
    moving bodies. Each opens from the joint's zero towards its further limit.
    """
    path, origin = Path(file), as_point(at, f"The position of {name!r}")
    parts, grips = _urdf_parts(path, _stamp(path)), grips or {}
    for link in set(grips) - set(parts):
        raise unknown("moving link", link, filter(None, parts))
    bodies = []
    for link, (pivot, shapes, joint, mass) in parts.items():
        place = {"at": origin + turn_about(Z_AXIS, yaw) @ pivot, "yaw": yaw}
        if joint:
            grip = as_point(grips.get(link, pivot), f"The grip of {link!r}") - pivot
            moving = {"mass": mass or 1.0, "joint": joint, "grip": grip}
            bodies.append(Body(link, shapes, **place, **moving | options))
        elif shapes:
            bodies.append(Body(name, shapes, **place, color=(0.55, 0.57, 0.6)))
    return bodies


def _stamp(path: Path) -> int:
    if not path.is_file():
        raise SkillkitError(f"There is no file {path}. Try Path(__file__).parent / its name.")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise SkillkitError(f"{path} is over {MAX_MESH_BYTES // 10**6} MB. Simplify it first.")
    return path.stat().st_mtime_ns


@cache
def _mesh_shapes(path: Path, scale: float, stamp: int) -> list[Shape]:
    mesh = _read_mesh(path).apply_scale(scale)
    _require_plausible(path, float(mesh.extents.max()), scale)
    return _convex_pieces(mesh.apply_translation(-mesh.bounds.mean(0)))


def _read_mesh(path: Path) -> trimesh.Trimesh:
    try:
        mesh = trimesh.load_mesh(path)
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise SkillkitError(f"{path} cannot be read as a mesh: {error}") from error
    if len(mesh.faces) < 4 or not mesh.extents.min() > 0:
        raise SkillkitError(f"{path} holds no solid shape. Is it empty, flat or cut short?")
    return mesh


def _require_plausible(path: Path, size: float, scale: float) -> None:
    low, high = _PLAUSIBLE_METRES
    if not low <= size <= high:
        raise SkillkitError(
            f"{path} would be {size:.3g} m across at scale={scale:g}, so its unit is probably not "
            "what that assumes. Use scale=0.001 for millimetres, 0.01 for centimetres, 0.0254 "
            "for inches or 1 for metres."
        )


def _convex_pieces(mesh: trimesh.Trimesh) -> list[Shape]:
    hulls = [mesh.convex_hull.vertices]
    if abs(mesh.volume) < 0.97 * mesh.convex_hull.volume:
        cached = (
            cache_dir("decompositions") / f"{fingerprint(mesh.vertices, mesh.faces)}.safetensors"
        )
        if not cached.exists():
            import coacd

            coacd.set_log_level("error")
            search = {"mcts_iterations": 40, "mcts_nodes": 10, "max_convex_hull": _MAX_PIECES}
            pieces = coacd.run_coacd(coacd.Mesh(mesh.vertices, mesh.faces), 0.06, seed=1, **search)
            arrays = {f"{index:03}": vertices for index, (vertices, _) in enumerate(pieces)}
            storage.write_arrays(cached, "decomposition", arrays, {})
        hulls = [
            hull for _, hull in sorted(storage.read_arrays(cached, "decomposition")[0].items())
        ]
    shapes = []
    for hull in hulls:
        to_box, extents = trimesh.bounds.oriented_bounds(hull)
        vertices = tuple(map(tuple, trimesh.transform_points(hull, to_box).round(6).tolist()))
        shapes.append(_placed("mesh", extents / 2, np.linalg.inv(to_box), vertices))
    return shapes


def _placed(kind: Any, half: Any, transform: np.ndarray, vertices: Any = ()) -> Shape:
    quat = Rotation.from_matrix(transform[:3, :3]).as_quat(scalar_first=True)
    half, pos, turn = (tuple(np.array(v, float).tolist()) for v in (half, transform[:3, 3], quat))
    return Shape(kind, half, pos, turn, vertices)


Part = tuple[np.ndarray, list[Shape], Articulation | None, float]


@cache
def _urdf_parts(path: Path, stamp: int) -> dict[str, Part]:
    """By moving link, with "" for all that is fixed. Shapes are relative to each one's pivot."""
    import yourdfpy
    from lxml import etree

    try:
        etree.parse(path)  # yourdfpy would quietly load what it can of a damaged file
        urdf = yourdfpy.URDF.load(str(path), load_meshes=False)
        joints, links = {j.child: j for j in urdf.robot.joints}, urdf.robot.links
        urdf.update_cfg(urdf.zero_cfg)
        frames = {link.name: urdf.get_transform(link.name) for link in links}
    except Exception as error:
        raise SkillkitError(f"{path} cannot be read as URDF: {error}") from error

    def carrier(link: str) -> str:
        joint = joints.get(link)
        return "" if joint is None else carrier(joint.parent) if joint.type == "fixed" else link

    parts: dict[str, Part] = {}
    for link in links:
        owner = carrier(link.name)
        pivot = frames[owner][:3, 3] if owner else np.zeros(3)
        if owner and carrier(joints[owner].parent):
            raise SkillkitError(
                f"In {path}, {owner!r} moves on a moving link. Fix one of the joints."
            )
        joint = _articulation(path, joints[owner], frames[owner]) if owner else None
        _, shapes, _, mass = parts.get(owner, (pivot, [], joint, 0.0))
        frame = trimesh.transformations.translation_matrix(-pivot) @ frames[link.name]
        for element in link.collisions or link.visuals:
            origin = frame if element.origin is None else frame @ element.origin
            shapes += _urdf_shapes(path, element.geometry, origin)
        parts[owner] = pivot, shapes, joint, mass + ((link.inertial and link.inertial.mass) or 0.0)
    sizes = [2 * max(shape.half) for _, shapes, _, _ in parts.values() for shape in shapes]
    if not sizes or max(sizes) > _PLAUSIBLE_METRES[1]:
        raise SkillkitError(
            f"{path} is {max(sizes, default=0):.3g} m across. URDF's unit is metres."
        )
    return parts


def _articulation(path: Path, joint: Any, frame: np.ndarray) -> Articulation:
    if joint.type not in ("revolute", "prismatic") or joint.limit is None:
        raise SkillkitError(
            f"In {path}, {joint.name!r} must be revolute or prismatic, with limits."
        )
    travel = max(joint.limit.upper or 0.0, joint.limit.lower or 0.0, key=abs)
    x, y, z = frame[:3, :3] @ joint.axis * np.sign(travel) / np.linalg.norm(joint.axis)
    return Articulation("hinge" if joint.type == "revolute" else "slide", (x, y, z), abs(travel))


def _urdf_shapes(path: Path, geometry: Any, origin: np.ndarray) -> list[Shape]:
    if geometry.box:
        return [_placed("box", geometry.box.size / 2, origin)]
    if geometry.sphere:
        return [_placed("sphere", [geometry.sphere.radius] * 3, origin)]
    if cylinder := geometry.cylinder:
        return [_placed("cylinder", [cylinder.radius] * 2 + [cylinder.length / 2], origin)]
    import yourdfpy

    file = Path(yourdfpy.filename_handler_magic(geometry.mesh.filename, dir=str(path.parent)))
    _stamp(file)
    scale = 1 if geometry.mesh.scale is None else geometry.mesh.scale
    return _convex_pieces(_read_mesh(file).apply_scale(scale).apply_transform(origin))
