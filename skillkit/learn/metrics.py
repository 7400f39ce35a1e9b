"""Measures of played episodes."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from skillkit.learn.likeness import robot_moments
from skillkit.robots.kinematics import kinematics
from skillkit.robots.model import Robot
from skillkit.sim.world import CONTROL_HZ
from skillkit.state import History, State

MOTION_MEASURES = (
    *("jerk", "mjpe", "mbpe"),
    *("jerk_moving", "foot_slide_mps", "energy_j", "error_body_pos"),
)
_PAPER_STEPS, _CLOSING_STEPS = 500, CONTROL_HZ // 2
_MOVING_MPS = 0.2

_SERIES: dict[str, Callable[[State], Tensor]] = {
    "joint_error": lambda state: state.joint_pos - state.reference.joint_pos,
    "site_error": lambda state: state.site_pos - state.reference.site_pos,
}


def wilson_interval(successes: int, episodes: int) -> tuple[float, float]:
    """At 95% confidence."""
    z_squared = 1.959964**2
    centre = successes + z_squared / 2
    spread = math.sqrt(z_squared * (successes * (1 - successes / episodes) + z_squared / 4))
    low, high = ((centre + sign * spread) / (episodes + z_squared) for sign in (-1, 1))
    return (low if successes else 0.0), (high if successes < episodes else 1.0)


class Keypoints:
    """Every link of a robot's body, and the frames that published measures add to them."""

    def __init__(self, body: Robot) -> None:
        merged = body.keypoints.values()
        self.names = [*body.link_names, *body.keypoints]
        links = [*body.link_names, *(point.link for point in merged)]
        offsets = [np.zeros(3)] * len(body.links) + [point.pos for point in merged]
        self._body, self._links = body, [body.link_names.index(link) for link in links]
        self._offsets = torch.tensor([[*offset, 1.0] for offset in offsets]).float()
        chest = body.sites[body.human.chest].link
        self._anchor = self.names.index(next(iter(body.keypoints), chest))
        # On a G1, the links that carry a site are mjlab's 14 bodies.
        carriers = {self.names.index(site.link) for site in body.sites.values()}
        self._tracked = sorted(carriers - {self.names.index(chest)} | {self._anchor})

    def place(self, poses: Tensor) -> tuple[Tensor, Tensor]:
        """Positions (frames, keypoints, 3), and the anchor's rotations (frames, 3, 3)."""
        frames = kinematics(self._body).links(poses)[:, self._links]
        return (frames * self._offsets[:, None]).sum(-1), frames[:, self._anchor, :, :3]

    def body_error(self, placed: tuple[Tensor, Tensor], wanted: tuple[Tensor, Tensor]) -> float:
        """mjlab's `error_body_pos`: `wanted` first takes the x, y and yaw of `placed`'s anchor."""
        level = torch.tensor([1.0, 1.0, 0.0])
        actual, goal = (
            points[:, self._tracked] - points[:, [self._anchor]] * level
            for points, _ in (placed, wanted)
        )
        turn = placed[1] @ wanted[1].mT
        yaw = torch.atan2(turn[:, 1, :1], turn[:, 0, :1])
        x, y, z = goal.unbind(-1)
        turned = torch.stack([x * yaw.cos() - y * yaw.sin(), x * yaw.sin() + y * yaw.cos(), z], -1)
        return float((turned - actual).norm(dim=-1).mean())


keypoints = cache(Keypoints)


def jerks(points: Tensor) -> dict[str, float]:
    """From positions (steps, keypoints, 3). Points that never move have no `jerk_moving`."""
    jerk = points.diff(3, dim=0).norm(dim=-1).mean(-1) * CONTROL_HZ**3
    # The paper's robot stands on, still under its policy, until step 500. So ours is taken to.
    rest = max(_PAPER_STEPS - len(jerk), 0)
    found = {"jerk": (jerk.sum() + rest * jerk[-_CLOSING_STEPS:].mean()) / (len(jerk) + rest)}
    moving = points[1:-1].diff(dim=0).norm(dim=-1).amax(-1) * CONTROL_HZ > _MOVING_MPS
    if moving.any():
        found["jerk_moving"] = jerk[moving].mean()
    return {name: float(value) for name, value in found.items()}


def foot_slide(feet: Tensor, down: Tensor) -> float:
    """The mean speed along the floor of feet (steps, feet, 3) that stay `down` over a step."""
    speeds = feet[..., :2].diff(dim=0).norm(dim=-1)[down[1:] & down[:-1]] * CONTROL_HZ
    return float(speeds.mean()) if len(speeds) else 0.0


def energy(robot: Robot, angles: Tensor, targets: Tensor) -> float:
    """Joules of work by the motors, braking included, under the PD law's mean torque in a step."""
    kp, kd, limit = (torch.from_numpy(robot.per_joint(name)) for name in ("kp", "kd", "torque"))
    turned = angles.diff(dim=0)
    torque = kp * (targets[1:] - angles[:-1] - turned / 2) - kd * turned * CONTROL_HZ
    return float((torque.clamp(-limit, limit) * turned).abs().sum())


class Playback:
    """A history's episodes, one at a time, as arrays."""

    def __init__(self, history: History) -> None:
        self._history, self._robot = history, history.states[0].robot
        self._lengths = history.lengths.tolist()
        self._series: dict[str, Tensor] = {}

    def _of(self, name: str, env: int) -> Tensor:
        if name not in self._series:
            value = _SERIES.get(name, lambda state: getattr(state, name))
            self._series[name] = self._history.series(value).cpu()
        return self._series[name][: self._lengths[env], env]

    def measures(self, env: int) -> dict[str, float]:
        robot, pose, site_error = self._robot, self._of("pose", env), self._of("site_error", env)
        points = keypoints(robot.body)
        placed = points.place(torch.cat([pose[:, :7], self._of("joint_pos", env)], 1))
        feet = self._of("site_pos", env)[:, [robot.site_index(foot) for foot in robot.feet]]
        original = points.place(self._of("original_pose", env))
        return {
            **jerks(placed[0]),
            "mjpe": float(self._of("joint_error", env).abs().mean()),
            "mbpe": float((site_error[:, 1:] - site_error[:, :1]).norm(dim=-1).mean()),
            "foot_slide_mps": foot_slide(feet, self._of("feet_down", env)),
            "energy_j": energy(robot, pose[:, 7:], self._of("targets", env)),
            "error_body_pos": points.body_error(placed, original),
        }

    def moments(self, env: int) -> np.ndarray | None:
        """The episode's share of the statistics behind the Frechet distance."""
        return robot_moments(self._robot, self._of("pose", env).numpy())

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
