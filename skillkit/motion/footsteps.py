"""Turning a foot's loose path into steps: flat and still on the floor, clear of it in between."""

from dataclasses import dataclass

import numpy as np

from skillkit.motion.plan import PLAN_FPS

_STANCE_SPEED, _STANCE_HEIGHT = 0.27, 0.06
SMALLEST_STEP, _STEP_HEIGHT, _STEP_FRAMES = 0.045, 0.05, 6
_LOWEST_LEAP, _SLOWEST_LEAP = 0.045, 0.9


@dataclass
class FootPath:
    pos: np.ndarray  # (frames, 3), the middle of the sole
    yaw: np.ndarray
    pitch: np.ndarray
    stance: np.ndarray


def runs(mask: np.ndarray) -> list[tuple[int, int]]:
    """The (start, stop) of each stretch where `mask` holds."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def arch(frames: int) -> np.ndarray:
    """Up from 0 to 1 and down again, over the frames between two stances."""
    return np.sin(np.pi * np.arange(1, frames + 1) / (frames + 1))


def find_stance(pos: np.ndarray) -> np.ndarray:
    speed = np.linalg.norm(np.gradient(pos, axis=0), axis=-1) * PLAN_FPS
    low = pos[:, 2] < _STANCE_HEIGHT
    stance = low & (speed < _STANCE_SPEED)
    # A running foot touches down too briefly to be seen at rest.
    around = np.pad(speed, 1, mode="edge")
    stance |= (
        (pos[:, 2] < 0.035) & (speed < 0.8) & (2 * speed < np.maximum(around[2:], around[:-2]))
    )
    for start, stop in runs(~stance):
        stretch = pos[max(start - 1, 0) : stop + 1]
        if low[start:stop].all() and np.ptp(stretch[:, :2], axis=0).max() < SMALLEST_STEP:
            stance[start:stop] = True
    return stance


def keep_one_down(feet: list[FootPath]) -> None:
    """Where no foot rests and yet none is clear of the floor, the slowest carries the robot."""
    pos = np.stack([foot.pos for foot in feet])
    speed = np.linalg.norm(np.gradient(pos, axis=1), axis=-1) * PLAN_FPS
    carrier = (speed + 10 * pos[..., 2]).argmin(0)
    for start, stop in runs(~np.any([foot.stance for foot in feet], axis=0)):
        height, pace = (each[:, start:stop].min(0).max() for each in (pos[..., 2], speed))
        if height < _LOWEST_LEAP and pace < _SLOWEST_LEAP:
            for index, foot in enumerate(feet):
                foot.stance[start:stop] = carrier[start:stop] == index


def step_between_anchors(
    path: FootPath, anchors: np.ndarray, anchored: np.ndarray, others: list[FootPath]
) -> None:
    """Where a foot slid from one given place to another, make it a step while the others rest."""
    span = _STEP_FRAMES + 1
    resting = np.convolve(np.all([other.stance for other in others], axis=0), np.ones(span + 1))[
        span:
    ]
    for start, stop in runs(path.stance):
        given = start + np.flatnonzero(anchored[start:stop])
        for before, after in zip(given, given[1:], strict=False):
            apart = np.abs(anchors[after] - anchors[before]) / [1, 1, 1, 4]
            if after - before >= span and np.linalg.norm(apart) > SMALLEST_STEP:
                options = np.arange(before, after - span + 1)
                moved = np.linalg.norm(path.pos[options + span] - path.pos[options], axis=-1)
                lifts = 1 + options[(resting[options] + moved - 0.02 * (options - before)).argmax()]
                path.stance[lifts : lifts + _STEP_FRAMES] = False


def overlap_stances(feet: list[FootPath]) -> None:
    """Keep a foot down one frame longer where another takes over, or the change would be a hop."""
    stance = np.stack([foot.stance for foot in feet])
    handover = stance[:, 1:].any(0) & ~(stance[:, 1:] & stance[:, :-1]).any(0)
    for foot, was_down in zip(feet, stance[:, :-1], strict=True):
        foot.stance[1:] |= handover & was_down


def plant(path: FootPath, anchors: np.ndarray, anchored: np.ndarray) -> FootPath:
    """Pin each stance; one that has an anchor (x, y, z, yaw) in some frame is pinned there."""
    loose = np.column_stack([path.pos, path.yaw])
    pinned, stance, frames = loose.copy(), path.stance, np.arange(len(loose))
    if not stance.any():
        return path
    for start, stop in runs(stance):
        given = start + np.flatnonzero(anchored[start:stop])
        place = anchors[given[0]].copy() if len(given) else np.median(loose[start:stop], axis=0)
        place[3] += 2 * np.pi * np.round((loose[start, 3] - place[3]) / (2 * np.pi))
        pinned[start:stop] = place * [1, 1, 0, 1]
    shifts = (pinned - loose)[stance]
    moved = loose + np.column_stack([np.interp(frames, frames[stance], s) for s in shifts.T])
    tilt = np.where(stance, 0.0, path.pitch)
    for start, stop in runs(~stance):
        height = min(_STEP_HEIGHT, 0.012 * (stop - start))
        moved[start:stop, 2] = np.maximum(moved[start:stop, 2], height * arch(stop - start))
        tilt[start:stop] *= np.minimum(1, 1.5 * arch(stop - start))
    return FootPath(moved[:, :3], moved[:, 3], tilt, stance)
