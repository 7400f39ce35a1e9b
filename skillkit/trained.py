"""A trained policy together with the skill that it was trained for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.config import Overrides, override
from skillkit.discovery import installed
from skillkit.errors import SkillkitError, unknown
from skillkit.learn.course import build_environment, default_envs
from skillkit.learn.environment import Environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.plugin_sources import require_consent
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import Run
from skillkit.skill_course import SkillCourse


def policy_file(run: Origin) -> Path:
    """`run` is a run folder, a policy file, or a skill (name or folder) for its shipped policy."""
    path = Path(run).expanduser()
    if _is_skill(run):
        shipped = LoadedSkill(run).shipped_policy
        if not shipped.exists():
            raise SkillkitError(f"The skill {run} ships no policy. Train one: skillkit train {run}")
        return shipped
    if not path.exists():
        raise unknown("run folder or skill", str(run), installed("skill"))
    if path.is_dir() and not Run(path).policy_file.exists():
        raise SkillkitError(f"{path} holds no policy. A run has one from its first validation on.")
    return (Run(path).policy_file if path.is_dir() else path).resolve()


def _is_skill(run: Origin) -> bool:
    path = Path(run).expanduser()
    is_plugin_folder = (path / "pyproject.toml").exists() and not Run(path).record_file.exists()
    return run in installed("skill") or is_plugin_folder


@dataclass(frozen=True)
class Trained:
    file: Path
    policy: Policy
    skill: LoadedSkill

    @classmethod
    def load(
        cls,
        run: Origin,
        settings: Overrides | None = None,
        skill: Origin | None = None,
        extensions: Sequence[Origin] = (),
    ) -> "Trained":
        """With the settings that it was trained under, changed by `settings`."""
        file = policy_file(run)
        policy = Policy.load(file)
        about = policy.about
        if about["skill"] is None:
            raise SkillkitError(f"{run} is a general tracker. Start a skill from it with --init.")
        origin = skill or (
            run if _is_skill(run) else require_consent(about["skill"], "skill", "--skill")
        )
        extensions = extensions or [
            require_consent(e, "extension", "--with") for e in about["with"]
        ]
        loaded = LoadedSkill(origin, about["config"], extensions)
        loaded.config = override(loaded.config, settings)
        return cls(file, policy, loaded)

    @property
    def notes(self) -> list[str]:
        if self.policy.about["source"] == self.skill.source_digest:
            return []
        return [
            f"The source of {self.skill.name!r} differs from what this policy was trained with."
        ]

    def environment(self, episodes: Sequence[Episode], engine: str) -> Environment:
        """The batch's size is fixed, so that Genesis compiles once and episodes replay alike."""
        environment = build_environment(
            SkillCourse(self.skill), episodes, engine, default_envs(engine)
        )
        self.policy.require_layout(environment.actor_layout, environment.rollout.action_names)
        self.policy.to(environment.rollout.device)
        return environment
