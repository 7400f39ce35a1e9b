import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import skillkit as sk
from skillkit.robots.description import g1
from skillkit.sim.world import World, anchor_of


def describe(joint):
    lower, upper = joint.limits
    keys = ("name", "kp", "kd", "torque", "speed", "rest")
    return {key: getattr(joint, key) for key in keys} | {"lower": lower, "upper": upper}


def write_policy(path, rest, slope):
    """Targets are rest + slope * time. The memory counts the calls, then repeats quat and goal."""
    sizes = {"joint_pos": 27, "joint_vel": 27, "finger_pos": len(rest) - 27, "gyro": 3}
    sizes |= {"quat": 4, "time": 1, "goal": 3, "memory": 8}
    constants = {"rest": [rest], "slope": [slope], "first": np.eye(8)[:, :1], "one": [[1]]}
    nodes = [
        helper.make_node("Mul", ["slope", "time"], ["moved"]),
        helper.make_node("Add", ["rest", "moved"], ["targets"]),
        helper.make_node("MatMul", ["memory", "first"], ["calls"]),
        helper.make_node("Add", ["calls", "one"], ["more_calls"]),
        helper.make_node("Concat", ["more_calls", "quat", "goal"], ["next_memory"], axis=1),
    ]

    def tensors(sizes):
        kind = TensorProto.FLOAT
        return [helper.make_tensor_value_info(k, kind, (1, n)) for k, n in sizes.items() if n]

    weights = [numpy_helper.from_array(np.array(v, np.float32), k) for k, v in constants.items()]
    outputs = tensors({"targets": len(rest), "next_memory": 8})
    graph = helper.make_graph(nodes, "policy", tensors(sizes), outputs, weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    onnx.save(model, path)


@pytest.fixture
def make_bundle(tmp_path):
    """Writes a bundle whose policy holds the rest pose, but for `slopes` in rad/s by joint."""

    def make(slopes=(), hands=("right_hand",), seconds=0.4, name="bundle"):
        (folder := tmp_path / name).mkdir()
        robot = g1().with_hands(hands)
        bottle = sk.Cylinder("bottle", radius=0.025, height=0.2, at=(0.6, 0, 0.9), mass=0.3)
        table = sk.table("table", top=(0.75, 0, 0.8))
        (folder / "scene.xml").write_text(World(robot, sk.Scene(bottle, table)).xml())
        body = [describe(joint) for joint in robot.body.joints]
        fingers = [describe(j) for j in robot.joints if j.name not in robot.body.joint_names]
        fists = [robot.hands[hand] for hand in sorted(robot.fists)]
        offsets = {anchor_of(bottle): [0, 0, 0], anchor_of(table): [0.15, 0, -0.1]}
        placed = {k: {"offset": v, "gain": np.eye(3).tolist()} for k, v in offsets.items()}
        record = {
            "kind": "bundle",
            "format": 1,
            "skill": "rest",
            "robot": "g1",
            "rate_hz": 50,
            "seconds": seconds,
            "joints": body,
            "fingers": fingers,
            "memory": 8,
            "fists": {
                name: float(angle)
                for hand in fists
                for name, angle in zip(hand.joints, hand.poses["closed"], strict=True)
            },
            "goal": [{"name": "bottle", "low": [0.5, -0.2, 0.9], "high": [0.7, 0.2, 0.9]}],
            "scene": {"file": "scene.xml", "bodies": placed},
        }
        (folder / "bundle.json").write_text(json.dumps(record))
        slope = [dict(slopes).get(joint["name"], 0) for joint in body + fingers]
        write_policy(folder / "policy.onnx", [joint["rest"] for joint in body + fingers], slope)
        return folder

    return make
