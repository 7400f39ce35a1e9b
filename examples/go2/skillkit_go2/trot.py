"""Writes a trot for the Go2: `python -m skillkit_go2.trot trot.npz`."""

import sys
from pathlib import Path

import numpy as np

from skillkit_go2 import go2

FPS, PERIOD, LIFT = 50, 0.5, 0.06
SEGMENT, BALL, HEIGHT = 0.213, 0.022, 0.32


def write_trot(path: Path, speed: float = 0.5, seconds: float = 4.0) -> None:
    """From standing, up to `speed` within a second. Diagonal legs swing together."""
    time = np.arange(round(seconds * FPS) + 1) / FPS

    def travelled(at: np.ndarray) -> np.ndarray:
        return speed * (np.clip(at, 0, 1) ** 2 / 2 + np.maximum(at - 1, 0))

    angles = {}
    for leg in ("left_front", "right_front", "left_rear", "right_rear"):
        cycles = time / PERIOD + (0.5 if leg in ("left_front", "right_rear") else 0)
        swing = np.clip((cycles % 1 - 0.55) / 0.45, 0, 1)
        middle = time - (cycles % 1 - 0.275) * PERIOD  # of this cycle's stance
        here, there = travelled(middle), travelled(middle + PERIOD)
        x = here + (there - here) * swing**2 * (3 - 2 * swing) - travelled(time)
        z = LIFT * np.sin(np.pi * swing) ** 2 + BALL - HEIGHT
        bend = np.arccos(np.hypot(x, z) / (2 * SEGMENT))
        angles[f"{leg}_thigh_joint"], angles[f"{leg}_calf_joint"] = (
            bend - np.arctan2(x, -z),
            -2 * bend,
        )
    names = go2().joint_names
    np.savez(
        path,
        fps=FPS,
        root_pos=np.column_stack([travelled(time), 0 * time, HEIGHT + 0 * time]),
        root_quat=np.tile([1.0, 0, 0, 0], (len(time), 1)),
        joint_pos=np.column_stack([angles.get(name, 0 * time) for name in names]),
        joint_names=names,
    )


if __name__ == "__main__":
    write_trot(Path(sys.argv[1]))
