"""Rewards the robot for looking like its reference: the overlap of their silhouettes.

The reference's frames stand in for a video to imitate, as in NIL (No-data Imitation Learning).
"""

from functools import cache

import torch
from torch import Tensor

import skillkit as sk

STEPS_BETWEEN_FRAMES = 10  # drawing costs far more than simulating


@cache
def camera(robot: sk.Robot) -> sk.Camera:
    return sk.Camera(robot.body, size=(48, 48), meshes=False)


@sk.hookimpl
def extra_rewards(state: sk.State) -> dict[str, Tensor]:
    overlap, poses = (
        torch.zeros_like(state.time),
        torch.cat([state.pose[:, :7], state.joint_pos], 1),
    )
    for env in ((state.time * 50).round() % STEPS_BETWEEN_FRAMES == 0).nonzero()[:, 0].tolist():
        seen, wanted = (
            camera(state.robot).silhouette(pose[env].cpu().numpy())
            for pose in (poses, state.original_pose)
        )
        overlap[env] = (seen & wanted).sum() / (seen | wanted).sum()
    return {"silhouette": overlap}
