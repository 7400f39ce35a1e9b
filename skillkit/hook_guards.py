"""Registering a plugin's hooks so that each mistake in them names the plugin, hook and line."""

import functools
import inspect
from collections.abc import Callable
from difflib import get_close_matches
from types import SimpleNamespace
from typing import Any

from torch import Tensor

from skillkit import hooks
from skillkit.errors import SkillkitError, blame, unknown
from skillkit.motion.edits import Edit
from skillkit.motion.guidance import Guidance
from skillkit.plugin_sources import Plugin
from skillkit.scene.bodies import Scene

SPECS = {name: spec for name, spec in vars(hooks).items() if hasattr(spec, "skillkit_spec")}


def guarded_hooks(plugin: Plugin) -> SimpleNamespace:
    found = {}
    for name, function in vars(plugin.module).items():
        options = getattr(function, "skillkit_impl", None) if inspect.isfunction(function) else None
        if options is None and not (name in SPECS and inspect.isfunction(function)):
            continue
        hook = (options or {}).get("specname") or name
        if problem := _declaration_problem(hook, function, marked=options is not None):
            raise _located(plugin, hook, function, problem)
        found[name] = _guarded(plugin, hook, function)
    return SimpleNamespace(**found)


def _declaration_problem(hook: str, function: Any, *, marked: bool) -> SkillkitError | None:
    if not marked:
        return SkillkitError("It needs the decorator @hookimpl.")
    if hook not in SPECS:
        return unknown("hook", hook, SPECS)
    offered = inspect.signature(SPECS[hook]).parameters
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in offered:
            return unknown("argument", name, offered)
        if parameter.default is not parameter.empty or parameter.kind is parameter.KEYWORD_ONLY:
            return SkillkitError(f"Its argument {name!r} must be a plain one, with no default.")
    return None


def missing_hook(plugin: Plugin, hook: str) -> SkillkitError:
    alike = get_close_matches(hook, vars(plugin.module), n=1, cutoff=0.8)
    hint = f" Is {alike[0]!r} meant to be it?" if alike else ""
    return SkillkitError(f"The skill {plugin.name!r} ({plugin.file}) lacks the hook {hook}.{hint}")


def _located(plugin: Plugin, hook: str, function: Any, error: Exception) -> SkillkitError:
    what = f"In the hook {hook} of {plugin.name!r}"
    return blame(what, error, plugin.file, function.__code__.co_firstlineno)


def _guarded(plugin: Plugin, hook: str, function: Callable[..., Any]) -> Callable[..., Any]:
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            result = function(*arguments)
            _check_result(hook, result, dict(zip(names, arguments, strict=True)))
        except Exception as error:
            raise _located(plugin, hook, function, error) from error
        return result

    return call


def _check_result(hook: str, result: Any, arguments: dict[str, Any]) -> None:
    """pluggy takes None for "no answer", so a forgotten `return` would pick the default."""

    def require(holds: bool, expected: str, found: Any = result) -> None:
        if not holds:
            shown = f"shape {tuple(found.shape)}" if isinstance(found, Tensor) else repr(found)[:80]
            raise SkillkitError(f"It must return {expected}, not {shown}.")

    def require_batch(tensor: Any, dimensions: int) -> None:
        rows = arguments["state"].time if "state" in arguments else None
        rows = arguments["history"].lengths if "history" in arguments else rows
        batched = isinstance(tensor, Tensor) and tensor.ndim == dimensions
        expected = "(envs,)" if dimensions == 1 else "(envs, size)"
        require(batched and (rows is None or len(rows) == len(tensor)), f"shape {expected}", tensor)

    if hook == "synthesize_scene":
        require(isinstance(result, Scene), "a Scene")
    elif hook == "build_guidance":
        require(isinstance(result, Guidance), "a Guidance")
    elif hook == "optimize_base_trajectory":
        listed = isinstance(result, list | tuple) and all(isinstance(e, Edit) for e in result)
        require(listed, "a list of edits")
    elif hook == "filter_trajectory":
        require(result is None or isinstance(result, str), "a reason or None")
    elif hook.startswith("extra_"):
        require(isinstance(result, dict), "a dict of named tensors")
        for term in result.values():
            require_batch(term, 2 if hook == "extra_observations" else 1)
    else:
        require_batch(result, 1)
