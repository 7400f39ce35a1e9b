"""`check`: the faults that would otherwise waste a training run."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch

from skillkit.config import Overrides, override
from skillkit.dreams import Purpose, all_rejected, dream_goal
from skillkit.errors import NotFoundError, SkillkitError
from skillkit.goals import GoalRange, Region
from skillkit.learn.course import build_environment
from skillkit.learn.library import Episode
from skillkit.learn.rollout import Rollout
from skillkit.plugins import LoadedSkill, Origin
from skillkit.robots.kinematics import site_frames
from skillkit.skill_course import SkillCourse
from skillkit.state import History, State

_RANDOM_GOALS, _CORNERS = 3, 8
_ASTRAY_METRES, _PRESSING_NM = 0.025, 0.5


def check(
    skill: Origin, *, settings: Overrides | None = None, extensions: Sequence[Origin] = ()
) -> dict[str, Any]:
    """Load the skill, dream the corners of its goal region, and try those references in MuJoCo."""
    problems: list[str] = []
    try:
        loaded = LoadedSkill(skill, extensions=extensions)
    except NotFoundError:
        raise
    except SkillkitError as error:
        return {"ok": False, "problems": [str(error)]}
    loaded.config = override(loaded.config, settings)
    try:
        episodes = _dream_extremes(loaded, problems)
        problems += _physical_problems(loaded, episodes) if episodes else []
    except SkillkitError as error:
        problems.append(str(error))
    return {"ok": not problems, "problems": problems}


def _dream_extremes(skill: LoadedSkill, problems: list[str]) -> list[Episode]:
    episodes, unreachable = [], []
    for index, given in enumerate([{}] * _RANDOM_GOALS + _corners(skill)):
        dream = dream_goal(skill, 0, Purpose.TRAIN, index, given)
        if dream.episode:
            episodes.append(dream.episode)
            continue
        unreachable.append(dream)
        if len(unreachable) == 3:
            break
    for dream in unreachable[:1]:
        message = f"The goal {dream.goal} gets no reference. {all_rejected(dream.draws)}"
        problems.append(_located(skill, "build_guidance", message))
    return episodes


def _corners(skill: LoadedSkill) -> list[dict[str, Any]]:
    """Every field takes each of its own corners at least once."""
    extremes: dict[str, list[Any]] = {}
    for name, field in skill.config:
        if isinstance(field, Region):
            sides = [sorted({axis.low, axis.high}) for axis in (field.x, field.y, field.z)]
            extremes[name] = [np.array(corner) for corner in product(*sides)]
        elif isinstance(field, GoalRange):
            extremes[name] = [field.low, field.high]
    count = min(_CORNERS, max(map(len, extremes.values()), default=0))
    return [{name: ends[i % len(ends)] for name, ends in extremes.items()} for i in range(count)]


def _physical_problems(skill: LoadedSkill, episodes: list[Episode]) -> Iterator[str]:
    rollout = build_environment(SkillCourse(skill), episodes, "mujoco", len(episodes)).rollout
    resting = Rollout(rollout.world, rollout.simulator, episodes, len(episodes), relative=False)
    still = _puppet(resting, moving=False)
    if unsettled := list(_unsettled(still)):
        yield from (_located(skill, "synthesize_scene", message) for message in unsettled)
        return
    if (skill.sparse_reward(still.states[2]) > 0).any():
        yield _located(skill, "sparse_reward", "The reward is already earned at the start.")
    success_hook = "is_success" if skill.hook.is_success.get_hookimpls() else "sparse_reward"
    if skill.achieved(still).any():
        yield _located(skill, success_hook, "A robot that never moves passes the success test.")
    led = _puppet(rollout, moving=True)
    if dropped := list(_dropped(led)):
        yield from (_located(skill, "build_guidance", message) for message in dropped)
    elif not skill.achieved(led).any() and (astray := list(_astray(led))):
        yield from (_located(skill, "build_guidance", message) for message in astray)
    elif not led.ever(lambda state: skill.sparse_reward(state) > 0).any():
        message = "A robot that follows its references exactly never earns the reward."
        yield _located(skill, "sparse_reward", message)
    elif not skill.achieved(led).any():
        message = "A robot that follows its references exactly never passes the success test."
        yield _located(skill, success_hook, message)


def _puppet(rollout: Rollout, *, moving: bool) -> History:
    """Hold the body to the reference, or to its first frame. Fingers and objects obey physics.

    Objects are at their heaviest and joints at their stiffest, with the least friction.
    """
    library, envs = rollout.library, torch.arange(rollout.envs)
    draws = torch.tensor([1.0, 1.0, 0.0])[:, None].expand(len(envs), 3, len(rollout.world.things))
    rollout.start(envs, envs, envs * 0, draws)
    # Joints that press on something are left to their motors, or they could exert no force.
    torques = library.frame(torch.arange(len(library.qpos))).torque.abs().amax(0)
    joints = library.body_joints[(torques < _PRESSING_NM) | (not moving)]
    held, held_rates = [*range(7), *(7 + joints).tolist()], [*range(6), *(6 + joints).tolist()]
    states = [rollout.state]
    for _ in range(int(library.lengths.max()) - 1):
        rollout.advance(torch.zeros(len(envs), len(rollout.action_names)))
        states.append(rollout.state)
        rows = rollout.rows() if moving else library.firsts
        qpos, qvel = rollout.qpos.clone(), rollout.qvel.clone()
        qpos[:, held] = library.qpos[rows][:, held]
        qvel[:, held_rates] = library.qvel[rows][:, held_rates] * moving
        if moving:
            _carry_along(rollout, qpos)
        rollout.simulator.write(envs, qpos, qvel)
    return History(states, library.lengths)


def _carry_along(rollout: Rollout, qpos: torch.Tensor) -> None:
    """Putting a hand back on its reference must not slide it along what it grips."""
    state, robot = rollout.state, rollout.world.robot
    free = [body.name for body in state.scene.bodies if body.free]
    if not free or not robot.hands:
        return
    pose = qpos[:, robot.pose_columns(robot.body.joint_names)]
    shifts = torch.from_numpy(site_frames(robot.body, pose.numpy())[0]).float() - state.site_pos
    squeezing = state.reference.torque.abs().amax(1) > _PRESSING_NM
    closed = dict(zip(robot.moving_hands, (state.reference.closure > 0.5).T, strict=True))
    hands = [robot.site_index(hand) for hand in robot.hands]
    for name in free:
        grips = [state.touching(h, name) & (squeezing | closed.get(h, False)) for h in robot.hands]
        gripped, address = torch.stack(grips, 1)[..., None], rollout.world.addresses[name][0]
        shift = (shifts[:, hands] * gripped).sum(1) / gripped.sum(1).clamp(min=1)
        qpos[:, address : address + 3] += shift


def _unsettled(still: History) -> Iterator[str]:
    first, later = still.states[1], still.states[min(40, len(still.states) - 1)]
    for index, body in enumerate(first.scene.bodies):
        # More than it could bear at rest: its own weight, and that of whatever stands on it.
        bearable = 3 * 9.81 * first.mass.sum(-1) + 1
        others = [name for name in ("floor", *first.scene.names) if name != body.name]
        inside = [part for part in first.robot.parts if first.touching(part, body.name).any()]
        inside += [o for o in others if body.free and (first.force(body.name, o) > bearable).any()]
        thrown = body.free and (still.states[2][body.name].velocity[:, 2] > 0.05).any()
        moved = (later.body_pos - later.body_start)[:, index].norm(dim=-1).max()
        if inside or thrown:
            yield f"{body.name!r} starts in collision with {' and '.join(inside) or 'its support'}."
        elif moved > 0.01:
            yield f"{body.name!r} falls or moves {moved:.2f} m by itself. Stand it on something."


def _dropped(led: History) -> Iterator[str]:
    def errors(state: State) -> torch.Tensor:
        # An arm that is left to its motors sags, and takes what it holds along.
        carriers = [state.robot.site_index(site) for site in (state.robot.root, *state.robot.hands)]
        sag = (state.site_pos - state.reference.site_pos)[:, None, carriers]
        apart = (
            ((state.body_pos - state.reference.body_pos)[:, :, None] - sag).norm(dim=-1).amin(-1)
        )
        return apart + 0.3 * (state.travel - state.reference.travel).abs()

    last = led.states[-1]
    carried = (last.reference.body_pos != last.body_start).any(-1) | (last.reference.travel > 0)
    lost = (led.at_end(errors) > 0.08) & carried
    for body, share in zip(last.scene.bodies, lost.float().mean(0), strict=True):
        if share > 0.75 and "grasp" in last.events and body.mass:
            yield (
                f"The hand cannot hold {body.name!r} at {body.mass.high:g} kg and a friction of "
                f"{body.friction.low:g}. Make it lighter or narrower, or change the grasp."
            )


def _astray(led: History) -> Iterator[str]:
    """Free bodies that physics takes elsewhere than the guidance says, in most references."""
    offsets = led.at_end(lambda state: state.body_pos - state.reference.body_pos)
    apart = led.series(lambda state: (state.body_pos - state.reference.body_pos).norm(dim=-1))
    for index, body in enumerate(led.states[0].scene.bodies):
        miss, env = offsets[:, index].norm(dim=-1).median(0)
        if body.free and miss > _ASTRAY_METRES:
            step = int((apart[:, env, index] > _ASTRAY_METRES).int().argmax())
            since = led.states[step].time[env]
            off = offsets[env, index].double().round(decimals=2).tolist()
            yield (
                f"When the robot follows its reference exactly, {body.name!r} strays from its path "
                f"at {since:.1f} s and ends {off} m from where the guidance moves it. Guide the "
                "hand round it on the way there, and push through its centre."
            )


def _located(skill: LoadedSkill, hook: str, message: str) -> str:
    return str(skill.blame(hook, SkillkitError(message)))
