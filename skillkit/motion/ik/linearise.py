"""Each frame's costs and their geometric Jacobians, compiled once for motions of any length.

A configuration is the root's x, y, z, yaw, roll and pitch, then the body's joints.
"""

import io
from functools import cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import jax
import jax.numpy as jnp
import jaxlie
import numpy as np
import pyroki
import yourdfpy
from scipy.spatial.transform import Rotation

from skillkit.caches import cache_dir
from skillkit.robots.model import Robot
from skillkit.scene.distances import rounded_box_distance

jax.config.update("jax_platforms", "cpu")  # a GPU's memory is left to the simulator

ROOT_AXES = np.eye(3)[[0, 1, 2, 2, 0, 1]]
_COLLISION_WEIGHT = 80.0
_SELF_CLEARANCE, _NEAR_MISS = 0.015, 0.06


class Constants(NamedTuple):
    features: Any  # (features, links, 4): each feature is a sum of points fixed in links
    sphere_links: Any
    sphere_offsets: Any
    radii: Any
    can_collide: Any
    core: Any  # (obstacles, 3)
    rounding: Any


class Frames(NamedTuple):
    targets: Any  # (frames, features, 3)
    weights: Any
    obstacle_pos: Any
    obstacle_rotation: Any
    clearance: Any  # (frames, spheres, obstacles); very negative where contact is allowed


@cache
def linearisation(robot: Robot) -> Any:
    """A function from (configurations, constants, frames) to each frame's J'J and J'r."""
    jax.config.update("jax_compilation_cache_dir", str(cache_dir("jax")))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    model = pyroki.Robot.from_urdf(yourdfpy.URDF.load(io.BytesIO(_urdf(robot)), load_meshes=False))
    carried = [f"root{index}" for index in range(5)] + robot.link_names
    order = np.array([model.links.names.index(name) for name in carried])
    axes = np.vstack([ROOT_AXES, robot.per_joint("axis")])
    turns = (np.arange(len(axes)) >= 3)[:, None]
    below = [robot.link_names] * 5 + [robot.subtree(name) for name in robot.link_names]
    moves = jnp.array([[name in names for names in below] for name in robot.link_names], float)

    def one_frame(configuration: jax.Array, fixed: Constants, frame: Frames) -> Any:
        poses = jaxlie.SE3(model.forward_kinematics(configuration)[order]).as_matrix()[:, :3]
        direction = (poses[..., :3] * axes[:, None]).sum(-1)
        spin = direction * turns
        drift = jnp.where(turns, jnp.cross(poses[..., 3], direction), direction)
        links = poses[5:]
        shares = (links[None] * fixed.features[:, :, None]).sum(-1)
        moved = jnp.einsum("fli,lj->fji", shares, moves)
        velocity = jnp.cross(spin, moved) + (fixed.features[..., 3] @ moves)[..., None] * drift
        rows = (velocity * frame.weights[:, None]).swapaxes(1, 2).reshape(-1, len(axes))
        errors = ((shares.sum(1) - frame.targets) * frame.weights).ravel()

        centres = (links[fixed.sphere_links] * fixed.sphere_offsets[:, None]).sum(-1)
        gap, normal, partner = _nearest(centres, fixed, frame)
        carriers = moves[fixed.sphere_links]
        relative = carriers - (partner >= 0)[:, None] * carriers[partner]
        push = (jnp.cross(centres, normal) @ spin.T + normal @ drift.T) * relative
        # A near miss resists motion too, or each step would undo the one that cleared it.
        weight = _COLLISION_WEIGHT * jnp.clip(1 - gap / _NEAR_MISS, 0, 1) ** 3
        rows = jnp.vstack([rows, push * weight[:, None]])
        return rows.T @ rows, rows.T @ jnp.append(errors, jnp.minimum(gap, 0) * weight)

    # XLA's library kernels suit large arrays; on these small ones its own loops are twice as fast.
    options = {"xla_cpu_experimental_ynn_fusion_type": "", "xla_cpu_enable_fast_min_max": True}
    return jax.jit(jax.vmap(one_frame, in_axes=(0, None, 0)), compiler_options=options)


def _nearest(centres: jax.Array, fixed: Constants, frame: Frames) -> Any:
    """Each sphere's smallest gap, its direction, and the other sphere if it is one (else -1)."""
    each = jnp.arange(len(centres))
    local = ((centres[:, None] - frame.obstacle_pos)[..., None] * frame.obstacle_rotation).sum(-2)
    gaps = rounded_box_distance(local, fixed.core, fixed.rounding, jnp) - frame.clearance
    shape = gaps.argmin(1)
    slope = jax.grad(lambda at: rounded_box_distance(at, fixed.core[shape], 0, jnp).sum())
    outward = (frame.obstacle_rotation[shape] * slope(local[each, shape])[:, None]).sum(-1)
    apart = centres[:, None] - centres
    distance = jnp.sqrt((apart**2).sum(-1) + 1e-9)
    self_gaps = jnp.where(fixed.can_collide, distance - fixed.radii - _SELF_CLEARANCE, 9.0)
    other = self_gaps.argmin(1)
    away = apart[each, other] / distance[each, other, None]
    gap = jnp.stack([gaps.min(1), centres[:, 2] + 0.002, self_gaps.min(1)]) - fixed.radii
    kind = gap.argmin(0)
    normals = jnp.stack([outward, jnp.zeros_like(away).at[:, 2].set(1), away])
    return gap.min(0), normals[kind, each], jnp.where(kind == 2, other, -1)


def _urdf(robot: Robot) -> bytes:
    """The robot on six virtual joints, so that one call places the root too."""
    root = Element("robot", name=robot.name)
    SubElement(root, "link", name="world")

    def add(parent: str, child: str, kind: str, axis: Any, pos: Any, rotation: Any) -> None:
        SubElement(root, "link", name=child)
        joint = SubElement(root, "joint", name=f"to_{child}", type=kind)
        SubElement(joint, "parent", link=parent)
        SubElement(joint, "child", link=child)
        xyz, rpy, along = (
            " ".join(map(str, vector))
            for vector in (pos, Rotation.from_matrix(rotation).as_euler("xyz"), axis)
        )
        SubElement(joint, "origin", xyz=xyz, rpy=rpy)
        SubElement(joint, "axis", xyz=along)
        SubElement(joint, "limit", lower="-9", upper="9", effort="1", velocity="1")

    chain = ["world", *(f"root{index}" for index in range(5)), robot.links[0].name]
    for index, axis in enumerate(ROOT_AXES):
        kind = "prismatic" if index < 3 else "revolute"
        add(chain[index], chain[index + 1], kind, axis, np.zeros(3), np.eye(3))
    for link, joint in zip(robot.links[1:], robot.joints, strict=True):
        add(link.parent or "", link.name, "revolute", joint.axis, link.pos, link.rotation)
    return bytes(tostring(root))
