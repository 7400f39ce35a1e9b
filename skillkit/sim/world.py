"""The robot and a scene as one MJCF model, which every engine loads."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.model import Collider, Robot
from skillkit.scene.bodies import Body, Scene, Shape

CONTROL_HZ = REFERENCE_FPS
SUBSTEPS = 2
PHYSICS_STEP = 1 / (CONTROL_HZ * SUBSTEPS)
CONTACT_TIME_CONSTANT = 0.02
_FLOOR, _OBJECT = 1, 2
# A contact takes the larger friction of its two sides, so the robot's side never decides.
_ROBOT_FRICTION = 0.05


@dataclass(frozen=True, eq=False)
class World:
    """Coordinates are the robot's, then those of each body that moves, in the scene's order.

    A free body has position and quaternion; its velocity is linear in the world's frame and
    angular in its own. A `lean` world has only the robot's soles to collide with. In a
    `varied` one, the joints' gains may differ between environments.
    """

    robot: Robot
    scene: Scene
    lean: bool = False
    varied: bool = False

    @property
    def things(self) -> list[str]:
        """What can be touched."""
        return ["floor", *self.scene.names]

    @property
    def touchers(self) -> list[str]:
        return [*self.robot.parts, *self.scene.names]

    @cached_property
    def addresses(self) -> dict[str, tuple[int, int]]:
        """Where each moving body's position and velocity start."""
        position, velocity, found = 7 + len(self.robot.joints), 6 + len(self.robot.joints), {}
        for body in self.scene.bodies:
            if body.mass:
                found[body.name] = position, velocity
                position, velocity = position + 1 + 6 * body.free, velocity + 1 + 5 * body.free
        return found

    def model(self) -> Element:
        root = Element("mujoco", model="skillkit")
        add_element(root, "compiler", angle="radian")
        add_element(root, "option", timestep=PHYSICS_STEP, integrator="implicitfast", iterations=8)
        defaults = add_element(root, "default")
        add_element(defaults, "geom", solref=(CONTACT_TIME_CONSTANT, 1), solimp=(0.95, 0.99, 0.001))
        add_element(defaults, "joint", solreflimit=(CONTACT_TIME_CONSTANT, 1))
        assets, world = add_element(root, "asset"), add_element(root, "worldbody")
        floor = add_element(world, "body", name=link_of("floor"))
        add_element(
            floor, "geom", name="floor", type="plane", size=(0, 0, 1), contype=_FLOOR, conaffinity=0
        )
        self._add_robot(world, add_element(root, "actuator"))
        for body in self.scene.bodies:
            _add_body(world, assets, body)
        return root

    def xml(self) -> str:
        return tostring(self.model(), encoding="unicode")

    def _add_robot(self, world: Element, actuators: Element) -> None:
        elements: dict[str | None, Element] = {None: world}
        for link in self.robot.links:
            quat = Rotation.from_matrix(link.rotation).as_quat(scalar_first=True)
            pos = link.pos if link.parent else (0, 0, 1)
            element = add_element(elements[link.parent], "body", name=link.name, pos=pos, quat=quat)
            elements[link.name] = element
            inertia = link.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
            add_element(element, "inertial", pos=link.com, mass=link.mass, fullinertia=inertia)
            if joint := link.joint:
                shared = {"name": joint.name, "axis": joint.axis, "range": joint.limits}
                add_element(
                    element, "joint", **shared, armature=joint.armature, damping=joint.damping
                )
                drive = {
                    "kp": joint.kp,
                    "kv": joint.kd,
                    "forcerange": (-joint.torque, joint.torque),
                }
                add_element(actuators, "position", joint=joint.name, **drive)
            else:
                add_element(element, "freejoint")
        pairs = self.robot.collision_pairs
        bits = {group: 4 << index for index, group in enumerate(sorted({b for _, b in pairs}))}
        for collider in self.robot.colliders:
            if self.lean and collider.group != "sole":
                continue
            meets = {_FLOOR, _OBJECT, *(bits[b] for a, b in pairs if a == collider.group)}
            masks = {"contype": bits.get(collider.group, 0), "conaffinity": sum(meets)}
            geometry = _collider_geometry(collider)
            add_element(
                elements[collider.link], "geom", **geometry, **masks, friction=_ROBOT_FRICTION
            )


def link_of(thing: str) -> str:
    """The model's name for the floor or an object, which cannot clash with a link of the robot."""
    return f"scene:{thing}"


def anchor_of(body: Body) -> str:
    """The fixed link that places a body which is not free."""
    return link_of(body.name) + (":anchor" if body.joint else "")


def add_element(parent: Element, tag: str, **attributes: Any) -> Element:
    def text(value: Any) -> str:
        if isinstance(value, str):
            return value
        return " ".join(f"{x:.9g}" for x in (value if isinstance(value, Iterable) else [value]))

    return SubElement(parent, tag, {name: text(value) for name, value in attributes.items()})


def _collider_geometry(collider: Collider) -> dict[str, Any]:
    if collider.half is not None:
        return {"type": "box", "pos": collider.start, "size": collider.half}
    if np.array_equal(collider.start, collider.end):
        return {"type": "sphere", "pos": collider.start, "size": collider.radius}
    return {"type": "capsule", "fromto": (*collider.start, *collider.end), "size": collider.radius}


def _add_body(world: Element, assets: Element, body: Body) -> None:
    # The pose and mass are placeholders, so that the model does not depend on the goal.
    element = add_element(world, "body", name=anchor_of(body), pos=(3, 0, 1))
    if joint := body.joint:
        element = add_element(element, "body", name=link_of(body.name))
        motion = {"type": joint.kind, "axis": joint.axis, "range": (0, joint.travel)}
        # Stiff friction, or a load below the resistance would make the joint creep.
        drag = {"frictionloss": 1, "solimpfriction": (0.99, 0.999, 0.001), "damping": joint.damping}
        add_element(
            element, "joint", name=link_of(body.name), stiffness=joint.stiffness, **motion, **drag
        )
    elif body.free:
        add_element(element, "freejoint")
    masks = {"contype": _OBJECT * body.solid, "conaffinity": (_FLOOR | _OBJECT) * body.free}
    volumes = np.array([np.prod(shape.half) for shape in body.shapes])
    for shape, mass in zip(body.shapes, volumes / volumes.sum(), strict=True):
        look = {"pos": shape.pos, "quat": shape.quat, "rgba": (*body.color, 0.5 + body.solid / 2)}
        add_element(element, "geom", **_shape_geometry(shape, assets), **masks, **look, mass=mass)


def _shape_geometry(shape: Shape, assets: Element) -> dict[str, Any]:
    radius, _, length = shape.half
    if shape.kind == "mesh":
        name = f"piece{len(assets)}"
        add_element(assets, "mesh", name=name, vertex=np.ravel(shape.vertices))
        return {"type": "mesh", "mesh": name}
    sizes = {"cylinder": (radius, length), "capsule": (radius, length - radius), "sphere": radius}
    return {"type": shape.kind, "size": sizes.get(shape.kind, shape.half)}
