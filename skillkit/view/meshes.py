"""A robot's own meshes, for pictures only, simplified once so that software rendering is quick."""

import os
from pathlib import Path

import numpy as np
import trimesh

from skillkit.caches import cache_dir, fingerprint
from skillkit.errors import SkillkitError
from skillkit.robots.model import Robot
from skillkit.storage import write_npz

_FACES = 1500


def link_meshes(robot: Robot) -> dict[str, list[trimesh.Trimesh]]:
    """Meshes in their links' frames, from the folder in SKILLKIT_MESHES. Empty if it is not set."""
    folder = os.environ.get("SKILLKIT_MESHES")
    if not folder:
        return {}
    files = {path.stem: path for path in Path(folder).rglob("*") if path.suffix.lower() == ".stl"}
    if not any(name in files for link in robot.links for name in link.meshes):
        raise SkillkitError(
            f"SKILLKIT_MESHES names {folder}, which holds no STL of the {robot.name}."
        )
    return {
        link.name: [
            _simplified(files[name]).apply_translation(pos)
            for name, pos in link.meshes.items()
            if name in files
        ]
        for link in robot.links
    }


def _simplified(path: Path) -> trimesh.Trimesh:
    cached = cache_dir("meshes") / f"{fingerprint(path.read_bytes())}.npz"
    if not cached.exists():
        mesh = trimesh.load_mesh(path)
        if len(mesh.faces) > _FACES:
            mesh = mesh.simplify_quadric_decimation(face_count=max(_FACES, len(mesh.faces) // 12))
        write_npz(cached, {"vertices": mesh.vertices, "faces": mesh.faces})
    with np.load(cached) as arrays:
        return trimesh.Trimesh(arrays["vertices"], arrays["faces"], process=False)
