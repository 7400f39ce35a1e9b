"""A least-squares problem over a whole motion, solved by Gauss-Newton.

Frames are coupled only by smoothness, so the normal equations are banded and the cost of a step
grows linearly with the motion's length.
"""

from functools import cache

import jax
import numpy as np
from scipy.linalg import solveh_banded
from scipy.spatial.transform import Rotation

from skillkit.motion.ik.linearise import Constants, Frames, linearisation
from skillkit.robots.model import Robot
from skillkit.robots.spheres import Spheres, spheres_of
from skillkit.scene.distances import Obstacles

_CHUNK = 32
_LIMIT_MARGIN, _LIMIT_WEIGHT = 0.04, 25.0


class Problem:
    """Targets and weights (one over the error that is tolerated) for named features.

    The features are each site's position and its `:y` and `:z` axes, each bone as `start>end`,
    and `com`, the centre of mass.
    """

    def __init__(self, robot: Robot, frames: int) -> None:
        self.robot, self.frames = robot, frames
        self._names = list(_features(robot))
        self.targets = np.zeros((frames, len(self._names), 3), np.float32)
        self.weights = np.zeros_like(self.targets)
        self.rest = np.tile(np.append(np.zeros(6), robot.per_joint("rest")), (frames, 1))
        self.rest_weights = np.tile(np.append(np.zeros(6), [0.5] * len(robot.joints)), (frames, 1))
        self.smoothness = np.append([25.0] * 3 + [12.0] * 3, [3.0] * len(robot.joints))
        self._spheres = spheres_of(robot)
        self._scene: tuple[Obstacles, np.ndarray] | None = None

    def aim(self, feature: str, targets: np.ndarray, weights: np.ndarray | float) -> None:
        index = self._names.index(feature)
        self.targets[:, index], self.weights[:, index] = targets, weights

    def prefer(self, feature: str, targets: np.ndarray, weights: np.ndarray) -> None:
        """Like `aim`, but only where `weights` (frames, 1) exceed the present ones."""
        index = self._names.index(feature)
        stronger = weights > self.weights[:, index]
        np.copyto(self.targets[:, index], targets, "same_kind", stronger)
        np.copyto(self.weights[:, index], weights, "same_kind", stronger)

    def relax(self, feature: str, factor: np.ndarray | float) -> None:
        self.weights[:, self._names.index(feature)] *= factor

    def avoid(self, spheres: Spheres, obstacles: Obstacles, clearance: np.ndarray) -> None:
        self._spheres, self._scene = spheres, (obstacles, clearance)

    def solve(self, start: np.ndarray, iterations: int, damping: float = 0.3) -> np.ndarray:
        """Configurations (frames, 6 + joints), within the joint limits."""
        limits = np.vstack([[[-np.inf, np.inf]] * 6, self.robot.per_joint("limits")]).T
        constants, chunks = self._kernel_inputs()
        linearise, x, size = linearisation(self.robot), start.copy(), start.shape[1]
        smoothing = self._smoothing_bands()
        columns, rows = np.triu_indices(size)
        in_band, in_block = columns * (2 * size + 1) + rows - columns, columns * size + rows
        for _ in range(iterations):
            parts = [
                linearise(piece, constants, chunk)
                for piece, chunk in zip(_chunked(x), chunks, strict=True)
            ]
            curvature, slope = (np.concatenate(p)[: self.frames] for p in zip(*parts, strict=True))
            beyond = x - np.clip(x, limits[0] + _LIMIT_MARGIN, limits[1] - _LIMIT_MARGIN)
            bend = np.pad(np.diff(x, 2, axis=0), [(2, 2), (0, 0)]) * self.smoothness**2
            slope = slope + self.rest_weights**2 * (x - self.rest) + _LIMIT_WEIGHT**2 * beyond
            slope += np.diff(bend, 2, axis=0)
            bands = smoothing.copy()
            bands.reshape(len(x), -1)[:, in_band] = curvature.reshape(len(x), -1).take(in_block, 1)
            bands[..., 0] += smoothing[..., 0]
            bands[..., 0] += self.rest_weights**2 + _LIMIT_WEIGHT**2 * (beyond != 0) + damping
            step = solveh_banded(
                bands.reshape(x.size, -1).T,
                slope.ravel(),
                lower=True,
                overwrite_ab=True,
                check_finite=False,
            ).reshape(x.shape)
            x -= step / np.maximum(1, np.abs(step).max(1, keepdims=True) / 0.6)
            x = np.clip(x, *limits)
        return x

    def _smoothing_bands(self) -> np.ndarray:
        size, inner = len(self.smoothness), np.ones(self.frames - 2)
        bands = np.zeros((self.frames, size, 2 * size + 1))
        for gap, stencil in enumerate(([1, 4, 1], [-2, -2, 0], [1, 0, 0])):
            bands[..., gap * size] = np.outer(np.convolve(inner, stencil), self.smoothness**2)
        return bands

    def _kernel_inputs(self) -> tuple[Constants, list[Frames]]:
        spheres = self._spheres
        count = len(self._scene[0].owners) if self._scene else 0
        padded = max(1, -(-count // 8) * 8)  # few distinct shapes, so few compilations
        pos, rotation = np.zeros((self.frames, padded, 3)), np.zeros((self.frames, padded, 3, 3))
        core, rounding = np.zeros((padded, 3)), np.zeros(padded)
        clearance = np.full((self.frames, len(spheres.radii), padded), -9.0)
        if self._scene:
            obstacles, clearance[..., :count] = self._scene
            pos[:, :count], rotation[:, :count] = obstacles.pos, obstacles.rotation
            core[:count], rounding[:count] = obstacles.core, obstacles.rounding
        features = np.array(list(_features(self.robot).values()), np.float32)
        constants = Constants(
            features,
            spheres.links,
            spheres.offsets,
            spheres.radii,
            spheres.can_collide,
            core,
            rounding,
        )
        arrays: list[np.ndarray] = [self.targets, self.weights, pos, rotation, clearance]
        per_frame = map(_chunked, arrays)
        chunks = [Frames(*chunk) for chunk in zip(*per_frame, strict=True)]
        return jax.device_put(constants), jax.device_put(chunks)


def _chunked(array: np.ndarray) -> np.ndarray:
    padding = np.repeat(array[-1:], -len(array) % _CHUNK, axis=0)
    return np.concatenate([array, padding], dtype=np.float32).reshape(-1, _CHUNK, *array.shape[1:])


def oriented_sites(robot: Robot) -> list[str]:
    """One site for each link whose orientation can be asked for."""
    return list(dict.fromkeys([robot.root, robot.human.chest, *robot.ends]))


@cache
def _features(robot: Robot) -> dict[str, np.ndarray]:
    def fixed_in(site: str, vector: list[float]) -> np.ndarray:
        feature = np.zeros((len(robot.links), 4))
        feature[robot.link_names.index(robot.sites[site].link)] = vector
        return feature

    features = {name: fixed_in(name, [*site.pos, 1]) for name, site in robot.sites.items()}
    for name in oriented_sites(robot):
        features[f"{name}:y"] = fixed_in(name, [0, 1, 0, 0])
        features[f"{name}:z"] = fixed_in(name, [0, 0, 1, 0])
    features |= {f"{a}>{b}": features[b] - features[a] for a, b in robot.human.bones}
    moments = np.array([link.mass * np.append(link.com, 1) for link in robot.links])
    return features | {"com": moments / moments[:, 3].sum()}


def to_poses(configurations: np.ndarray) -> np.ndarray:
    quat = Rotation.from_euler("ZXY", configurations[:, 3:6]).as_quat(scalar_first=True)
    return np.hstack([configurations[:, :3], quat, configurations[:, 6:]])


def to_configurations(poses: np.ndarray) -> np.ndarray:
    angles = Rotation.from_quat(poses[:, 3:7], scalar_first=True).as_euler("ZXY")
    return np.hstack([poses[:, :3], np.unwrap(angles, axis=0), poses[:, 7:]])
