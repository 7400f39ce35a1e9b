"""Importing a plugin: an installed one by name, or a folder or file by its path."""

import importlib.util
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from skillkit.caches import cache_dir, fingerprint
from skillkit.discovery import installed, load_entry_point
from skillkit.errors import NotFoundError, SkillkitError, blame
from skillkit.storage import write_bytes


@dataclass(frozen=True)
class Plugin:
    name: str
    origin: str  # what finds it again: its installed name, or its absolute path
    module: ModuleType

    @property
    def file(self) -> Path:
        return Path(self.module.__file__ or "")

    def sources(self) -> dict[str, bytes]:
        folder = self.file.parent
        files = sorted(folder.rglob("*.py")) if self.file.stem == "__init__" else [self.file]
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def load_plugin(kind: str, origin: str | Path) -> Plugin:
    """An installed name wins over a folder of that name; write `./name` for the folder."""
    name, path = str(origin), Path(origin).expanduser().resolve()
    is_path = isinstance(origin, Path) or name != Path(name).name or name.endswith(".py")
    if not is_path and (name in installed(kind) or not path.exists()):
        module = load_entry_point(kind, name)
        if not isinstance(module, ModuleType):
            raise SkillkitError(f"The entry point of {name!r} must name a module, with no colon.")
        return Plugin(name, name, module)
    name, file = (path.stem, path) if path.is_file() else _declared_in(path, kind)
    plugin = Plugin(name, str(path), _imported(name, file))
    if not _consent_file(plugin.origin).exists():
        write_bytes(_consent_file(plugin.origin), plugin.origin.encode())
    return plugin


def require_consent(origin: str, kind: str, option: str) -> str:
    """A run may only bring in code that is installed, or that the user has named before."""
    if origin in installed(kind) or _consent_file(origin).exists():
        return origin
    raise SkillkitError(
        f"This was trained with the {kind} {origin!r}, which is not installed. Install it, or "
        f"name its folder with {option} if you trust its code."
    )


def _consent_file(origin: str) -> Path:
    return cache_dir("named-plugins") / fingerprint(origin)


def _declared_in(folder: Path, kind: str) -> tuple[str, Path]:
    group, manifest = f"skillkit.{kind}s", folder / "pyproject.toml"
    try:
        project = tomllib.loads(manifest.read_text(encoding="utf-8-sig")).get("project", {})
    except (OSError, ValueError) as error:
        raise NotFoundError(f"{folder} is not a plugin's folder: {error}.") from error
    entries = project.get("entry-points", {}).get(group, {})
    if len(entries) != 1:
        raise SkillkitError(f"{manifest} must declare one entry point in the group {group!r}.")
    ((name, module),) = entries.items()
    for base in (folder, folder / "src"):
        for ending in ("/__init__.py", ".py"):
            if (file := base / (module.replace(".", "/") + ending)).is_file():
                return name, file
    raise SkillkitError(f"{manifest} names the module {module!r}, which is not in {folder}.")


def _imported(name: str, file: Path) -> ModuleType:
    """Under a name of its own, so that an installed plugin of the same name is not disturbed."""
    spec = importlib.util.spec_from_file_location(f"skillkit_local_{fingerprint(file)}", file)
    if spec is None:
        raise SkillkitError(f"{file} is not a Python file or a plugin's folder.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    base = str(file.parents[file.stem == "__init__"])
    sys.path.insert(0, base)  # for the plugin's imports of its own modules
    try:
        # Compiled afresh: cached bytecode misses an edit of equal size within the same second.
        exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise blame(f"The plugin {name!r} failed to load", error, file) from error
    finally:
        sys.path.remove(base)
    return module
