"""Finding a named object in one RGB-D frame, as a goal for a deployed policy."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

from skillkit.errors import SkillkitError
from skillkit.robots.description import g1
from skillkit.robots.kinematics import standing_pose

Picture = np.ndarray | str | Path

_NEAREST, _FARTHEST = 0.1, 10.0  # m; readings outside are no depth
_MOST_PIXELS = 4096 * 4096
_FEWEST_POINTS = 12
_ON_PLANE = 0.01  # m
_DEPTH_JUMP = 0.03  # of the depth, between neighbouring pixels of two objects


def locate(
    text: str,
    rgb: Picture,
    depth: Picture,
    intrinsics: Sequence[float] | np.ndarray,
    pose: Sequence[float] | np.ndarray,
    *,
    model: str = "google/owlv2-base-patch16-ensemble",
    threshold: float = 0.1,
    box: Sequence[float] | None = None,
    depth_scale: float | None = None,
    offset: Sequence[float] = (0, 0, 0),
    pelvis: Sequence[float] | np.ndarray | None = None,
) -> dict[str, Any]:
    """Where the middle of the object that `text` names is, plus `offset`.

    `intrinsics` is fx, fy, cx, cy or a 3 x 3 matrix. `pose` places the camera (x right, y down,
    z ahead) in the pelvis frame, and `pelvis` places the pelvis over the floor, by default as it
    stands at rest. Each is x, y, z, qw, qx, qy, qz or a 4 x 4 matrix. Depth is aligned with `rgb`,
    in millimetres if it is integers and otherwise in metres. A `box` replaces the detector.

    Returns the point as `goal`, in the frame that `deploy` takes, and as `pelvis`, in that frame.
    """
    colours, metres = _colours(rgb), _metres(depth, depth_scale)
    if metres.shape != colours.shape[:2]:
        raise SkillkitError(
            f"The depth has shape {metres.shape} and the picture {colours.shape[:2]}. "
            "Save the depth aligned to the colour picture, with one channel."
        )
    pelvis_frame = _frame(standing_pose(g1())[:7] if pelvis is None else pelvis, "pelvis")
    points = _points(metres, intrinsics, pelvis_frame @ _frame(pose, "pose"))
    shift, score = _numbers(offset, "offset", "x,y,z", (3,)), None
    if box is None:
        box, score = _detect(text, colours, model, threshold)
    corners = np.rint(_numbers(box, "box", "left,top,right,bottom", (4,))).astype(int)
    left, top, right, bottom = corners.clip(0, 2 * metres.shape[::-1]).tolist()
    low, high = np.percentile(_outline(points, metres, left, top, right, bottom), (1, 99), axis=0)
    goal = (low + high) / 2 + shift
    cut = min(left, top, metres.shape[1] - right, metres.shape[0] - bottom) == 0
    return {
        "goal": goal.tolist(),
        "pelvis": np.linalg.solve(pelvis_frame, [*goal, 1])[:3].tolist(),
        "size": (high - low).tolist(),
        "box": [left, top, right, bottom],
        "score": score,
        "notes": ["The object meets the picture's edge, so its middle may be off."] * cut,
    }


def _detect(
    text: str, colours: np.ndarray, model: str, threshold: float
) -> tuple[list[float], float]:
    if not 0 < len(text.strip()) <= 200:
        raise SkillkitError("Name the object in a few words, such as 'bottle'.")
    if not find_spec("transformers"):
        raise SkillkitError("Detection needs transformers: pip install 'robot-skillkit[locate]'")
    from transformers import pipeline

    try:
        detector = pipeline("zero-shot-object-detection", model, trust_remote_code=False)
        found = detector(Image.fromarray(colours), [text.strip()], threshold=threshold, top_k=1)
    except Exception as error:  # the hub, the file readers and each model raise their own
        raise SkillkitError(
            f"Cannot run the detector {model!r} on {text!r}: {' '.join(str(error).split())[:300]} "
            "Give --model a zero-shot object detector's name or folder, and keep the text short."
        ) from error
    if not found:
        raise SkillkitError(
            f"Nothing in the picture scores {threshold} as {text!r}. "
            "Describe it in other words, lower --threshold, or give --box."
        )
    return [found[0]["box"][key] for key in ("xmin", "ymin", "xmax", "ymax")], found[0]["score"]


def _outline(
    points: np.ndarray, depth: np.ndarray, left: int, top: int, right: int, bottom: int
) -> np.ndarray:
    """The rim of the largest surface in the box that is not part of a table, floor or wall.

    The side that a camera sees lies in front of an object's middle, but its rim surrounds it.
    """
    inside = np.s_[top:bottom, left:right]
    seen = np.isfinite(depth[inside])
    if seen.sum() < max(_FEWEST_POINTS, 0.2 * seen.size):
        raise SkillkitError(
            f"The box {left},{top},{right},{bottom} holds too little depth between {_NEAREST} and "
            f"{_FARTHEST:g} m. Check --depth-scale, and that the object is not clear or too near."
        )
    margin = 4 + max(seen.shape) // 4
    around = np.zeros(depth.shape, bool)
    around[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin] = True
    around[inside] = False
    apart = seen.copy()
    for normal, level in _planes(points[around & np.isfinite(depth)]):
        apart &= abs(points[inside] @ normal - level) > _ON_PLANE
    for axis in (0, 1):
        jump = np.diff(depth[inside], axis=axis, prepend=np.nan)
        apart &= ~(abs(jump) > _DEPTH_JUMP * depth[inside])
    labels = ndimage.label(apart)[0]
    sizes = np.bincount(labels[apart], minlength=1)
    is_flat = sizes.max() < max(_FEWEST_POINTS, 0.1 * seen.sum())  # such as a button in a wall
    surface = seen if is_flat else labels == sizes.argmax()
    return points[inside][surface & ~ndimage.binary_erosion(ndimage.binary_fill_holes(surface))]


def _planes(points: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Normal and level of each plane that holds a tenth of the points, by RANSAC."""
    rng, planes = np.random.default_rng(0), []
    points = rng.permutation(points)[:2000]
    enough = max(_FEWEST_POINTS, len(points) / 10)
    while len(points) >= enough:
        first, second, third = rng.choice(points, (3, 200))
        normals = np.cross(second - first, third - first)
        lengths = np.linalg.norm(normals, axis=1)
        near = abs(points @ normals.T - (first * normals).sum(1)) < _ON_PLANE * lengths
        best = near[:, near.sum(0).argmax()]
        if best.sum() < enough:
            break
        middle = points[best].mean(0)
        normal = np.linalg.svd(points[best] - middle, full_matrices=False).Vh[2]
        planes.append((normal, middle @ normal))
        points = points[~best]
    return planes


