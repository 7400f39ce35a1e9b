"""The references behind what a user asks to track."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skillkit.caches import fingerprint
from skillkit.config import SkillConfig
from skillkit.discovery import load_entry_point
from skillkit.errors import SkillkitError
from skillkit.formats.reading import motion_files, read_motion
from skillkit.inspection.repair import repair
from skillkit.motion.filters import measure
from skillkit.motion.generate import edited_plan, generate
from skillkit.motion.guidance import Guidance
from skillkit.motion.priors import load_prior
from skillkit.motion.reference import Reference
from skillkit.motion.repertoire import LOOSE_FILTERS
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene
from skillkit.tracking.script import add_script
from skillkit.tracking.stored import Motion

MAX_MOTIONS = 10_000
_LOOKS_LIKE_A_PATH = re.compile(r"^[.~]?[/\\]|^\S*[/\\]\S*$|\w\.[A-Za-z]\w{1,10}$")


def gather_motions(
    sources: Sequence[str | Path],
    config: SkillConfig,
    *,
    seed: int,
    seconds: float,
    repairs: Sequence[str] | None,
    reading: Mapping[str, Any],
) -> Iterator[Motion]:
    """A source that names no file or folder, and does not look as if it should, is a prompt."""
    robot: Robot = load_entry_point("robot", config.robot)()
    files = [file for each in sources if not is_prompt(each) for file in motion_files(_path(each))]
    if not sources or len(files) > MAX_MOTIONS:
        raise SkillkitError(f"Give a prompt, or from 1 to {MAX_MOTIONS:,} motion files.")
    for file in files:
        trajectory = read_motion(file, robot=robot, **reading)
        reference, changes = repair(trajectory, robot, repairs)
        digest = fingerprint(file.read_bytes(), dict(reading), repairs and [*repairs])
        yield Motion(file.name, digest, reference, notes=[*trajectory.notes, *changes])
    for prompt in map(str, filter(is_prompt, sources)):
        yield _dreamed(prompt, robot, config, seed, seconds)


def is_prompt(source: str | Path) -> bool:
    if isinstance(source, Path) or _LOOKS_LIKE_A_PATH.search(source):
        return False
    return not source.strip() or len(source) > 200 or not _path(source).exists()


def _path(source: str | Path) -> Path:
    return Path(source).expanduser()


def _dreamed(prompt: str, robot: Robot, config: SkillConfig, seed: int, seconds: float) -> Motion:
    """The first draw within the tracker's own filters, or else the one least beyond them."""
    if not prompt.strip():
        raise SkillkitError("The prompt is empty. Describe a motion, as in 'a person waves'.")
    prior, guidance = load_prior(config.prior), Guidance(prompt, seconds=seconds)
    rng = np.random.default_rng([seed, 4])
    scripted = getattr(prior, "ignores_order", False)
    edits, unguided = add_script(guidance, robot, rng) if scripted else ([], prompt)
    plan = guidance.plan(robot, Scene())
    edited = edited_plan(plan, edits)
    doubt = getattr(prior, "doubt", lambda prompt: None)(unguided)
    drawn: list[tuple[float, Reference]] = []
    for draw in range(config.draws):
        reference = generate(plan, edited, prior, [seed, draw, 5])
        measured = measure(reference, robot)
        excess = max(value / getattr(LOOSE_FILTERS, name) for name, value in measured.items())
        drawn.append((excess, reference))
        if excess <= 1:
            break
    best = min(drawn, key=lambda pair: pair[0])[1]
    return Motion(
        prompt, fingerprint(prompt, float(seconds)), best, prompt, [doubt] if doubt else []
    )
