"""Reading any motion file as a robot's trajectory."""

import inspect
from dataclasses import replace
from pathlib import Path

import numpy as np

from skillkit.discovery import load_entry_point
from skillkit.errors import SkillkitError, blame, unknown
from skillkit.formats.free_waist import WAIST_JOINTS, lock_waist
from skillkit.formats.interface import (
    HumanMotion,
    MotionFormat,
    Request,
    full_name,
    load_format,
    working_formats,
)
from skillkit.formats.limits import check_bytes, check_timing, numbers
from skillkit.formats.physics import TO_Z_UP, rate_disagrees, rate_of_free_fall
from skillkit.formats.poses import check_angles, joined, with_joints, without_flips
from skillkit.formats.trajectory import Trajectory
from skillkit.robots.kinematics import centre_of_mass, site_frames
from skillkit.robots.model import Robot


def read_motion(
    path: str | Path,
    *,
    format: str | None = None,
    fps: float | None = None,
    robot: Robot | None = None,
    up: str | None = None,
    sample: int | None = None,
) -> Trajectory:
    """A motion file as poses of the robot's body, by default the G1's, with notes on the reading.

    `format`, `fps` and `up` (an axis, such as "y") describe the file, where it does not show
    them itself. `sample` picks one motion from a file of several.
    """
    path, up = Path(path), up and up.lower()
    if up and up not in TO_Z_UP:
        raise unknown("up axis", up, TO_Z_UP)
    if not path.is_file():
        raise SkillkitError(f"There is no motion file at {path}.")
    request = Request(robot or load_entry_point("robot", "g1")(), fps, up, sample)
    try:
        if not path.stat().st_size:
            raise SkillkitError("It is empty. Export it again.")
        check_bytes(path.stat().st_size)
        name = full_name(format, path) if format else _detect(path)
        motion = _read_as(name, path, request)
        if isinstance(motion, HumanMotion):
            from skillkit.formats.humans import retargeted

            motion = retargeted(motion, request)
        else:
            motion = _fitted(motion, request)
    except OSError as error:
        raise SkillkitError(f"Cannot read {path}: {error.strerror}.") from error
    except SkillkitError as error:
        raise SkillkitError(f"{path}: {error}") from error
    return replace(motion, notes=(f"Read {path.name} as {name}.", *motion.notes))


def motion_files(path: str | Path) -> list[Path]:
    """The file itself, or the motion files under a folder. Damaged ones are among them."""
    path = Path(path)
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise SkillkitError(f"There is no motion file or folder at {path}.")
    formats = working_formats()[0]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and any(answer is not False for answer in _claims(formats, file).values())
    ]
    if not files:
        suffixes = sorted({suffix for each in formats.values() for suffix in each.suffixes})
        raise SkillkitError(f"{path} holds no motion file ({', '.join(suffixes)}).")
    return files


def _claims(formats: dict[str, MotionFormat], path: Path) -> dict[str, bool | Exception]:
    """What each format with the file's suffix makes of it."""
    answers: dict[str, bool | Exception] = {}
    for name, each in formats.items():
        if path.suffix.lower() in each.suffixes:
            try:
                answers[name] = bool(each.recognises(path))
            except (SkillkitError, OSError) as error:
                answers[name] = error
            except Exception:  # one plugin's fault must not keep a file from the others
                answers[name] = False
    return answers


def _detect(path: Path) -> str:
    formats, faults = working_formats()
    claims = _claims(formats, path)
    takers = [name for name, answer in claims.items() if answer is True]
    if len(takers) > 1:
        raise SkillkitError(f"It could be {' or '.join(takers)}. Say which with --format.")
    if takers or len(claims) == 1:  # its reader can say what is wrong
        return (takers or list(claims))[0]
    for answer in claims.values():
        if isinstance(answer, Exception):
            raise answer
    advice = f"No format recognises it. Give --format, one of: {', '.join(formats)}."
    raise SkillkitError(" ".join([advice, *faults]))


def _read_as(name: str, path: Path, request: Request) -> Trajectory | HumanMotion:
    read = load_format(name).read
    try:
        motion = read(path, request)
    except SkillkitError, OSError:
        raise
    except Exception as error:
        source = inspect.getfile(read) if inspect.isfunction(read) else name
        raise blame(f"The format {name!r} failed", error, Path(source)) from error
    if not isinstance(motion, Trajectory | HumanMotion):
        raise SkillkitError(f"The format {name!r} must return a Trajectory or a HumanMotion.")
    return replace(motion, fps=float(motion.fps if request.fps is None else request.fps))


def _fitted(motion: Trajectory, request: Request) -> Trajectory:
    """The motion with just the joints of the robot's body."""
    body, notes = request.robot.body, list(motion.notes)
    poses = numbers("poses", motion.poses, None, 7 + len(motion.joint_names))
    check_timing(len(poses), motion.fps)
    motion = replace(motion, poses=joined(*np.split(poses, [3, 7], axis=1)))
    poses = with_joints(motion, body.joint_names)
    check_angles(body, poses)
    spare = set(motion.joint_names) - set(body.joint_names)
    if spare >= set(WAIST_JOINTS) and with_joints(motion, WAIST_JOINTS)[:, 7:].any():
        poses, note = lock_waist(motion, body)
        notes.append(note)
    if others := sorted(spare - set(WAIST_JOINTS)):
        notes.append(f"Left out {len(others)} joints that the body lacks, such as {others[0]}.")
    falling = rate_of_free_fall(centre_of_mass(body, poses), site_frames(body, poses)[0])
    if falling and rate_disagrees(motion.fps, falling):
        notes.append(f"Check --fps: the jumps fall with gravity only at about {falling:.0f} fps.")
    return Trajectory(motion.fps, without_flips(poses), body.joint_names, tuple(notes))
