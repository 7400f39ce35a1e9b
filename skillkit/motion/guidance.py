"""What a skill asks of a motion, in metres and seconds at the robot's scale."""

from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from skillkit.errors import SkillkitError, unknown
from skillkit.goals import Point
from skillkit.motion.plan import CLOSING_SECONDS, PLAN_FPS, Grip, Plan, ease
from skillkit.robots.kinematics import standing_sites
from skillkit.robots.model import Robot, turn_about
from skillkit.scene.bodies import Z_AXIS, Scene, as_point

_APPROACH_METRES, _APPROACH_SECONDS = 0.1, 0.6
_SWING_FRAMES = 7


def facing(forward: Point = (1, 0, 0), up: Point = (0, 0, 1)) -> np.ndarray:
    """The rotation that points a site's x along `forward`, and its z as near `up` as can be."""
    x = as_point(forward, "`forward`")
    y = np.cross(as_point(up, "`up`"), x)
    if np.linalg.norm(y) < 1e-6:
        raise SkillkitError(f"forward={forward} and up={up} must point different ways.")
    axes = np.stack([x, y, np.cross(x, y)], axis=-1)
    return axes / np.linalg.norm(axes, axis=0)


class Guidance:
    """A prompt and a list of cues. Each method adds a cue and returns the guidance.

    An `end` of None means the end of the motion. A `rotation` comes from `facing`.
    """

    def __init__(self, prompt: str, *, seconds: float) -> None:
        if not 1 <= seconds <= 600:
            raise SkillkitError(f"A motion lasts from 1 to 600 s, not {seconds:g} s.")
        self.prompt, self.seconds = prompt, seconds
        self._cues: list[Callable[[Plan], None]] = []

    def hold(
        self,
        site: str,
        point: Point,
        *,
        start: float,
        end: float | None = None,
        rotation: np.ndarray | None = None,
    ) -> Self:
        """Keep `site` at `point`."""
        place = as_point(point, f"The point for {site!r}")
        return self._add(lambda plan: plan.guide(site, plan.span(start, end), place, rotation))

    def pass_through(
        self, site: str, point: Point, *, at: float, velocity: Point | None = None
    ) -> Self:
        """Have `site` at `point` for an instant, moving at `velocity` if one is given."""
        place = as_point(point, f"The point for {site!r}")
        for step in (0,) if velocity is None else (-1, 0, 1):
            moved = 0 if velocity is None else as_point(velocity, "`velocity`") * step / PLAN_FPS
            time = (round(at * PLAN_FPS) + step) / PLAN_FPS
            self.hold(site, place + moved, start=time, end=time)
        return self

    def follow(
        self, site: str, points: Mapping[float, Point], *, rotation: np.ndarray | None = None
    ) -> Self:
        """Move `site` along straight lines between points, given as `{seconds: point}`.

        After the last one the site is free again.
        """
        stops = [
            (time, as_point(points[time], f"The point at {time} s")) for time in sorted(points)
        ]

        def cue(plan: Plan) -> None:
            for (start, origin), (end, to) in zip(stops, stops[1:] or stops, strict=False):
                frames = plan.span(start, end)
                plan.guide(
                    site, frames, origin + np.outer(ease(len(frames)), to - origin), rotation
                )

        return self._add(cue)

    def arc(
        self,
        site: str,
        point: Point,
        *,
        centre: Point,
        angle: float,
        start: float,
        end: float,
        axis: Point = (0, 0, 1),
    ) -> Self:
        """Swing `site` from `point` by `angle` radians round an `axis` through `centre`."""
        pivot, about = as_point(centre, "`centre`"), facing(axis, (0.36, 0.48, 0.8))[:, 0]
        arm = as_point(point, f"The point for {site!r}") - pivot

        def cue(plan: Plan) -> None:
            frames = plan.span(start, end)
            turns = np.array([turn_about(about, angle * share) for share in ease(len(frames))])
            plan.guide(site, frames, pivot + turns @ arm)

        return self._add(cue)

    def stand(
        self,
        place: Point = (0, 0, 0),
        *,
        start: float = 0.0,
        end: float | None = None,
        yaw: float = 0.0,
    ) -> Self:
        """Stand with the feet side by side round `place` (its z is ignored), facing `yaw`.

        The prior finds the steps that lead there.
        """
        centre, turn = as_point(place, "The place to stand") * [1, 1, 0], turn_about(Z_AXIS, yaw)

        def cue(plan: Plan) -> None:
            robot, frames = plan.robot, plan.span(start, end)
            sites = standing_sites(robot)
            plan.planted[frames] = True
            for foot in robot.feet:
                plan.guide(foot, frames, centre + turn @ sites[robot.site_index(foot)], turn)

        return self._add(cue)

    def walk_to(self, place: Point, *, by: float, start: float = 0.5, yaw: float = 0.0) -> Self:
        """Walk evenly from where the robot last stood, and `stand` at `place` from `by` on."""
        goal = as_point(place, "The place to walk to")

        def cue(plan: Plan) -> None:
            robot, frames = plan.robot, plan.span(start, by)
            origin, soles = standing_sites(robot)[0].copy(), _set_off(plan, frames[0])
            if soles is not None:
                origin[:2] = soles[:, :2].mean(0)
            path = np.linspace(origin, [*goal[:2], origin[2]], len(frames)) - [0, 0, 0.01]
            plan.guide(robot.root, frames[6:-4:4], path[6:-4:4], exact=False)

        return self._add(cue).stand(place, start=by, yaw=yaw)

    def step_to(self, place: Point, *, by: float, start: float = 0.6) -> Self:
        """Like `walk_to`, facing +x, in short steps that never cross: for going sideways or back.

        Each foot steps once a second.
        """
        goal = as_point(place, "The place to step to") * [1, 1, 0]
        if not by - start >= 0.8:
            raise SkillkitError(f"Steps take 0.8 s or more, not from {start:g} s to {by:g} s.")

        def cue(plan: Plan) -> None:
            robot, frames = plan.robot, plan.span(start, by)
            rest = standing_sites(robot)[[robot.site_index(foot) for foot in robot.feet]]
            soles = _set_off(plan, frames[0])
            soles, rounds = rest if soles is None else soles, max(1, round(by - start))
            leading_first = np.argsort(rest @ (soles.mean(0) - goal), kind="stable")
            turns = np.array_split(frames, rounds * len(rest))
            for place_in_line, index in enumerate(leading_first):
                swings = [turn[:_SWING_FRAMES] for turn in turns[place_in_line :: len(rest)]]
                down = np.setdiff1d(frames, np.concatenate(swings))
                share = np.searchsorted([swing[0] for swing in swings], down)[:, None] / rounds
                points = soles[index] + share * (goal + rest[index] - soles[index])
                plan.guide(robot.feet[index], down, points, np.eye(3))

        return self._add(cue).stand(place, start=by)

    def lift(self, foot: str, *, start: float, end: float | None = None) -> Self:
        """Free one foot from an earlier `stand` between these times, to kick or step with it."""

        def cue(plan: Plan) -> None:
            if foot not in plan.robot.feet:
                raise unknown("foot", foot, plan.robot.feet)
            frames = plan.span(start, end)[1 : None if end is None else -1]
            plan.planted[frames] = False
            if foot in plan.tracks:
                plan.tracks[foot].forget(frames)

        return self._add(cue)

    def suggest(self, site: str, point: Point, *, start: float, end: float | None = None) -> Self:
        """Like `hold`, for the prior alone: IK may move the site, to keep balance for instance."""
        place = as_point(point, f"The point for {site!r}")
        return self._add(lambda plan: plan.guide(site, plan.span(start, end), place, exact=False))

    def hand(self, hand: str, *, open: str = "open", closed: str = "closed") -> Self:
        """Choose the finger poses that `hand` opens and closes to. An unused hand is a fist."""

        def cue(plan: Plan) -> None:
            for pose in {open, closed} - set(plan.robot.hand(hand).poses):
                raise unknown("hand pose", pose, plan.robot.hand(hand).poses)
            plan.hand_poses[hand] = open, closed

        return self._add(cue)

    def grasp(
        self,
        hand: str,
        body: str,
        *,
        at: float,
        rotation: np.ndarray | None = None,
        offset: Point = (0, 0, 0),
    ) -> Self:
        """Bring the open hand to the body's grip (plus `offset`), close it, and keep it there.

        Fingers point along +x unless `rotation` says otherwise. They take 0.4 s to close.
        """
        shift, turn = as_point(offset, "`offset`"), np.eye(3) if rotation is None else rotation

        def cue(plan: Plan) -> None:
            plan.robot.hand(hand)
            plan.hand_poses.setdefault(hand, ("open", "closed"))
            plan.grips.append(Grip(hand, body, at, plan.scene[body].grip + shift, turn))
            plan.events.setdefault("grasp", at)

        return self._add(cue)

    def release(self, hand: str, *, at: float) -> Self:
        """Open the hand and draw it back."""

        def cue(plan: Plan) -> None:
            held = [grip for grip in plan.grips if grip.hand == hand and grip.end is None]
            if not held:
                raise SkillkitError(f"{hand!r} is released but holds nothing. Call `grasp` first.")
            held[-1].end = at
            plan.events.setdefault("release", at)

        return self._add(cue)

    def move(self, body: str, *, to: Point | float, start: float, end: float) -> Self:
        """Say where a body goes: a free one to a point, a jointed one to a travel on its joint.

        A hand that grasps it goes along. It eases as `follow` does, so a push keeps in step.
        """

        def cue(plan: Plan) -> None:
            index, moved, frames = plan.scene.index(body), plan.scene[body], plan.span(start, end)
            share = np.append(ease(len(frames)), np.ones(plan.frames - 1 - frames[-1]))
            later = slice(frames[0], None)
            if moved.free:
                origin, place = plan.body_pos[frames[0], index], as_point(np.array(to), "`to`")
                plan.body_pos[later, index] = origin + np.outer(share, place - origin)
            elif moved.joint and np.ndim(to) == 0 and 0 <= np.array(to) <= moved.joint.travel:
                origin = plan.travel[frames[0], index]
                plan.travel[later, index] = origin + share * (np.array(to) - origin)
                poses = zip(*map(moved.frame_at, plan.travel[later, index]), strict=True)
                plan.body_pos[later, index], plan.body_rotation[later, index] = poses
            elif moved.joint:
                raise SkillkitError(f"{body!r} moves to a number from 0 to {moved.joint.travel}.")
            else:
                raise SkillkitError(f"{body!r} is fixed and cannot move. Give it a mass.")

        return self._add(cue)

    def press(self, site: str, force: Point, *, start: float, end: float | None = None) -> Self:
        """Have `site` bear on what it touches with `force` newtons, as in squeezing a box."""
        push = as_point(force, "`force`")

        def cue(plan: Plan) -> None:
            plan.robot.site_index(site)
            during = np.isin(np.arange(plan.frames), plan.span(start, end))
            ramped = np.convolve(np.pad(during, 2, "edge"), np.full(5, 0.2), "valid")
            plan.forces[site] = plan.forces.get(site, 0) + np.outer(ramped, push)

        return self._add(cue)

    def event(self, name: str, *, at: float) -> Self:
        """Name a moment, for `state.since(name)`. The first grasp and release name themselves."""
        return self._add(lambda plan: plan.events.update({name: at}))

    def plan(self, robot: Robot, scene: Scene) -> Plan:
        plan = Plan(robot, scene, self.prompt, round(self.seconds * PLAN_FPS) + 1)
        self.add_to(plan)
        for grip in plan.grips:
            _follow_grip(plan, grip)
        plan.robot = robot.with_hands(plan.hand_poses)
        return plan

    def add_to(self, plan: Plan) -> None:
        for cue in self._cues:
            cue(plan)

    def _add(self, cue: Callable[[Plan], None]) -> Self:
        self._cues.append(cue)
        return self


