"""Drawing a robot and its scene without a display."""

import weakref
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element, tostring

import numpy as np

from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene
from skillkit.sim.opengl import import_mujoco, require_opengl
from skillkit.sim.world import World, add_element, anchor_of, link_of
from skillkit.view.meshes import link_meshes

_LIGHT, _DARK = (0.78, 0.8, 0.83, 1), (0.25, 0.26, 0.29, 1)


class Camera:
    """Follows the robot. `view` is its azimuth and elevation in degrees; `size` is in pixels.

    A pose is the root's position and quaternion, then the angles of the robot's joints.
    """

    def __init__(
        self,
        robot: Robot,
        scene: Scene | None = None,
        *,
        size: tuple[int, int] = (640, 480),
        view: tuple[float, float] = (75, -12),
        meshes: bool = True,
    ) -> None:
        require_opengl()
        mujoco = import_mujoco()
        self._world, self._mujoco, self.view = World(robot, scene or Scene()), mujoco, view
        dressed = _dressed(self._world, link_meshes(robot) if meshes else {})
        self._model = mujoco.MjModel.from_xml_string(tostring(dressed, encoding="unicode"))
        self._data, self._lens = mujoco.MjData(self._model), mujoco.MjvCamera()
        self._renderer = mujoco.Renderer(self._model, size[1], size[0])
        weakref.finalize(self, self._renderer.close)  # at exit, while OpenGL is still there

    def picture(
        self,
        pose: np.ndarray,
        body_poses: np.ndarray | None = None,
        centre: np.ndarray | None = None,
    ) -> np.ndarray:
        """RGB bytes (height, width, 3), looking just ahead of `centre`, by default the root."""
        model, data, lens, world = self._model, self._data, self._lens, self._world
        data.qpos[: len(pose)] = pose
        for body, placed in zip(
            world.scene.bodies, () if body_poses is None else body_poses, strict=True
        ):
            if body.free:
                data.qpos[world.addresses[body.name][0] :][:7] = placed
            else:
                anchor = model.body(anchor_of(body))
                anchor.pos, anchor.quat = placed[:3], placed[3:]
        self._mujoco.mj_kinematics(model, data)
        self._mujoco.mj_camlight(model, data)
        x, y = (pose if centre is None else centre)[:2]
        lens.lookat[:], lens.distance = (x + 0.2, y, 0.68), 2.3
        lens.azimuth, lens.elevation = self.view
        self._renderer.update_scene(data, lens)
        return np.asarray(self._renderer.render())

    def silhouette(self, pose: np.ndarray, body_poses: np.ndarray | None = None) -> np.ndarray:
        """Which pixels (height, width) show the robot."""
        self._renderer.enable_segmentation_rendering()
        geoms = self.picture(pose, body_poses)[..., 0]
        self._renderer.disable_segmentation_rendering()
        links = [self._model.body(name).id for name in self._world.robot.link_names]
        return (geoms >= 0) & np.isin(self._model.geom_bodyid[geoms], links)

    def close(self) -> None:
        self._renderer.close()


def _dressed(world: World, meshes: Mapping[str, Any]) -> Element:
    """The world's model with a light, a floor pattern, and the robot's meshes if there are any."""
    root = world.model()
    bodies = {body.get("name"): body for body in root.iter("body")}
    assets, visual = add_element(root, "asset"), add_element(root, "visual")
    add_element(visual, "quality", offsamples=0)
    add_element(visual, "headlight", ambient=(0.45,) * 3, diffuse=(0.45,) * 3)
    sky = {"builtin": "flat", "rgb1": (1, 1, 1), "rgb2": (1, 1, 1), "width": 8, "height": 8}
    add_element(assets, "texture", type="skybox", **sky)
    tiles = {
        "builtin": "checker",
        "rgb1": (0.9,) * 3,
        "rgb2": (0.82,) * 3,
        "width": 128,
        "height": 128,
    }
    add_element(assets, "texture", name="tiles", type="2d", **tiles)
    add_element(
        assets, "material", name="tiles", texture="tiles", texrepeat=(2, 2), texuniform="true"
    )
    floor = bodies[link_of("floor")]
    floor[0].set("material", "tiles")
    add_element(
        floor,
        "light",
        dir=(0.3, 0.4, -1),
        type="directional",
        castshadow="false",
        diffuse=(0.35,) * 3,
    )
    for link in world.robot.links:
        color = _DARK if world.robot.part_of(link.name) != "body" else _LIGHT
        for collider in bodies[link.name].findall("geom"):
            collider.attrib |= {"rgba": " ".join(map(str, color)), "group": "3" if meshes else "0"}
        for index, mesh in enumerate(meshes.get(link.name, [])):
            name, shape = (
                f"{link.name}{index}",
                {"vertex": mesh.vertices.ravel(), "face": mesh.faces.ravel()},
            )
            add_element(assets, "mesh", name=name, inertia="shell", **shape)
            look = {"rgba": color, "contype": 0, "conaffinity": 0}
            add_element(bodies[link.name], "geom", type="mesh", mesh=name, **look)
    return root
