"""Reading a robot from a TOML file that describes its left side and its middle."""

import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.robots.model import Collider, Hand, HumanMap, Joint, Link, Robot, Site, turn_about

_MIRROR = np.array([1.0, -1.0, 1.0])


@cache
def g1() -> Robot:
    return read_robot(Path(__file__).with_name("g1.toml"))


def read_robot(path: Path) -> Robot:
    """Load a robot described like the built-in `g1.toml`.

    `hands`, `human` and `keypoints` are optional.
    """
    spec = tomllib.loads(path.read_text(encoding="utf-8"))
    links = _depth_first(
        [_link(entry, side) for entry in spec["links"] for side in _sides(entry["name"])]
    )
    root = next(iter(spec["sites"]))
    human = spec.get(
        "human", {"skeleton": "", "scale": 1, "chest": root, "bones": [], "joints": {}}
    )
    return Robot(
        name=spec["name"],
        links=tuple(links),
        trip_speed=spec.get("trip_speed", np.inf),
        feet=tuple(side.name(foot) for foot in spec["feet"] for side in _sides(foot)),
        sites=_sites(spec["sites"]),
        keypoints=_sites(spec.get("keypoints", {})),
        limbs={name: side.name(link) for name, link, side in _both(spec["limbs"])},
        hands={
            name: _hand(entry, side, links) for name, entry, side in _both(spec.get("hands", {}))
        },
        colliders=tuple(
            _collider(entry, side)
            for entry in spec["collision"]["colliders"]
            for side in _sides(entry["link"])
        ),
        collision_pairs=_pairs(spec["collision"]["pairs"]),
        human=HumanMap(
            human["skeleton"],
            human["scale"],
            human["chest"],
            _pairs(human["bones"]),
            {
                name: (
                    side.name(entry["joint"]),
                    side.point(at) if (at := entry.get("offset")) else None,
                )
                for name, entry, side in _both(human["joints"])
            },
        ),
    )


class _Side:
    def __init__(self, mirrored: bool) -> None:
        self.mirrored = mirrored
        self.signs = _MIRROR if mirrored else np.ones(3)

    def name(self, name: str) -> str:
        return name.replace("left_", "right_") if self.mirrored else name

    def point(self, point: Iterable[float] | None) -> np.ndarray:
        return np.array(point or [0, 0, 0], float) * self.signs

    def matrix(self, matrix: np.ndarray) -> np.ndarray:
        return matrix * np.outer(self.signs, self.signs)

    def angle_sign(self, axis: np.ndarray) -> float:
        """Mirrored joints keep their axes, so roll and yaw change sign."""
        return -1.0 if self.mirrored and not axis[1] else 1.0


def _sides(name: str) -> list[_Side]:
    return [_Side(False), _Side(True)] if name.startswith("left_") else [_Side(False)]


def _both(entries: dict[str, Any]) -> Iterator[tuple[str, Any, _Side]]:
    for name, entry in entries.items():
        for side in _sides(name):
            yield side.name(name), entry, side


def _sites(entries: dict[str, Any]) -> dict[str, Site]:
    return {
        name: Site(side.name(entry["link"]), side.point(entry.get("pos")))
        for name, entry, side in _both(entries)
    }


def _pairs(pairs: list[list[str]]) -> tuple[tuple[str, str], ...]:
    both = [(side.name(a), side.name(b)) for a, b in pairs for side in _sides(a)]
    return tuple((a, b) for a, b in both if a != b)


def _link(entry: dict[str, Any], side: _Side) -> Link:
    roll, pitch, yaw = map(turn_about, np.eye(3), entry.get("rpy", [0, 0, 0]), strict=True)
    xx, yy, zz, xy, xz, yz = entry["inertia"]
    joint = None
    if "joint" in entry:
        values = entry["joint"] | entry["drive"]
        sign = side.angle_sign(values["axis"])
        values |= {
            "name": side.name(values["name"]),
            "axis": np.array(values["axis"], float),
            "limits": tuple(sorted(sign * limit for limit in values["limits"])),
            "rest": sign * values.get("rest", 0),
        }
        joint = Joint(**values)
    meshes = entry.get("meshes", {entry["name"]: None})
    return Link(
        name=side.name(entry["name"]),
        parent=side.name(entry["parent"]) if joint else None,
        pos=side.point(entry.get("pos")),
        rotation=side.matrix(yaw @ pitch @ roll),
        mass=entry["mass"],
        com=side.point(entry["com"]),
        inertia=side.matrix(np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])),
        joint=joint,
        meshes={side.name(name): side.point(pos) for name, pos in meshes.items()},
    )


def _depth_first(links: list[Link], parent: str | None = None) -> list[Link]:
    children = [link for link in links if link.parent == parent]
    return [link for child in children for link in (child, *_depth_first(links, child.name))]


def _collider(entry: dict[str, Any], side: _Side) -> Collider:
    return Collider(
        side.name(entry["link"]),
        side.name(entry["group"]),
        side.point(entry["start"]),
        side.point(entry.get("end", entry["start"])),
        entry.get("radius", 0.0),
        np.array(entry["half"]) if "half" in entry else None,
    )


def _hand(entry: dict[str, Any], side: _Side, links: list[Link]) -> Hand:
    fist = _collider(entry["fist"], side)
    joints = [link.joint for link in _depth_first(links, fist.link) if link.joint]
    signs = np.array([side.angle_sign(joint.axis) for joint in joints])
    return Hand(
        tuple(joint.name for joint in joints),
        {name: signs * angles for name, angles in entry["poses"].items()},
        side.point(entry["approach"]),
        fist,
    )
