"""`new_skill`: a plugin folder that installs, passes its tests and trains as it stands."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from skillkit.discovery import installed
from skillkit.errors import SkillkitError
from skillkit.storage import write_bytes

_TEMPLATES = Path(__file__).parent / "templates"


def new_skill(name: str, *, like: str | Path | None = None, parent: Path = Path()) -> Path:
    """Write `parent/name` from the template, or from the source of the skill `like`."""
    folder, package = Path(parent) / name, f"skillkit_{name}"
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,60}[a-z0-9])?", name) or keyword.iskeyword(name):
        raise SkillkitError(
            f"{name!r} cannot name a skill. Use a lower-case identifier, like door_open."
        )
    if folder.exists() or folder.is_symlink():
        raise SkillkitError(f"{folder} exists already. Choose another name or --dir.")
    if name in installed("skill"):
        raise SkillkitError(f"A skill named {name!r} is installed. Choose another name.")
    for module in (name, package):
        if module in sys.stdlib_module_names or ((spec := find_spec(module)) and spec.origin):
            raise SkillkitError(
                f"{name!r} would shadow the Python module {module}. Choose another name."
            )
    words = {"name": name, "dashed": name.replace("_", "-")}
    words["config"] = name.title().replace("_", "") + "Config"

    def filled(template: str) -> bytes:
        text = (_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")
        return Template(text).substitute(words).encode()

    module_files = _copied(like, words["config"]) if like else {"__init__.py": filled("skill.py")}
    files = {f"{package}/{path}": content for path, content in module_files.items()}
    files |= {path: filled(path) for path in ("pyproject.toml", "README.md")}
    files[f"tests/test_{name}.py"] = filled("test.py")
    for path, content in files.items():
        write_bytes(folder / path, content)
    return folder


def _copied(like: str | Path, config: str) -> dict[str, bytes]:
    """Its code and data, without its policy."""
    from skillkit.plugins import LoadedSkill

    skill = LoadedSkill(like)
    main, files = skill.plugin.file, {}
    if main.stem == "__init__":
        found = (p for p in main.parent.rglob("*") if p.is_file() and p != skill.shipped_policy)
        files = {
            p.relative_to(main.parent).as_posix(): p.read_bytes()
            for p in found
            if p.suffix != ".pyc"
        }
    files["__init__.py"] = main.read_bytes()
    if type(skill.config).__module__ == "skillkit.config":
        return files
    old = re.compile(rf"\b{type(skill.config).__name__}\b".encode())
    return {
        p: old.sub(config.encode(), text) if p.endswith(".py") else text
        for p, text in files.items()
    }
