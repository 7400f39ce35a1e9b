"""BVH motion capture of any human skeleton."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from skillkit.formats.bvh_skeleton import find_landmarks
from skillkit.formats.bvh_text import Node, parse_bvh
from skillkit.formats.interface import HumanMotion, MotionFormat, Request


def _read(path: Path, request: Request) -> HumanMotion:
    nodes, values, frame_time = parse_bvh(path)
    stated = 1 / frame_time if frame_time > 1e-6 else 0.0
    if abs(stated - round(stated)) < 5e-4 * stated:  # the frame time is written to a few digits
        stated = round(stated)
    fps, rate_note = request.frame_rate(stated)
    lengths = np.array([np.median(np.linalg.norm(_offsets(n, values), axis=1)) for n in nodes])
    landmarks = find_landmarks(nodes, lengths)
    names = ", ".join(repr(nodes[index].name or "End Site") for index in landmarks[:7])
    notes = [f"The left hip, knee, ankle, toe, shoulder, elbow and wrist are {names}.", rate_note]
    degrees = not _in_radians(nodes, values)
    if not degrees:
        notes.append("Angles are in radians: as degrees, no joint would bend.")
    return HumanMotion(fps, _positions(nodes, values, landmarks, degrees), tuple(notes))


def _in_radians(nodes: list[Node], values: np.ndarray) -> bool:
    angles = values[:, [i for n in nodes for name, i in n.channels.items() if "rotation" in name]]
    return bool((np.ptp(angles, axis=0) > 0).sum() > 12 and 0.3 < np.abs(angles).max() < 6.3)


def _offsets(node: Node, values: np.ndarray) -> np.ndarray:
    """Position channels replace the OFFSET in most files, and add to it where they are near 0."""
    replaced, moved = np.tile(node.offset, (len(values), 1)), np.zeros((len(values), 3))
    for name, column in node.channels.items():
        if "position" in name:
            axis = "xyz".index(name[0])
            replaced[:, axis] = moved[:, axis] = values[:, column]
    adds = np.abs(moved[0]).sum() < np.abs(moved[0] - node.offset).sum()
    return node.offset + moved if adds else replaced


def _positions(
    nodes: list[Node], values: np.ndarray, wanted: list[int], degrees: bool
) -> np.ndarray:
    needed: set[int | None] = set(wanted)
    for index in reversed(range(len(nodes))):
        if index in needed:
            needed.add(nodes[index].parent)
    frames: dict[int | None, tuple[np.ndarray, Rotation]] = {
        None: (np.zeros(3), Rotation.identity())
    }
    for index, node in enumerate(nodes):
        if index in needed:
            position, rotation = frames[node.parent]
            position = position + rotation.apply(_offsets(node, values))
            if turns := {k[0].upper(): i for k, i in node.channels.items() if "rotation" in k}:
                angles = values[:, list(turns.values())]
                rotation = rotation * Rotation.from_euler("".join(turns), angles, degrees)
            frames[index] = position, rotation
    return np.stack([frames[index][0] for index in wanted], 1)


FORMAT = MotionFormat(_read, (".bvh",))
