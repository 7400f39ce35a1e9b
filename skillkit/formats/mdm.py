"""The `results.npy` of MDM and OmniControl, and HumanML3D's arrays of joint positions."""

from pathlib import Path

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.archives import read_npy
from skillkit.formats.interface import SMPL_LANDMARKS, HumanMotion, MotionFormat, Request
from skillkit.formats.limits import numbers

_FPS, _FRAME = 20.0, (22, 3)


def _read(path: Path, request: Request) -> HumanMotion:
    content = read_npy(path)
    record = content if isinstance(content, dict) else {"motion": content}
    motion = record.get("motion")
    if not isinstance(motion, np.ndarray):
        raise SkillkitError("It needs an array named `motion`.")
    samples = motion[None] if motion.ndim == 3 else motion
    if samples.shape[2:] != _FRAME:
        if samples.ndim != 4 or samples.shape[1:3] != _FRAME:
            raise SkillkitError(
                f"Its shape is {motion.shape}, and must be (frames, 22, 3) or (samples, 22, 3, "
                "frames). From HumanML3D, use new_joints and not new_joint_vecs."
            )
        samples = np.moveaxis(samples, 3, 1)
    index, notes = request.choose_sample(len(samples))
    length = _entry(record, "lengths", index)
    if length is None:
        length = samples.shape[1]
    if not isinstance(length, int | float | np.number) or not 0 <= length <= samples.shape[1]:
        raise SkillkitError(
            f"`lengths` gives sample {index} {length} frames, and `motion` has {samples.shape[1]}."
        )
    joints = numbers("motion", samples[index, : int(length)], None, *_FRAME)
    if isinstance(text := _entry(record, "text", index), str):
        notes += (f"Its prompt is {str(text)[:200]!r}.",)
    fps, rate_note = request.frame_rate(None, _FPS)
    return HumanMotion(fps, joints[:, SMPL_LANDMARKS], (*notes, rate_note))


def _entry(record: dict, name: str, index: int) -> object:
    values = record.get(name)
    listed = isinstance(values, list | tuple) or (isinstance(values, np.ndarray) and values.ndim)
    return values[index] if values is not None and listed and index < len(values) else None


FORMAT = MotionFormat(_read, (".npy",))
BY_NAME = MotionFormat(_read)
