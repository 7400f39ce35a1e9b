"""A skill, loaded: its settings, and its own plugin manager with the core's defaults beneath it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pluggy
from torch import Tensor

from skillkit import default_hooks, hooks
from skillkit.caches import fingerprint
from skillkit.config import Overrides, SkillConfig, override
from skillkit.discovery import installed, load_entry_point
from skillkit.errors import SkillkitError, blame
from skillkit.hook_guards import guarded_hooks, missing_hook
from skillkit.motion.reference import Reference
from skillkit.plugin_sources import Plugin, load_plugin
from skillkit.robots.model import Robot
from skillkit.state import History, State

Origin = str | Path


class LoadedSkill:
    """If it has `motions` (prompts and references), it follows those and dreams none."""

    motions: Sequence[tuple[str, Reference]] = ()

    def __init__(
        self,
        origin: Origin | Plugin,
        settings: Overrides | None = None,
        extensions: Sequence[Origin] = (),
    ) -> None:
        self.plugin = origin if isinstance(origin, Plugin) else load_plugin("skill", origin)
        self.name = self.plugin.name
        self.config = override(_default_config(self.plugin), settings)
        self.extensions = [load_plugin("extension", extension) for extension in extensions]
        manager = pluggy.PluginManager("skillkit")
        manager.add_hookspecs(hooks)
        manager.register(default_hooks)
        for plugin in (self.plugin, *self.extensions):
            manager.register(guarded_hooks(plugin))
        self.hook = manager.hook
        for required in () if self.plugin is origin else ("build_guidance", "sparse_reward"):
            if not getattr(self.hook, required).get_hookimpls():
                raise missing_hook(self.plugin, required)

    @cached_property
    def robot(self) -> Robot:
        robot: Robot = load_entry_point("robot", self.config.robot)()
        return robot

    @property
    def shipped_policy(self) -> Path:
        return self.plugin.file.with_name("policy.safetensors")

    @property
    def source_digest(self) -> str:
        return self._digest_of([self.plugin, *self.extensions])

    @staticmethod
    def _digest_of(plugins: Sequence[Plugin]) -> str:
        return fingerprint([plugin.sources() for plugin in plugins])

    def arguments(self) -> dict[str, Any]:
        """What loads the same skill in another process."""
        return {
            "origin": self.plugin.origin,
            "settings": self.config.model_dump(mode="json"),
            "extensions": [plugin.origin for plugin in self.extensions],
        }

    def blame(self, hook: str, error: Exception) -> SkillkitError:
        """For a mistake in a hook's answer that shows only when the answer is used."""
        function = getattr(self.hook, hook).get_hookimpls()[-1].function
        code = getattr(function, "__wrapped__", function).__code__
        what = f"In the hook {hook} of {self.name!r}"
        return blame(what, error, Path(code.co_filename), code.co_firstlineno)

    def sparse_reward(self, state: State) -> Tensor:
        earned: Tensor = self.hook.sparse_reward(config=self.config, state=state)
        return earned

    def achieved(self, history: History) -> Tensor:
        answer = self.hook.is_success(config=self.config, history=history)
        return (history.at_end(self.sparse_reward) if answer is None else answer) > 0

    def rewards(self, state: State) -> dict[str, Tensor]:
        return self._stacked("extra_rewards", state, {"sparse": self.sparse_reward(state)})

    def observations(self, state: State) -> dict[str, Tensor]:
        return self._stacked("extra_observations", state, {})

    def terminations(self, state: State) -> dict[str, Tensor]:
        terms = self._stacked("extra_terminations", state, {})
        return {name: term > 0 for name, term in terms.items()}

    def _stacked(self, hook: str, state: State, terms: dict[str, Tensor]) -> dict[str, Tensor]:
        for added in reversed(getattr(self.hook, hook)(config=self.config, state=state)):
            for name in added.keys() & terms.keys():
                raise SkillkitError(f"Two plugins answer {hook} with a term {name!r}. Rename one.")
            terms |= added
        return terms


def _default_config(plugin: Plugin) -> SkillConfig:
    declared, where = getattr(plugin.module, "skill", None), f"The skill {plugin.name!r}"
    if not isinstance(declared, hooks.Skill):
        raise SkillkitError(f"{where} ({plugin.file}) needs `skill = Skill(ItsConfig, api=1)`.")
    if declared.api != hooks.API_VERSION:
        raise SkillkitError(
            f"{where} is written for API version {declared.api}, and this skillkit has version "
            f"{hooks.API_VERSION}. Upgrade whichever is older."
        )
    if not (isinstance(declared.config, type) and issubclass(declared.config, SkillConfig)):
        raise SkillkitError(f"{where} ({plugin.file}) must give `Skill` a subclass of SkillConfig.")
    try:
        return declared.config()
    except ValueError as error:
        raise blame(f"{where} needs a default for each setting", error, plugin.file) from error


def list_skills() -> dict[str, list[dict[str, Any]]]:
    """The installed `skills`, and the `broken` ones with what is wrong."""
    found: dict[str, list[dict[str, Any]]] = {"skills": [], "broken": []}
    for name in installed("skill"):
        try:
            skill = LoadedSkill(name)
        except SkillkitError as error:
            found["broken"].append({"name": name, "error": str(error)})
            continue
        summary = (type(skill.config).__doc__ or "").strip().partition("\n")[0]
        trained = skill.shipped_policy.exists()
        found["skills"].append({"name": name, "summary": summary, "trained": trained})
    return found
