"""Settling the unit, up axis and frame rate of a person's motion from how bodies are and move.

Positions are (frames, sides, joints of a side, 3), with the left side first.
"""

import numpy as np

from skillkit.errors import SkillkitError
from skillkit.formats.physics import TO_Z_UP, rate_disagrees, rate_of_free_fall
from skillkit.motion.footsteps import runs

HIP, KNEE, ANKLE, TOE, SHOULDER, ELBOW, WRIST = range(7)
# For each bone: its ends, and its shortest and longest as a share of the leg.
_BONES = {
    "thigh": (HIP, KNEE, 0.35, 0.65),
    "shin": (KNEE, ANKLE, 0.35, 0.65),
    "foot": (ANKLE, TOE, 0.04, 0.45),
    "upper arm": (SHOULDER, ELBOW, 0.15, 0.6),
    "forearm": (ELBOW, WRIST, 0.1, 0.55),
    "trunk": (HIP, SHOULDER, 0.35, 1.2),
}
_MASSES = np.array([0.2, 0.075, 0.03, 0.007, 0.14, 0.03, 0.018])  # of the body, about each joint
_USUAL_UP, _USUAL_RATES = "y", (20, 24, 25, 30, 50, 60, 100, 120, 200, 240)
_SLOWEST_STEP = 1.0  # seconds that a foot is in the air


def leg_length(joints: np.ndarray) -> float:
    """In the file's unit. Also checks that the joints are a person's."""
    lengths = {
        name: np.linalg.norm(joints[:, :, end] - joints[:, :, start], axis=-1)
        for name, (start, end, *_) in _BONES.items()
    }
    leg = float(np.median(lengths["thigh"] + lengths["shin"]))
    for name, (*_, shortest, longest) in _BONES.items():
        low, high = np.quantile(lengths[name], [0.1, 0.9])
        if not shortest * leg < low <= high < longest * leg:
            raise SkillkitError(
                f"Its {name} is {low:.3g} to {high:.3g} long and its leg {leg:.3g}, which is no "
                "person's. Check the names or the order of the joints."
            )
        if len(bad := np.argwhere(lengths[name] < 0.1 * low)):
            raise SkillkitError(f"Its {name} has no length in frame {bad[0, 0]}. Cut that frame.")
    return leg


def leading_poses(joints: np.ndarray) -> int:
    """How many frames at the start are a calibration pose, or a filter's smear of one."""
    if len(joints) < 10:
        return 0
    jolts = np.linalg.norm(np.diff(joints[:200], 2, axis=0), axis=-1).max((1, 2))
    usual, opening = np.quantile(jolts, 0.75), jolts[: min(10, len(jolts) // 3)]
    if opening[:2].max() < 0.1 + 3 * usual:
        return 0
    return int(np.flatnonzero(opening > 0.02 + 2 * usual)[-1]) + 1


def up_axis(joints: np.ndarray) -> str:
    """The axis along which the person stands, or else the one whose zero they rest on."""
    trunk = (joints[:, :, SHOULDER] - joints[:, :, ANKLE]).mean((0, 1))
    standing = [axis for axis, turn in TO_Z_UP.items() if trunk @ turn[2] > 0.9]
    resting = []
    for axis, turn in TO_Z_UP.items():
        lowest = (joints @ turn[2]).min((1, 2))
        if np.abs(np.quantile(lowest, [0.05, 0.5]) - 0.03).max() < 0.1:
            resting.append(axis)
    seated = [axis for axis in resting if trunk @ TO_Z_UP[axis][2] > 0.6 and axis != _USUAL_UP]
    if standing == [_USUAL_UP] or (_USUAL_UP in resting and not standing + seated):
        return _USUAL_UP
    # Someone who stands along another axis may as well be lying down, if low enough for that.
    lying = [axis for axis in resting if np.quantile(joints @ TO_Z_UP[axis][2], 0.95) < 0.45]
    if standing and (set(standing) & set(resting) or not lying) and _USUAL_UP not in lying:
        return standing[0]
    if len(resting) == 1:
        return resting[0]
    options = " or ".join(f"--up {axis}" for axis in sorted({*standing, *resting}) or "yz")
    raise SkillkitError(f"The motion does not show which axis is up. Give {options}.")


def is_mirrored(joints: np.ndarray) -> bool:
    """Left-handed axes make the toes point behind the hips."""
    across = joints[:, 0, HIP] - joints[:, 1, HIP]
    forward = np.cross(across[:, None], joints[:, :, KNEE] - joints[:, :, ANKLE])
    return bool(np.mean((forward * (joints[:, :, TOE] - joints[:, :, ANKLE])).sum(-1) < 0) > 0.8)


def true_rate(joints: np.ndarray, fps: float, given: bool) -> tuple[float, tuple[str, ...]]:
    """Exporters often write their default rate, which is a whole factor off."""
    centre = np.einsum("fsjx,j->fx", joints, _MASSES)
    falling = rate_of_free_fall(centre, joints.reshape(len(joints), -1, 3))
    if falling is None:
        return fps, () if given else _slow_steps(joints, fps)
    if not rate_disagrees(fps, falling):
        return fps, ()
    fault = f"the jumps fall with gravity at about {falling:.0f} fps, not {fps:g}"
    if given:
        return fps, (f"Check --fps: {fault}.",)
    multiple = fps * round(falling / fps) if falling > fps else fps / round(fps / falling)
    if abs(multiple / falling - 1) > 0.15 or round(multiple) not in _USUAL_RATES:
        raise SkillkitError(f"Its rate is in doubt: {fault}. Give the true one with --fps.")
    return multiple, (f"Took {multiple:g} fps instead, since {fault}. --fps overrides this.",)


def _slow_steps(joints: np.ndarray, fps: float) -> tuple[str, ...]:
    """Without a jump there is no clock, but a step seldom takes a second."""
    seconds = []
    for path in joints[:, :, ANKLE].swapaxes(0, 1):
        pace = np.linalg.norm(np.diff(path, axis=0), axis=-1)
        swings = runs(pace > 0.2 * np.quantile(pace, 0.95))
        seconds += [(stop - start) / fps for start, stop in swings if pace[start:stop].sum() > 0.5]
    if len(seconds) < 2 or np.median(seconds) < _SLOWEST_STEP:
        return ()
    return (f"Check --fps: a step takes {np.median(seconds):.1f} s, and usually about 0.45 s.",)
