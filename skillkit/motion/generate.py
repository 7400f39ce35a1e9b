"""From a plan to a reference: prior, retargeting, IK. Results are cached by content."""

import copy
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from skillkit.caches import cache_dir, fingerprint
from skillkit.errors import SkillkitError
from skillkit.motion.assemble import assemble
from skillkit.motion.edits import Edit
from skillkit.motion.flights import bear_weight
from skillkit.motion.plan import PLAN_FPS, Plan
from skillkit.motion.priors import Prior
from skillkit.motion.reference import Reference
from skillkit.robots.kinematics import standing_pose
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene


def edited_plan(plan: Plan, edits: Sequence[Edit]) -> Plan:
    edited = copy.deepcopy(plan, {id(plan.robot): plan.robot, id(plan.scene): plan.scene})
    for edit in edits:
        edit.apply(edited)
    return edited


def generate(
    plan: Plan,
    edited: Plan,
    prior: Prior,
    seed: Sequence[int],
    start: np.ndarray | None = None,
) -> Reference:
    """The prior follows `plan` and IK `edited`, from the body pose `start`, by default standing."""
    robot = plan.robot
    start = standing_pose(robot.body) if start is None else start
    if plan.seconds > prior.max_seconds:
        raise SkillkitError(
            f"The guidance lasts {plan.seconds:g} s, and the prior makes motions of up to "
            f"{prior.max_seconds:g} s. Shorten `seconds`."
        )
    if prior.fps != PLAN_FPS or prior.skeleton not in (robot.name, robot.human.skeleton):
        raise SkillkitError(
            f"The {robot.name} needs a prior on the skeleton {robot.human.skeleton!r} or "
            f"{robot.name!r} at {PLAN_FPS} fps, not {prior.skeleton!r} at {prior.fps} fps."
        )
    geometry = [(body.topology(), body.keep_out) for body in plan.scene.bodies]
    contents = [vars(p) | {"robot": _digest(robot), "scene": geometry} for p in (plan, edited)]
    key = fingerprint(_pipeline_digest(), prior.fingerprint, contents, list(seed), start)
    path = cache_dir("references") / f"{key}.safetensors"
    try:
        return Reference.load(path)
    except SkillkitError:  # absent, or damaged and so made again
        reference = _solve(plan, edited, prior, np.random.default_rng(seed), start)
    reference.save(path)
    return reference


def _solve(
    plan: Plan, edited: Plan, prior: Prior, rng: np.random.Generator, start: np.ndarray
) -> Reference:
    from skillkit.motion import retarget  # JAX is slow to import, and a cache hit needs none
    from skillkit.motion.refine import refine

    body = plan.robot.body
    if prior.skeleton == body.name:
        poses = prior.sample(plan.prompt, *retarget.robot_controls(plan, start), rng)
        draft = retarget.draft_from_robot(body, poses)
    else:
        human = prior.sample(plan.prompt, *retarget.human_controls(plan, prior.rest), rng)
        draft = retarget.draft_from_human(body, human, prior.rest)
    return assemble(edited, *refine(draft, edited, start))


def retarget_human(robot: Robot, positions: np.ndarray, rest: np.ndarray) -> Reference:
    """A recorded or generated human motion (frames, 22, 3) at 20 fps, as the robot's reference."""
    from skillkit.motion.refine import refine
    from skillkit.motion.retarget import draft_from_human

    plan = Plan(robot.body, Scene(), "", len(positions))
    problem, guess, feet = draft_from_human(robot.body, positions, rest)
    bear_weight(feet, positions, rest)
    return assemble(plan, *refine((problem, guess, feet), plan, None, steadied=True))


@cache
def _digest(robot: Robot) -> str:
    return fingerprint(robot)


@cache
def _pipeline_digest() -> str:
    """Any change to the code that makes references makes the cached ones stale."""
    package = Path(__file__).parents[1]
    sources = [p for part in ("motion", "robots", "scene") for p in (package / part).rglob("*.py")]
    return fingerprint([path.read_bytes() for path in sorted(sources)])
