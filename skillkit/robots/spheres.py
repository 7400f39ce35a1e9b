"""The robot's colliders as spheres, for distances in IK and in the filters."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from skillkit.robots.kinematics import link_frames
from skillkit.robots.model import Collider, Robot


@dataclass(frozen=True)
class Spheres:
    links: np.ndarray
    offsets: np.ndarray  # (spheres, 4), homogeneous
    radii: np.ndarray
    parts: np.ndarray
    can_collide: np.ndarray  # (spheres, spheres)

    def centres(self, robot: Robot, poses: np.ndarray) -> np.ndarray:
        frames = link_frames(robot, poses).numpy()[:, self.links]
        return np.einsum("tsij,sj->tsi", frames, self.offsets)

    def on_body(self, robot: Robot, pose: np.ndarray) -> Spheres:
        """The same spheres on the links of `robot.body`, with the fingers frozen as in `pose`."""
        frames, centres = (
            link_frames(robot, pose[None]).numpy()[0],
            self.centres(robot, pose[None])[0],
        )
        names = [
            robot.sites[part].link if part in robot.hands else robot.link_names[link]
            for part, link in zip(self.parts, self.links, strict=True)
        ]
        carriers = frames[[robot.link_names.index(name) for name in names]]
        offsets = self.offsets.copy()
        offsets[:, :3] = np.einsum("sji,sj->si", carriers[..., :3], centres - carriers[..., 3])
        links = np.array([robot.body.link_names.index(name) for name in names])
        return replace(self, links=links, offsets=offsets)


@cache
def spheres_of(robot: Robot) -> Spheres:
    rows = [(c.link, c.group, *sphere) for c in robot.colliders for sphere in _fill(c)]
    links, groups, centres, radii = zip(*rows, strict=True)
    pairs = {*robot.collision_pairs, *(pair[::-1] for pair in robot.collision_pairs)}
    return Spheres(
        np.array([robot.link_names.index(link) for link in links]),
        np.array([[*centre, 1] for centre in centres]),
        np.array(radii),
        np.array([robot.part_of(link) for link in links]),
        np.array([[(a, b) in pairs for b in groups] for a in groups]),
    )


def _fill(collider: Collider) -> list[tuple[np.ndarray, float]]:
    if collider.half is not None:
        radius = collider.half.min()
        corners = set(product(*[(-reach, reach) for reach in collider.half - radius]))
        return [(collider.start + corner, radius) for corner in sorted(corners)]
    count = 1 + int(
        np.ceil(np.linalg.norm(collider.end - collider.start) / (2.6 * collider.radius))
    )
    return [
        (centre, collider.radius) for centre in np.linspace(collider.start, collider.end, count)
    ]