def _points(depth: np.ndarray, intrinsics: Any, camera: np.ndarray) -> np.ndarray:
    numbers = _numbers(intrinsics, "intrinsics", "fx,fy,cx,cy", (4,), (3, 3))
    fx, fy, cx, cy = numbers if numbers.ndim == 1 else numbers[(0, 1, 0, 1), (0, 1, 2, 2)]
    height, width = depth.shape
    if not (min(fx, fy) > 1 and width / 4 < cx < width * 3 / 4 and 1 / 4 < cy / height < 3 / 4):
        raise SkillkitError(
            f"The intrinsics do not fit a {width} x {height} picture. "
            "Give fx,fy,cx,cy in pixels, for this resolution."
        )
    row, column = np.indices(depth.shape)
    rays = np.stack([(column - cx) / fx, (row - cy) / fy, np.ones(depth.shape)], -1)
    return (rays * depth[..., None]) @ camera[:3, :3].T + camera[:3, 3]


def _frame(pose: Any, name: str) -> np.ndarray:
    frame = numbers = _numbers(pose, name, "x,y,z,qw,qx,qy,qz", (7,), (4, 4))
    if numbers.ndim == 1:
        frame = np.zeros((4, 4))
        frame[:, 3] = *numbers[:3], 1
        if abs(np.linalg.norm(numbers[3:]) - 1) < 0.02:
            frame[:3, :3] = Rotation.from_quat(numbers[3:], scalar_first=True).as_matrix()
    rotation = frame[:3, :3]
    rigid = np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) and np.linalg.det(rotation) > 0
    if not rigid or frame[3].tolist() != [0, 0, 0, 1] or abs(frame[:3, 3]).max() > _FARTHEST:
        raise SkillkitError(f"{name} must be a position in metres and a unit quaternion, w first.")
    return frame


def _numbers(values: Any, name: str, form: str, *shapes: tuple[int, ...]) -> np.ndarray:
    try:
        numbers = np.array(values, float)
    except TypeError, ValueError:
        numbers = np.zeros(0)
    if numbers.shape not in shapes or not (abs(numbers) < 1e6).all():
        raise SkillkitError(f"{name} must be the numbers {form}, not {values!r}.")
    return numbers


def _colours(rgb: Picture) -> np.ndarray:
    pixels = _pixels(rgb, "RGB")
    if pixels.dtype != np.uint8 or pixels.shape[2:] != (3,):
        raise SkillkitError("The colour picture must be 8-bit RGB, shaped (height, width, 3).")
    return pixels


def _metres(depth: Picture, scale: float | None) -> np.ndarray:
    pixels = _pixels(depth, None)
    if pixels.dtype.kind not in "fiu" or pixels.itemsize == 1:
        raise SkillkitError("The depth must be raw readings: a 16-bit PNG, or an .npy of numbers.")
    if scale is None:
        scale = 1.0 if pixels.dtype.kind == "f" else 0.001
    metres = scale * pixels.astype(float)
    return np.where((metres >= _NEAREST) & (metres <= _FARTHEST), metres, np.nan)


def _pixels(picture: Picture, mode: str | None) -> np.ndarray:
    if not isinstance(picture, str | Path):
        return np.asarray(picture)
    try:
        if Path(picture).suffix.lower() == ".npy":
            mapped = np.lib.format.open_memmap(picture, "r")
            if np.prod(mapped.shape[:2]) <= _MOST_PIXELS:
                return np.array(mapped)
        else:
            with Image.open(picture, formats=("PNG", "JPEG", "TIFF")) as image:
                if image.width * image.height <= _MOST_PIXELS:
                    return np.array(image.convert(mode) if mode else image)
    except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise SkillkitError(
            f"Cannot read {picture} ({error}). Give a PNG, JPEG, TIFF or .npy file."
        ) from error
    raise SkillkitError(f"{picture} has more pixels than 4096 x 4096. Scale it down.")
