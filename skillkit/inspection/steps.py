"""The repairs. Each takes a motion and the frames to mend, and returns the mended motion."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import (
    distance_transform_edt,
    gaussian_filter1d,
    maximum_filter1d,
    uniform_filter1d,
)
from scipy.signal import butter, sosfiltfilt

from skillkit.inspection.causes import CAUSES
from skillkit.inspection.motion import Motion
from skillkit.inspection.poses import blend, frames_in, root_rotation
from skillkit.motion.footsteps import SMALLEST_STEP, runs
from skillkit.motion.reference import REFERENCE_FPS

HOLD_SECONDS = 0.5
_SMOOTHING_SECONDS = 7 / 30  # the study's seven frames
_CUTOFF_HZ, _SOLVED_SECONDS = 6, 0.6
_MOST_SLOWING, _HEADROOM = 3.0, 1.15


def clamp(motion: Motion, where: np.ndarray) -> Motion:
    poses = motion.poses.copy()
    poses[where, 7:] = poses[where, 7:].clip(*motion.robot.per_joint("limits").T)
    return replace(motion, poses=poses)


def hold(motion: Motion, where: np.ndarray) -> Motion:
    return motion.retimed(np.arange(-round(HOLD_SECONDS * REFERENCE_FPS), len(where)))


def low_pass(motion: Motion, where: np.ndarray) -> Motion:
    """Gentler than `smooth`, which takes a third off a brisk wave of the hand."""
    sections = butter(2, _CUTOFF_HZ, fs=REFERENCE_FPS, output="sos")
    filtered = sosfiltfilt(sections, motion.poses, axis=0)
    return replace(motion, poses=blend(motion.poses, filtered, _around(where, 0.1)))


def smooth(motion: Motion, where: np.ndarray) -> Motion:
    half = frames_in(_SMOOTHING_SECONDS) // 2
    # Continuing the motion past its ends keeps a moving start or finish from slowing.
    padded = np.pad(motion.poses, [(half, half), (0, 0)], "reflect", reflect_type="odd")
    mean = uniform_filter1d(padded, 2 * half + 1, axis=0)[half:-half]
    return replace(motion, poses=blend(motion.poses, mean, _around(where, 0.2)))


def ground(motion: Motion, where: np.ndarray) -> Motion:
    """The whole motion moves, since a floor that is wrong somewhere is seldom right elsewhere."""
    contacts, poses = motion.contacts, motion.poses.copy()
    # Feet that still dip are left to `plant`, which does not touch a motion on the floor.
    dip = (-contacts.heights.min(1)).clip(0) * contacts.on_floor
    poses[:, 2] += _envelope(dip, 0.3) - contacts.floor
    return replace(motion, poses=poses)


def slow(motion: Motion, where: np.ndarray) -> Motion:
    """Speeds fall with the slowing and torques with its square. Flight keeps gravity's pace."""
    speed, torque = (
        motion.measures[name] / CAUSES[name].limit for name in ("joint_speed", "torque")
    )
    needed = np.maximum(speed, np.sqrt(torque))
    extra = np.where(where & (needed > 1), np.minimum(_HEADROOM * needed, _MOST_SLOWING) - 1, 0)
    stretch = 1 + _envelope(extra, 0.5) * (1 - _around(motion.contacts.airborne, 0.1))
    shown = np.append(0, np.cumsum(stretch[:-1]))
    frames = np.linspace(0, shown[-1], round(shown[-1]) + 1)
    return motion.retimed(np.interp(frames, shown, np.arange(len(shown))))


def plant(motion: Motion, where: np.ndarray) -> Motion:
    return _solved(motion, where, balanced=False)


def balance(motion: Motion, where: np.ndarray) -> Motion:
    return _solved(motion, where, balanced=True)


def _solved(motion: Motion, where: np.ndarray, *, balanced: bool) -> Motion:
    """Stretches on the floor or head over heels stay as they are, and the rest fades into them."""
    _, sideways, upward = root_rotation(motion.poses).inv().apply([0, 0, 1]).T
    kept = motion.contacts.on_floor | (upward < -0.2) | (np.abs(sideways) > 0.9)
    share = _around((where | _dragged(motion, where)) & ~kept, _SOLVED_SECONDS) * (
        1 - _around(kept, 0.25)
    )
    poses = motion.poses.copy()
    for start, stop in runs(~kept):
        if share[start:stop].any():
            from skillkit.inspection.footing import on_firm_feet  # JAX is slow to import

            solved = on_firm_feet(motion.robot, poses[start:stop], balanced=balanced)
            poses[start:stop] = blend(poses[start:stop], solved, share[start:stop])
    return replace(motion, poses=poses)


def _dragged(motion: Motion, where: np.ndarray) -> np.ndarray:
    """Nearby stances that travel. They are pinned whole, or fading out would drag the foot."""
    contacts, near = motion.contacts, _around(where, _SOLVED_SECONDS) > 0
    dragged = np.zeros(len(where), bool)
    for stance, spheres in zip(contacts.stance.T, contacts.of_foot, strict=True):
        path = contacts.centres[:, spheres, :2].mean(1)
        for start, stop in runs(stance):
            travels = np.ptp(path[start:stop], axis=0).max() > SMALLEST_STEP
            dragged[start:stop] |= travels and near[start:stop].any()
    return dragged


def _around(mask: np.ndarray, seconds: float) -> np.ndarray:
    """1 within that many seconds of the mask, fading to 0 over as many again."""
    if not mask.any():
        return np.zeros(len(mask))
    beyond = distance_transform_edt(~mask) / (seconds * REFERENCE_FPS) - 1
    return np.asarray((1 + np.cos(np.pi * beyond.clip(0, 1))) / 2)


def _envelope(values: np.ndarray, seconds: float) -> np.ndarray:
    """A smooth curve that stays about as high as each peak."""
    width = frames_in(seconds)
    return np.asarray(gaussian_filter1d(maximum_filter1d(values, width), width / 5))
