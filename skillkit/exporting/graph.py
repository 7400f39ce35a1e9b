"""One control step of a deployable policy, from raw sensors to joint targets, as ONNX."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxscript
import torch
from torch import Tensor, nn

from skillkit.learn.drive import ACTION_LIMIT, Drive
from skillkit.learn.onboard import Onboard, Sensors
from skillkit.learn.policy import Network
from skillkit.robots.model import Robot
from skillkit.sim.world import CONTROL_HZ


def _gather(values: Any, indices: Sequence[Any]) -> Any:
    """`values[:, index]` as one node, where the exporter would write three."""
    ((axis, index),) = ((axis, index) for axis, index in enumerate(indices) if index is not None)
    return onnxscript.opset18.Gather(values, index, axis=axis)


def _cross(first: Any, second: Any, dim: int = -1) -> Any:
    """As four nodes, where the exporter would write twelve."""
    op: Any = onnxscript.opset18
    left = op.Gather(first, [1, 2, 0, 2, 0, 1], axis=-1)
    right = op.Gather(second, [2, 0, 1, 1, 2, 0], axis=-1)
    signs = np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32)
    return op.MatMul(op.Mul(left, right), op.Constant(value=onnxscript.ir.tensor(signs)))


_TRANSLATIONS: dict[Any, Any] = {
    torch.ops.aten.index.Tensor: _gather,
    torch.ops.aten.linalg_cross.default: _cross,
}


class ControlStep(nn.Module):
    """`memory` is the last action. Targets are the body's joints', then the fingers'."""

    def __init__(
        self, robot: Robot, actor: Network, onboard: Onboard, drive: Drive, goal: int
    ) -> None:
        super().__init__()
        self.actor, self.onboard, self._drive = actor, onboard, drive
        self._order = robot.joint_indices([*robot.body.joint_names, *robot.fingers])
        joints = len(robot.body.joints)
        sizes = {"joint_pos": joints, "joint_vel": joints, "finger_pos": len(robot.fingers)}
        sizes |= {"gyro": 3, "quat": 4, "time": 1, "goal": goal, "memory": len(actor.outputs)}
        self.inputs = {name: size for name, size in sizes.items() if size}

    def forward(self, *values: Tensor) -> tuple[Tensor, Tensor]:
        nothing = values[0].new_zeros(1, 0)
        given = {"finger_pos": nothing, "goal": nothing} | dict(
            zip(self.inputs, values, strict=True)
        )
        step = (given.pop("time")[:, 0] * CONTROL_HZ).round().long()
        sensors = Sensors(step=step, last_action=given.pop("memory"), **given)
        observation = torch.cat(list(self.onboard.terms(sensors).values()), 1)
        action = self.actor(observation).clamp(-ACTION_LIMIT, ACTION_LIMIT)
        targets = self.onboard.targets(self._drive, action, step + 1, sensors.goal)
        return targets[:, self._order], action

    def as_onnx(self) -> bytes:
        example = tuple(torch.ones(1, size) for size in self.inputs.values())
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):  # the exporter's, about its own internals
            program = torch.onnx.export(
                self.eval(),
                example,
                input_names=list(self.inputs),
                output_names=["targets", "next_memory"],
                custom_translation_table=_TRANSLATIONS,
                verbose=False,
            )
        assert program
        model = program.model_proto
        for node in model.graph.node:  # each holds a stack trace, with this machine's paths
            del node.metadata_props[:]
        return bytes(model.SerializeToString())
