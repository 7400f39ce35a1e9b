"""`inspect_motion`: whether a robot can follow a motion, and where it cannot."""

from pathlib import Path
from typing import Any

import numpy as np

from skillkit.discovery import load_entry_point
from skillkit.errors import SkillkitError
from skillkit.formats.reading import read_motion
from skillkit.formats.trajectory import Trajectory
from skillkit.inspection.causes import CAUSES, at_fault, grave
from skillkit.inspection.motion import Motion
from skillkit.inspection.plot import check_plot_path, write_plot
from skillkit.inspection.poses import rate
from skillkit.inspection.rehearsal import Rehearsal, has_tracker, rehearse
from skillkit.inspection.repair import repaired
from skillkit.motion.footsteps import runs
from skillkit.motion.reference import REFERENCE_FPS, Reference
from skillkit.robots.model import Robot


def inspect_motion(
    file: str | Path,
    *,
    plot: str | Path | None = None,
    robot: str | Robot = "g1",
    tracker: bool = True,
    **reading: Any,
) -> dict[str, Any]:
    """The faults of a motion file or a dreamed reference, and a verdict on training with it.

    The `verdict` is "sound", "repairable", "hard" or "unfit". `plot` is a picture to write, and
    `tracker` plays the general tracker on the repaired motion. Other arguments go to `read_motion`.
    """
    file = Path(file)
    if plot is not None:
        check_plot_path(Path(plot))
    robot = load_entry_point("robot", robot)() if isinstance(robot, str) else robot
    given, notes = _read(file, robot, reading)
    # A motion that rests on its scene would be pulled off it, and would fall without it.
    free = given.seated is None
    mended, repairs = repaired(given) if free else (given, [])
    playable = tracker and free and has_tracker(robot)
    played = rehearse(mended.as_reference(given)) if playable else None
    unfit = [] if played and played.promising else grave(mended.measures)
    hard = played and played.impassable
    verdict = "unfit" if unfit else "hard" if hard else "repairable" if repairs else "sound"
    if plot is not None:
        write_plot(Path(plot), f"{file.name}: {verdict}", given, mended, played)
    return {
        "verdict": verdict,
        "unfit_for": unfit,
        "seconds": (len(given.poses) - 1) / REFERENCE_FPS,
        **_study_diagnostics(given.poses),
        "causes": _causes(given),
        "repairs": repairs,
        "after_repair": _causes(mended),
        "tracker": played and _played(played, mended),
        "plot": plot and str(plot),
        "notes": notes,
    }


def _read(file: Path, robot: Robot, reading: dict[str, Any]) -> tuple[Motion, list[str]]:
    if file.suffix.lower() != ".safetensors" or reading.get("format"):
        trajectory = read_motion(file, robot=robot, **reading)
        return Motion.of(trajectory, robot), list(trajectory.notes)
    if needless := [name for name, value in reading.items() if value is not None]:
        raise SkillkitError(f"{file} is a reference, which describes itself. Drop --{needless[0]}.")
    reference = Reference.load(file)
    motion = Motion.of(Trajectory(REFERENCE_FPS, reference.poses, reference.joint_names), robot)
    if reference.seated.any():
        note = "The robot sits on its scene, so the motion was neither repaired nor played."
        return Motion(motion.robot, motion.poses, motion.source, reference.seated), [note]
    return motion, ["Inspected without its scene."] * bool(reference.body_poses.size)


def _study_diagnostics(poses: np.ndarray) -> dict[str, float]:
    velocity, joint_velocity = rate(poses[:, :3]), rate(poses[:, 7:])
    return {
        "root_height_range_m": float(np.ptp(poses[:, 2])),
        "root_speed_mps": float(np.linalg.norm(velocity, axis=1).max()),
        "root_acceleration_mps2": float(np.linalg.norm(rate(velocity), axis=1).max()),
        "joint_speed_radps": float(np.abs(joint_velocity).max()),
        "joint_acceleration_radps2": float(np.abs(rate(joint_velocity)).max()),
    }


def _causes(motion: Motion) -> dict[str, dict[str, Any]]:
    """Spans are in the file's own time, whatever slowing did."""
    edges = np.append(motion.source, motion.source[-1]) / REFERENCE_FPS
    found = {}
    for name, cause in CAUSES.items():
        spans = [
            edges[list(run)].round(2).tolist() for run in runs(at_fault(motion.measures, name))
        ]
        found[name] = {
            "peak": float(motion.measures[name].max()),
            "limit": cause.limit,
            "unit": cause.unit,
            "seconds": round(sum((stop - start for start, stop in spans), 0.0), 2),
            "spans": spans,
        }
    return found


def _played(played: Rehearsal, motion: Motion) -> dict[str, Any]:
    def seconds(frame: int) -> float:
        return round(float(motion.source[frame]) / REFERENCE_FPS, 2)

    return {
        "success_rate": played.success_rate,
        "outcomes": dict(played.outcomes),
        "lost_at": None if played.lost_at is None else seconds(played.lost_at),
        "impassable": [[*map(seconds, stretch)] for stretch in played.impassable],
        "seconds": seconds(len(played.error) - 1),
    }
