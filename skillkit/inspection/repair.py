"""From a motion as a file gives it to a reference that the robot can follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from skillkit.errors import unknown
from skillkit.formats.trajectory import Trajectory
from skillkit.inspection import steps as mend
from skillkit.inspection.causes import CAUSES, at_fault, excess
from skillkit.inspection.motion import Motion
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.kinematics import link_frames
from skillkit.robots.model import Robot

REPAIRS = ("hold", "smooth", "ground", "plant", "balance", "slow")
_LEAST_GAIN, _NEGLIGIBLE_SECONDS = 0.2, 0.01


@dataclass(frozen=True)
class _Step:
    apply: Callable[[Motion, np.ndarray], Motion]
    mends: tuple[str, ...]
    done: str


_STEPS = {  # in the order that they run
    "clamp": _Step(mend.clamp, ("joint_limits",), "Kept the joints within their limits"),
    "low_pass": _Step(mend.low_pass, ("jitter",), "Filtered out jitter"),
    "smooth": _Step(mend.smooth, ("jitter",), "Smoothed the motion"),
    "ground": _Step(mend.ground, ("floating", "penetration"), "Put the motion on the floor"),
    "slow": _Step(mend.slow, ("joint_speed", "torque"), "Slowed what exceeds the motors' limits"),
    "plant": _Step(
        mend.plant,
        ("foot_slide", "penetration", "self_collision"),
        "Planted the feet and cleared collisions",
    ),
    "balance": _Step(mend.balance, ("balance", "flight"), "Restored balance"),
    "hold": _Step(mend.hold, (), "Held the first pose"),
}


def repair(
    trajectory: Trajectory, robot: Robot, steps: Sequence[str] | None = None
) -> tuple[Reference, list[str]]:
    """The motion as a reference, and a sentence for each change.

    Named `steps` apply to the whole motion. Without any list, each repair applies around the
    faults that it mends, and is kept only if it helps.
    """
    given = Motion.of(trajectory, robot)
    motion, changes = repaired(given, steps)
    return motion.as_reference(given), changes


def repaired(motion: Motion, steps: Sequence[str] | None = None) -> tuple[Motion, list[str]]:
    for name in steps or ():
        if name not in REPAIRS:
            raise unknown("repair", name, REPAIRS)
    changes = []
    for name, step in _STEPS.items():
        if steps is None:
            mended = _if_needed(step, motion)
        else:
            mended = step.apply(motion, np.ones(len(motion.poses), bool)) if name in steps else None
        if mended and (amount := _amount(motion, mended)):
            motion = mended
            changes.append(f"{step.done}: {amount}.")
    return motion, changes


def _if_needed(step: _Step, motion: Motion) -> Motion | None:
    if not step.mends or excess(motion.measures, *step.mends) < _NEGLIGIBLE_SECONDS:
        return None
    mended = step.apply(motion, at_fault(motion.measures, *step.mends))
    before, after = motion.measures, mended.measures
    helps = excess(after, *step.mends) < (1 - _LEAST_GAIN) * excess(before, *step.mends)
    return mended if helps and excess(after, *CAUSES) < excess(before, *CAUSES) else None


def _amount(before: Motion, after: Motion) -> str | None:
    if added := len(after.poses) - len(before.poses):
        return f"it lasts {added / REFERENCE_FPS:.2f} s longer"
    first, second = (link_frames(m.robot, m.poses)[..., 3].numpy() for m in (before, after))
    moved = 100 * np.linalg.norm(second - first, axis=-1)
    turned = np.abs(after.poses - before.poses)[:, 7:].max()
    if max(moved.max(), turned) < 1e-3:
        return None
    links = f"links moved {moved.mean():.1f} cm on average and {moved.max():.1f} cm at most"
    return links + f", and joints up to {turned:.2f} rad" * bool(turned >= 0.005)
