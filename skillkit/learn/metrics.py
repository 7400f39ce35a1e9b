"""Measures of played episodes."""

import math

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from skillkit.robots.kinematics import kinematics
from skillkit.sim.world import CONTROL_HZ
from skillkit.state import History

MOTION_MEASURES = ("jerk", "mjpe", "mbpe")


def wilson_interval(successes: int, episodes: int) -> tuple[float, float]:
    """At 95% confidence."""
    z_squared = 1.959964**2
    centre = successes + z_squared / 2
    spread = math.sqrt(z_squared * (successes * (1 - successes / episodes) + z_squared / 4))
    low, high = ((centre + sign * spread) / (episodes + z_squared) for sign in (-1, 1))
    return (low if successes else 0.0), (high if successes < episodes else 1.0)


class Playback:
    """A history's episodes, one at a time, as arrays."""

    def __init__(self, history: History) -> None:
        self._robot, self._lengths = history.states[0].robot, history.lengths.tolist()
        self._series = {
            name: history.series(lambda state, name=name: getattr(state, name)).cpu()  # type: ignore[misc]
            for name in ("pose", "action", "body_pos", "body_rot", "joint_pos")
        }
        self._series["reference_joint_pos"] = history.series(lambda s: s.reference.joint_pos).cpu()
        self._series["site_error"] = history.series(
            lambda s: s.site_pos - s.reference.site_pos
        ).cpu()

    def _of(self, name: str, env: int) -> torch.Tensor:
        return self._series[name][: self._lengths[env], env]

    def measures(self, env: int) -> dict[str, float]:
        links = kinematics(self._robot).links(self._of("pose", env))[..., 3]
        joint_error = self._of("joint_pos", env) - self._of("reference_joint_pos", env)
        site_error = self._of("site_error", env)
        return {
            "jerk": float(links.diff(3, dim=0).norm(dim=-1).mean() * CONTROL_HZ**3),
            "mjpe": float(joint_error.abs().mean()),
            "mbpe": float((site_error[:, 1:] - site_error[:, :1]).norm(dim=-1).mean()),
        }

    def poses(self, env: int) -> tuple[np.ndarray, np.ndarray]:
        """The robot's poses, and the scene's bodies' (frames, bodies, 7)."""
        pos, rotation = self._of("body_pos", env).numpy(), self._of("body_rot", env).numpy()
        quat = Rotation.from_matrix(rotation.reshape(-1, 3, 3)).as_quat(scalar_first=True)
        return self._of("pose", env).numpy(), np.dstack([pos, quat.reshape(*pos.shape[:2], 4)])

    def arrays(self, env: int) -> dict[str, np.ndarray]:
        poses, bodies = self.poses(env)
        return {
            "fps": np.array(CONTROL_HZ),
            "root_pos": poses[:, :3],
            "root_quat": poses[:, 3:7],
            "joint_pos": poses[:, 7:],
            "joint_names": np.array(self._robot.joint_names),
            "actions": self._of("action", env).numpy(),
            "body_poses": bodies,
        }
