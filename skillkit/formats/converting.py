"""Writing a motion file again in another format."""

from pathlib import Path
from typing import Any

from skillkit.errors import SkillkitError
from skillkit.formats.archives import read_npz
from skillkit.formats.interface import full_name, load_format, working_formats
from skillkit.formats.reading import read_motion

_BY_SUFFIX = {".npz": "skillkit", ".csv": "mjlab-csv"}


def convert_motion(
    file: str | Path,
    out: str | Path,
    *,
    format: str | None = None,
    fps: float | None = None,
    to: str | None = None,
    force: bool = False,
    **reading: Any,
) -> dict[str, Any]:
    """Read `file` as `read_motion` does, and write it to `out` in the format `to`.

    By default a .npz gets skillkit's format and a .csv gets mjlab's. Only `force` replaces a file
    that skillkit did not write.
    """
    file, out = Path(file), Path(out)
    name = full_name(to, out) if to else _BY_SUFFIX.get(out.suffix.lower())
    if name is None:
        raise SkillkitError(f"{out} must end in .npz or .csv, unless --to names a format.")
    write = load_format(name).write
    if write is None:
        writers = [name for name, each in working_formats()[0].items() if each.write]
        raise SkillkitError(f"{name} is only read. Give --to one of: {', '.join(writers)}.")
    if out.exists() and file.exists() and out.samefile(file):
        raise SkillkitError(f"{out} is the file to convert. Give --out another name.")
    if out.exists() and not force and not _is_ours(out):
        raise SkillkitError(f"{out} exists. Give --out another name, or --force to replace it.")
    motion = read_motion(file, format=format, fps=fps, **reading)
    write(motion, out)
    return {
        "out": str(out),
        "to": name,
        "frames": len(motion.poses),
        "fps": motion.fps,
        "seconds": motion.seconds,
        "notes": list(motion.notes),
    }


def _is_ours(path: Path) -> bool:
    try:
        return len(read_npz(path, "format", "joint_names")) == 2
    except SkillkitError, OSError:
        return False
