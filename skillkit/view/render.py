"""Videos and contact sheets, drawn without a display."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from skillkit.errors import SkillkitError
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.sim.opengl import require_opengl
from skillkit.storage import write_bytes
from skillkit.view.camera import Camera
from skillkit.view.film import Film

VIDEO_SUFFIXES = (".mp4", ".gif", ".png")
_VIDEO_FPS = 25
_VIEWS = ((75, -12), (160, -35))  # from the right, then from the front to show sideways motion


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
    with closing(Camera(films[0].robot, films[0].scene, size=size)) as camera:
        for film, chosen, view in zip(films, frames, cycle(_VIEWS)):
            camera.view = view
            for frame in chosen:
                nearby = film.poses[max(0, frame - 25) : frame + 25].mean(0)
                yield camera.picture(film.poses[frame], film.body_poses[frame], nearby)
