"""Guidance laid out frame by frame: where sites must be, and what the objects and hands do."""

from dataclasses import dataclass, field

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.robots.kinematics import standing_pose
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene

PLAN_FPS = 20
CLOSING_SECONDS = 0.4
SETTLING_FRAMES = 10  # the feet stay put at the start, so that the weight can shift first


@dataclass
class Track:
    """One site's targets. The prior is given them all; IK enforces the `exact` ones."""

    points: np.ndarray
    rotations: np.ndarray
    guided: np.ndarray
    exact: np.ndarray
    oriented: np.ndarray

    def forget(self, frames: np.ndarray | slice) -> None:
        self.guided[frames] = self.exact[frames] = self.oriented[frames] = False


@dataclass
class Grip:
    hand: str
    body: str
    start: float
    offset: np.ndarray
    rotation: np.ndarray  # the hand's, in the world, as it closes
    end: float | None = None


@dataclass
class Plan:
    robot: Robot
    scene: Scene
    prompt: str
    frames: int
    tracks: dict[str, Track] = field(default_factory=dict)
    grips: list[Grip] = field(default_factory=list)
    hand_poses: dict[str, tuple[str, str]] = field(default_factory=dict)
    events: dict[str, float] = field(default_factory=dict)
    forces: dict[str, np.ndarray] = field(default_factory=dict)  # (frames, 3) for each site
    frozen: list[str] = field(default_factory=list)
    clearance: float = 0.02
    body_pos: np.ndarray = field(init=False)
    body_rotation: np.ndarray = field(init=False)
    travel: np.ndarray = field(init=False)
    may_touch: np.ndarray = field(init=False)  # (frames, parts, bodies)
    planted: np.ndarray = field(init=False)  # (frames,), every foot stays where it is

    def __post_init__(self) -> None:
        bodies, parts = self.scene.bodies, self.robot.parts
        self.body_pos = np.zeros((self.frames, len(bodies), 3))
        self.body_rotation = np.zeros((self.frames, len(bodies), 3, 3))
        self.travel = np.zeros((self.frames, len(bodies)))
        self.may_touch = np.zeros((self.frames, len(parts), len(bodies)), bool)
        self.planted = np.zeros(self.frames, bool)
        for index, body in enumerate(bodies):
            self.body_pos[:, index], self.body_rotation[:, index] = body.at, body.rotation
            self.may_touch[:, [self.robot.part_index(part) for part in body.touch], index] = True

    @property
    def seconds(self) -> float:
        return (self.frames - 1) / PLAN_FPS

    def span(self, start: float, end: float | None) -> np.ndarray:
        """The frames from `start` to `end`, or to the last one."""
        end = self.seconds if end is None else end
        if not 0 <= start <= end <= self.seconds + 0.5 / PLAN_FPS:
            raise SkillkitError(
                f"The guidance refers to {start:g}-{end:g} s, but times must be in order and "
                f"within the motion's {self.seconds:g} s. Change them, or `seconds`."
            )
        return np.arange(round(start * PLAN_FPS), min(round(end * PLAN_FPS) + 1, self.frames))

    def guide(
        self,
        site: str,
        frames: np.ndarray,
        points: np.ndarray,
        rotations: np.ndarray | None = None,
        *,
        exact: bool = True,
    ) -> None:
        self.robot.site_index(site)
        if site not in self.tracks:
            upright = np.tile(np.eye(3), (self.frames, 1, 1))
            masks = np.zeros((3, self.frames), bool)
            self.tracks[site] = Track(np.zeros((self.frames, 3)), upright, *masks)
        track = self.tracks[site]
        track.points[frames], track.guided[frames], track.exact[frames] = points, True, exact
        if rotations is not None:
            track.rotations[frames], track.oriented[frames] = rotations, True

    def reaching(self, site: str) -> np.ndarray:
        """The frames in which a site has an exact target, other than a foothold on the floor."""
        track = self.tracks[site]
        return track.exact & ~((track.points[:, 2] < 0.01) & (site in self.robot.feet))

    def seated(self, poses: np.ndarray) -> np.ndarray:
        """The frames in which the robot is low, with something there that its trunk may rest on."""
        return self.may_touch[:, -1].any(-1) & (poses[:, 2] < 0.8 * standing_pose(self.robot)[2])

    def closure(self, hand: str, times: np.ndarray) -> np.ndarray:
        """From 0 for the hand's open pose to 1 for its closed one."""
        closed = np.zeros(len(times))
        for grip in self.grips:
            if grip.hand == hand:
                closed += np.clip((times - grip.start) / CLOSING_SECONDS, 0, 1)
                if grip.end is not None:
                    closed -= np.clip((times - grip.end) / CLOSING_SECONDS, 0, 1)
        return closed


def ease(count: int) -> np.ndarray:
    """From 0 to 1 with no jump in speed at either end."""
    share = np.linspace(0, 1, count) if count > 1 else np.ones(1)
    return share * share * (3 - 2 * share)
