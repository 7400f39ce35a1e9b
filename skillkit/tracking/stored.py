"""The motions of a run, kept in its folder and presented to the pipeline as a skill."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkit.config import Overrides
from skillkit.errors import SkillkitError
from skillkit.motion.reference import Reference
from skillkit.plugin_sources import Plugin
from skillkit.plugins import LoadedSkill, Origin
from skillkit.tracking import plugin

TRACKED = "(tracked motions)"  # in place of a skill's name, which cannot have brackets


@dataclass(frozen=True)
class Motion:
    name: str  # the file's, or the prompt
    digest: str  # of what was asked for
    reference: Reference
    prompt: str = ""
    notes: Sequence[str] = ()  # what was read, and what was changed


class TrackedMotions(LoadedSkill):
    def __init__(
        self, run: Path | None, settings: Overrides | None = None, extensions: Sequence[Origin] = ()
    ) -> None:
        super().__init__(Plugin("track", TRACKED, plugin), settings, extensions)
        if run is None:
            return
        files = sorted((run / "motions").glob("*.safetensors"))
        if not files:
            raise SkillkitError(
                f"The motions that this policy tracks are missing from {run / 'motions'}. "
                "Keep the policy in its run folder."
            )
        stored = map(Reference.load_with_notes, files)
        self.motions = [(notes["prompt"], reference) for reference, notes in stored]

    @property
    def source_digest(self) -> str:
        """Of the extensions alone: upgrading skillkit must not orphan a run."""
        return self._digest_of(self.extensions)


def store_motions(run: Path, motions: Sequence[Motion]) -> None:
    for index, motion in enumerate(motions):
        notes: dict[str, Any] = {"name": motion.name, "prompt": motion.prompt}
        path = run / "motions" / f"{index:05}.safetensors"
        if not path.exists():  # a resumed run keeps what it has trained on
            motion.reference.save(path, **notes, notes=list(motion.notes))
