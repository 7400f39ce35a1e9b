"""Videos and contact sheets, drawn without a display."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np
from PIL import Image, ImageDraw

from skillkit.errors import SkillkitError
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.sim.opengl import prefer_offscreen, require_opengl
from skillkit.sim.world import World, add_element, anchor_of, link_of
from skillkit.storage import write_bytes
from skillkit.view.film import Film
from skillkit.view.meshes import link_meshes

VIDEO_SUFFIXES = (".mp4", ".gif", ".png")
_VIDEO_FPS = 25
_VIEWS = ((75, -12), (160, -35))  # from the right, then from the front to show sideways motion
_LIGHT, _DARK = (0.78, 0.8, 0.83, 1), (0.25, 0.26, 0.29, 1)


def require_video_path(path: Path) -> None:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise SkillkitError(f"{path} must end in .mp4, .gif, or .png for a strip of frames.")
    require_opengl()


def write_video(film: Film, path: Path) -> None:
    require_video_path(path)
    if path.suffix.lower() == ".png":
        return write_contact_sheet([film], path, size=(260, 340))
    import imageio_ffmpeg

    size = (640, 480)
    images = _draw([film], [range(0, len(film.poses), REFERENCE_FPS // _VIDEO_FPS)], size)
    gif = {"codec": "gif", "pix_fmt_out": "rgb8"} if path.suffix.lower() == ".gif" else {}
    with tempfile.TemporaryDirectory() as folder:  # so that ffmpeg never reads the user's name
        draft = Path(folder) / f"video{path.suffix.lower()}"
        writer = imageio_ffmpeg.write_frames(str(draft), size, fps=_VIDEO_FPS, **gif)
        with closing(writer):
            writer.send(None)
            for image in images:
                writer.send(np.ascontiguousarray(image))
        write_bytes(path, draft.read_bytes())


def write_contact_sheet(
    films: Sequence[Film], path: Path, *, columns: int = 7, size: tuple[int, int] = (200, 220)
) -> None:
    """A row of frames for each film, under its caption. The films share one topology."""
    frames = [np.linspace(0, len(film.poses) - 1, columns).astype(int).tolist() for film in films]
    pixels = np.array(list(_draw(films, frames, size))).reshape(len(films), columns, *size[::-1], 3)
    sheet = Image.fromarray(np.vstack([np.hstack(list(row)) for row in pixels]))
    pen = ImageDraw.Draw(sheet)
    for row, film in enumerate(films):
        pen.text((4, row * size[1] + 3), film.caption, "black", font_size=13)
        for column, frame in enumerate(frames[row]):
            corner = column * size[0] + 4, (row + 1) * size[1] - 15
            pen.text(corner, f"{frame / REFERENCE_FPS:.1f} s", "black", font_size=11)
    with tempfile.SpooledTemporaryFile() as buffer:
        sheet.save(buffer, "PNG")
        buffer.seek(0)
        write_bytes(path, buffer.read())


def _draw(
    films: Sequence[Film], frames: Sequence[Sequence[int]], size: tuple[int, int]
) -> Iterator[np.ndarray]:
    require_opengl()
    prefer_offscreen()
    import mujoco

    world = World(films[0].robot, films[0].scene)
    model = mujoco.MjModel.from_xml_string(tostring(_dressed(world), encoding="unicode"))
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.distance = 2.3
    with mujoco.Renderer(model, size[1], size[0]) as renderer:
        for film, chosen, view in zip(films, frames, cycle(_VIEWS)):
            camera.azimuth, camera.elevation = view
            for frame in chosen:
                data.qpos[: film.poses.shape[1]] = film.poses[frame]
                for body, pose in zip(film.scene.bodies, film.body_poses[frame], strict=True):
                    if body.free:
                        data.qpos[world.addresses[body.name][0] :][:7] = pose
                    else:
                        anchor = model.body(anchor_of(body))
                        anchor.pos, anchor.quat = pose[:3], pose[3:]
                mujoco.mj_kinematics(model, data)
                mujoco.mj_camlight(model, data)
                nearby = film.poses[max(0, frame - 25) : frame + 25, :2].mean(0)
                camera.lookat[:] = nearby[0] + 0.2, nearby[1], 0.68
                renderer.update_scene(data, camera)
                yield renderer.render()


def _dressed(world: World) -> Element:
    """The world's model with a light, a floor pattern, and the robot's meshes if there are any."""
    root, meshes = world.model(), link_meshes(world.robot)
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
