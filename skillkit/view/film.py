"""A motion to look at: every link and object, frame by frame."""

from dataclasses import dataclass

import numpy as np

from skillkit.motion.reference import Reference
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene


@dataclass(frozen=True)
class Film:
    robot: Robot  # with all its fingers, whichever hands the motion uses
    scene: Scene
    poses: np.ndarray
    body_poses: np.ndarray  # (frames, bodies, 7)
    caption: str = ""

    @classmethod
    def of(
        cls,
        robot: Robot,
        scene: Scene,
        reference: Reference,
        caption: str = "",
        played: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Film:
        """The reference, or the robot's and the bodies' poses as they were `played` along it."""
        moving, body_poses = played or (reference.poses, reference.body_poses)
        return cls.posed(robot, scene, reference.joint_names, moving, body_poses, caption)

    @classmethod
    def posed(
        cls,
        robot: Robot,
        scene: Scene,
        joints: list[str],
        moving: np.ndarray,
        body_poses: np.ndarray,
        caption: str = "",
    ) -> Film:
        """From poses of the root and these `joints`. The other hands are fists."""
        poses = np.zeros((len(moving), 7 + len(robot.joints)))
        for hand in robot.hands.values():
            poses[:, robot.pose_columns(hand.joints)[7:]] = hand.poses["closed"]
        poses[:, robot.pose_columns(joints)] = moving
        return cls(robot, scene, poses, body_poses, caption)
