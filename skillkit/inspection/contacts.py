"""What of a robot touches the floor, judged from its poses alone."""

from functools import cache, cached_property

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter1d, grey_opening

from skillkit.inspection.poses import at_frames, frames_in, rate
from skillkit.motion.footsteps import FootPath, find_stance, keep_one_down
from skillkit.motion.plan import PLAN_FPS
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.kinematics import site_frames, standing_pose
from skillkit.robots.model import Robot
from skillkit.robots.spheres import spheres_of

TOUCHING = 0.03
PLAN_STRIDE = REFERENCE_FPS / PLAN_FPS
_LONGEST_LEAP_SECONDS, _RESTING_SPEED, _RUNNING_SPEED = 1.2, 0.5, 1.5


class Contacts:
    """Arrays have a row for each frame, and a column for each sphere of the colliders or foot."""

    def __init__(self, robot: Robot, poses: np.ndarray) -> None:
        self.robot, self.poses, self.spheres = robot, poses, spheres_of(robot)
        self.centres = self.spheres.centres(robot, poses)
        self.of_foot = np.array([self.spheres.parts == foot for foot in robot.feet])
        bottoms = self.centres[..., 2] - self.spheres.radii
        self.lowest = bottoms.min(1)
        self.floor = _apparent_floor(self.lowest)
        self.heights = bottoms - self.floor[:, None]

    @cached_property
    def speeds(self) -> np.ndarray:
        return np.linalg.norm(rate(self.centres)[..., :2], axis=-1)

    @cached_property
    def stance(self) -> np.ndarray:
        slower = np.arange(0, len(self.poses) - 1 + PLAN_STRIDE, PLAN_STRIDE)
        grounded = self.poses.copy()
        grounded[:, 2] -= self.floor
        sites = site_frames(self.robot, at_frames(grounded, slower))[0]
        paths = [sites[:, self.robot.site_index(foot)] for foot in self.robot.feet]
        level = np.zeros(len(slower))
        feet = [FootPath(path, level, level, find_stance(path)) for path in paths]
        keep_one_down(feet)
        nearest = np.rint(np.arange(len(self.poses)) / PLAN_STRIDE).astype(int)
        stance = np.column_stack([foot.stance for foot in feet])[nearest]
        # A running foot is never seen at rest, but lags far behind the body while it is down.
        pace = np.linalg.norm(rate(self.poses[:, :2]), axis=-1, keepdims=True)
        down = self.heights < TOUCHING
        stance |= (down & (self.speeds < 0.4 * pace) & (pace > _RUNNING_SPEED)) @ self.of_foot.T
        return np.asarray(stance & (down @ self.of_foot.T))

    @cached_property
    def resting(self) -> np.ndarray:
        """Spheres other than the feet's that are down, as in kneeling or a roll.

        Retargeting leaves knees well above the floor, so the margin is wide.
        """
        margin = np.minimum(0.3 * standing_heights(self.robot), 0.1)
        margin[np.isin(self.spheres.parts, list(self.robot.hands))] = 2 * TOUCHING
        return np.asarray((self.heights < margin) & ~self.of_foot.any(0))

    @cached_property
    def on_floor(self) -> np.ndarray:
        """Frames in which more than the feet are down."""
        return np.asarray(self.resting.any(1))

    @cached_property
    def bearing(self) -> np.ndarray:
        """Spheres that can push on the floor. A foot that swings low does only if all else does."""
        near = (self.heights < TOUCHING) & self.of_foot.any(0)
        planted = binary_dilation(self.stance, np.ones((5, 1), bool)) @ self.of_foot
        firm = self.resting | near & (planted | (self.speeds < _RESTING_SPEED))
        return np.where(firm.any(1, keepdims=True), firm, near)

    @cached_property
    def airborne(self) -> np.ndarray:
        return np.asarray(~self.bearing.any(1))

    @cached_property
    def self_overlap(self) -> np.ndarray:
        """How deep the robot is in itself, in each frame."""
        deepest, radii = np.zeros(len(self.poses)), self.spheres.radii
        for index, others in enumerate(np.triu(self.spheres.can_collide)):
            apart = np.linalg.norm(self.centres[:, others] - self.centres[:, [index]], axis=-1)
            deepest = np.maximum(deepest, (radii[index] + radii[others] - apart).max(1, initial=0))
        return deepest


@cache
def standing_heights(robot: Robot) -> np.ndarray:
    """How far above the floor each sphere is when the robot stands."""
    spheres = spheres_of(robot)
    return np.asarray(spheres.centres(robot, standing_pose(robot)[None])[0, :, 2] - spheres.radii)


def _apparent_floor(lowest: np.ndarray) -> np.ndarray:
    """The height that the motion treats as the floor. It may drift, but does not follow a leap."""
    down = lowest - grey_opening(lowest, frames_in(_LONGEST_LEAP_SECONDS)) < TOUCHING
    frames = np.arange(len(lowest))
    level = np.interp(frames, frames[down], lowest[down])
    return np.asarray(gaussian_filter1d(level, 0.2 * REFERENCE_FPS, mode="nearest"))
