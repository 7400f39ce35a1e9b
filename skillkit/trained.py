"""A trained policy together with the skill that it was trained for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkit.config import Overrides, override
from skillkit.discovery import installed
from skillkit.errors import SkillkitError, unknown
from skillkit.learn.course import PLAYING_ENVS, build_environment
from skillkit.learn.environment import Environment
from skillkit.learn.library import Episode
from skillkit.learn.policy import Policy
from skillkit.plugin_sources import require_consent
from skillkit.plugins import LoadedSkill, Origin
from skillkit.runs import Run
from skillkit.skill_course import SkillCourse
from skillkit.tracking.stored import TRACKED, TrackedMotions

_DEPLOYABLE = ":deployable"


def policy_file(run: Origin) -> Path:
    """`run` is a run folder, a policy file, or a skill (name or folder) for its shipped policy.

    `SKILL:deployable` is the deployable policy that the skill ships.
    """
    path = Path(run).expanduser()
    if skill := _shipper(run):
        shipped, kind, option = LoadedSkill(skill).shipped_policy, "", ""
        if str(run).endswith(_DEPLOYABLE):
            shipped, kind, option = shipped.with_stem("deployable"), "deployable ", " --deployable"
        if not shipped.exists():
            raise SkillkitError(
                f"The skill {skill} ships no {kind}policy. "
                f"Train one: skillkit train {skill}{option}"
            )
        return shipped
    if not path.exists():
        raise unknown("run folder or skill", str(run), installed("skill"))
    if path.is_dir() and not Run(path).policy_file.exists():
        raise SkillkitError(f"{path} holds no policy. A run has one from its first validation on.")
    return (Run(path).policy_file if path.is_dir() else path).resolve()


def _shipper(run: Origin) -> Origin | None:
    """The skill that `run` names, unless it names a run."""
    run = str(run).removesuffix(_DEPLOYABLE) if str(run).endswith(_DEPLOYABLE) else run
    path = Path(run).expanduser()
    is_plugin_folder = (path / "pyproject.toml").exists() and not Run(path).record_file.exists()
    return run if run in installed("skill") or is_plugin_folder else None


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
    ) -> Trained:
        """With the settings that it was trained under, changed by `settings`."""
        file = policy_file(run)
        policy = Policy.load(file)
        about = policy.about
        if about["skill"] is None:
            raise SkillkitError(f"{run} is a general tracker. Start a skill from it with --init.")
        extensions = extensions or [
            require_consent(e, "extension", "--with") for e in about["with"]
        ]
        loaded: LoadedSkill
        if about["skill"] == TRACKED:
            loaded = TrackedMotions(file.parent, about["config"], extensions)
        else:
            origin = skill or _shipper(run) or require_consent(about["skill"], "skill", "--skill")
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
        """The batch's size is fixed, so that an episode replays exactly as it was evaluated."""
        environment = build_environment(
            SkillCourse(self.skill),
            episodes,
            engine,
            PLAYING_ENVS,
            schedule=self.policy.schedule,
        )
        self.fit(environment)
        return environment

    def fit(self, environment: Environment) -> None:
        self.policy.require_layout(environment.actor_layout, environment.rollout.action_names)
        self.policy.to(environment.rollout.device)
