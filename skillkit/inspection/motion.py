"""A motion at the control rate, with what is measured of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import binary_dilation

from skillkit.errors import SkillkitError
from skillkit.formats.limits import numbers
from skillkit.formats.poses import resampled, with_joints, without_flips
from skillkit.formats.trajectory import Trajectory
from skillkit.inspection.causes import Measures, measure
from skillkit.inspection.contacts import Contacts
from skillkit.inspection.poses import at_frames, seen_from
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.model import Robot

_SHORTEST_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Motion:
    robot: Robot
    poses: np.ndarray
    source: np.ndarray  # (frames,), the fractional frame of the unrepaired motion that each shows
    seated: np.ndarray | None = None  # (frames,), where a scene carries the robot

    @classmethod
    def of(cls, trajectory: Trajectory, robot: Robot) -> Motion:
        if trajectory.seconds < _SHORTEST_SECONDS:
            raise SkillkitError(
                f"The motion lasts {trajectory.seconds:.2f} s. Give at least {_SHORTEST_SECONDS} s."
            )
        poses = numbers("poses", with_joints(trajectory, robot.body.joint_names), None, None)
        poses = resampled(without_flips(poses), trajectory.fps, REFERENCE_FPS)
        return cls(robot.body, poses.astype(np.float32), np.arange(len(poses)))

    @cached_property
    def contacts(self) -> Contacts:
        return Contacts(self.robot, self.poses)

    @cached_property
    def measures(self) -> Measures:
        measures = measure(self.contacts)
        if self.seated is not None:
            near = binary_dilation(self.seated, iterations=REFERENCE_FPS // 2)
            measures |= {name: measures[name] * ~near for name in ("balance", "torque", "flight")}
        return measures

    def retimed(self, frames: np.ndarray) -> Motion:
        source = np.interp(frames, np.arange(len(self.source)), self.source)
        return Motion(self.robot, at_frames(self.poses, frames), source)

    def as_reference(self, unrepaired: Motion) -> Reference:
        robot, contacts, frames = self.robot, self.contacts, len(self.poses)
        guided = np.zeros((frames, len(robot.parts)), bool)
        guided[:, 0] = ~contacts.stance.any(1) & ~contacts.on_floor
        return Reference(
            joint_names=robot.joint_names,
            poses=seen_from(self.poses[0], self.poses),
            original=seen_from(self.poses[0], at_frames(unrepaired.poses, self.source)),
            stance=contacts.stance,
            seated=np.zeros(frames, bool),
            guided=guided,
            closure=np.zeros((frames, 0), np.float32),
            body_poses=np.zeros((frames, 0, 7), np.float32),
            travel=np.zeros((frames, 0), np.float32),
            hand_poses={},
            events={},
            goal_error=0.0,
            penetration=float(max(contacts.self_overlap.max(), -contacts.lowest.min())),
        )