def _set_off(plan: Plan, frame: int) -> np.ndarray | None:
    """Free the feet after `frame`. Returns where they last stood, if a cue has said."""
    feet, earlier = plan.robot.feet, np.flatnonzero(plan.planted[: frame + 1])
    plan.planted[frame + 1 :] = False
    for foot in plan.tracks.keys() & set(feet):
        plan.tracks[foot].forget(slice(frame + 1, None))
    if len(earlier) and all(foot in plan.tracks for foot in feet):
        return np.array([plan.tracks[foot].points[earlier[-1]] for foot in feet])
    return None


def _follow_grip(plan: Plan, grip: Grip) -> None:
    index = plan.scene.index(grip.body)
    held = plan.span(grip.start, grip.end)
    opened = plan.seconds if grip.end is None else min(plan.seconds, grip.end + CLOSING_SECONDS)
    arriving = plan.span(max(0, grip.start - _APPROACH_SECONDS), grip.start)
    leaving = plan.span(opened, min(plan.seconds, opened + _APPROACH_SECONDS))
    frames = np.arange(arriving[0], leaving[-1] + 1)
    back = np.zeros(plan.frames)
    back[arriving] = np.linspace(1, 0, len(arriving)) ** 2  # the hand slows as it arrives
    back[leaving[1:]] = ease(len(leaving))[1:]
    with_body = np.clip(frames, held[0], held[-1])
    turn = plan.body_rotation[with_body, index]
    rotations = turn @ plan.body_rotation[held[0], index].T @ grip.rotation
    approach = rotations @ plan.robot.hands[grip.hand].approach * _APPROACH_METRES
    points = plan.body_pos[with_body, index] + turn @ grip.offset - back[frames, None] * approach
    plan.guide(grip.hand, frames, points, rotations)
    plan.may_touch[frames, plan.robot.part_index(grip.hand), index] = True
