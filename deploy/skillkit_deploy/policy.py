"""The bundle's ONNX graph, with its memory and the heading that it started from."""

import hashlib
import math

import numpy as np
import onnxruntime

from skillkit_deploy.bundle import BODY, FINGERS, Bundle
from skillkit_deploy.errors import DeployError
from skillkit_deploy.files import read_bytes
from skillkit_deploy.state import State

_UPRIGHT = np.array([1.0, 0, 0, 0])


class Policy:
    def __init__(self, bundle: Bundle, goal: np.ndarray) -> None:
        path, rest = bundle.folder / "policy.onnx", bundle.joints.rest
        graph = read_bytes(path)
        self.digest = hashlib.sha256(graph).hexdigest()
        self._goal, self._memory_size = goal, bundle.memory
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        standing = State(0, 0, 0, _UPRIGHT, np.zeros(3), rest, 0 * rest, np.zeros((len(rest), 2)))
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            # Exporters drop an input that the graph does not use.
            self._inputs = [entry.name for entry in self._session.get_inputs()]
            # The second call reads the memory that the first wrote. Both are slower than the rest.
            self.begin(_UPRIGHT)
            shapes = {self(standing, 0.0).shape for _ in range(2)}
        except Exception as error:  # onnxruntime's errors share no other base
            raise DeployError(
                f"{path} is damaged or does not match bundle.json ({error}). Export it again."
            ) from error
        if shapes != {rest.shape}:
            raise DeployError(f"{path} must give {len(rest)} targets. Export it again.")

    def begin(self, quat: np.ndarray) -> None:
        w, x, y, z = quat
        half = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z) / 2
        c, s = math.cos(half), math.sin(half)
        unturn = np.array([[c, 0, 0, s], [0, c, s, 0], [0, -s, c, 0], [-s, 0, 0, c]])
        # Of a rotation's two quaternions, start from the one that training starts from.
        self._unturn = unturn * math.copysign(1, unturn[0] @ quat)
        self._quat = _UPRIGHT
        self._memory = np.zeros(self._memory_size)

    def __call__(self, state: State, time: float) -> np.ndarray:
        quat = self._unturn @ state.quat
        self._quat = quat / math.copysign(math.hypot(*quat), quat @ self._quat)
        values = {
            "joint_pos": state.joint_pos[BODY],
            "joint_vel": state.joint_vel[BODY],
            "finger_pos": state.joint_pos[FINGERS],
            "gyro": state.gyro,
            "quat": self._quat,
            "time": time,
            "goal": self._goal,
            "memory": self._memory,
        }
        feed = {name: np.array(values[name], np.float32, ndmin=2) for name in self._inputs}
        targets, self._memory = self._session.run(["targets", "next_memory"], feed)
        return targets[0].astype(float)
