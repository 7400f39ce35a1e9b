"""From a policy's actions to joint targets."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from skillkit.robots.model import Robot
from skillkit.state import ReferenceFrame

ACTION_LIMIT = 10.0
_ABSOLUTE_SCALE, _CLOSURE_SCALE = 2.0, 0.25


class Drive:
    """An action has a number for each joint of the body, then one for each hand's closure."""

    def __init__(
        self, robot: Robot, hand_poses: Mapping[str, Sequence[str]], device: torch.device
    ) -> None:
        self._rest, self._scale, kd, self._kp = (
            torch.tensor(robot.body.per_joint(name), device=device)
            for name in ("rest", "action_scale", "kd", "kp")
        )
        self._lead = kd / self._kp  # cancels the damping's drag at the reference's velocity
        opened, joints = np.zeros(len(robot.joints)), np.eye(len(robot.joints))
        spread = list(joints[robot.joint_indices(robot.body.joint_names)])
        for hand, names in hand_poses.items():
            first, second = (robot.hands[hand].poses[name] for name in names)
            columns = joints[robot.joint_indices(robot.hands[hand].joints)]
            opened += first @ columns
            spread.append((second - first) @ columns)
        self._opened, self._spread = (self._rest.new_tensor(np.array(a)) for a in (opened, spread))

    def targets(self, action: Tensor, reference: ReferenceFrame | None) -> Tensor:
        """For every joint. Actions are offsets from the `reference`, or else from rest."""
        body, hands = action[:, : len(self._rest)], action[:, len(self._rest) :]
        if reference is None:
            body = self._rest + _ABSOLUTE_SCALE * self._scale * body
        else:
            body = reference.joint_pos + self._lead * reference.joint_vel + self._scale * body
            body = body + reference.torque / self._kp
            hands = reference.closure + _CLOSURE_SCALE * hands
        return self._opened + torch.cat([body, hands.clamp(0, 1)], 1) @ self._spread
