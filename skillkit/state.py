"""What rewards and success tests see. Every tensor has one row for each environment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from skillkit.constants import columns
from skillkit.errors import unknown
from skillkit.goals import Goal
from skillkit.motion.reference import REFERENCE_FPS
from skillkit.robots.model import Robot
from skillkit.scene.bodies import Scene

TOUCH_NEWTONS = 0.1


@dataclass
class Frame:
    """The robot and the scene at one instant, of the simulation or of the reference."""

    joint_pos: Tensor  # the body's joints, without fingers
    joint_vel: Tensor
    root_vel: Tensor
    root_ang_vel: Tensor  # in the root's own frame
    site_pos: Tensor  # (envs, sites, 3); the first site is the root
    site_rot: Tensor  # (envs, sites, 3, 3)
    body_pos: Tensor  # (envs, bodies, 3)
    body_rot: Tensor
    travel: Tensor  # (envs, bodies)

    @property
    def root_pos(self) -> Tensor:
        return self.site_pos[:, 0]

    @property
    def root_rot(self) -> Tensor:
        return self.site_rot[:, 0]


@dataclass(frozen=True)
class Preview:
    """What is shown of the reference's future."""

    vectors: Tensor  # the positions of the root and the ends, then the root's x and z axes
    stance: Tensor


@dataclass
class ReferenceFrame(Frame):
    stance: Tensor
    guided: Tensor
    closure: Tensor
    torque: Tensor

    def preview(self, robot: Robot) -> Preview:
        shown = [robot.site_index(site) for site in (robot.root, *robot.ends)]
        axes = self.root_rot.transpose(1, 2)[:, ::2]
        return Preview(torch.cat([columns(self.site_pos, shown), axes], 1), self.stance)


@dataclass(frozen=True)
class Thing:
    """A site of the robot or a body of the scene, in the frame where the skill starts."""

    pos: Tensor
    rotation: Tensor
    velocity: Tensor
    """Over the last control step."""
    start: Tensor
    """Its position in the reference's first frame."""
    opened: Tensor
    """Travel of a drawer or button in metres, or of a door in radians."""

    @property
    def speed(self) -> Tensor:
        return self.velocity.norm(dim=-1)

    @property
    def lifted(self) -> Tensor:
        """Metres above where it started."""
        return self.pos[:, 2] - self.start[:, 2]

    @property
    def tilt(self) -> Tensor:
        """Radians between its z axis and the vertical."""
        return self.rotation[:, 2, 2].clamp(-1, 1).acos()


@dataclass
class State(Frame):
    """`state["bottle"]` or `state["right_hand"]` gives a `Thing`. Predicates return booleans."""

    robot: Robot
    scene: Scene  # for names only: each environment has its own goal
    time: Tensor
    goal: Goal
    events: dict[str, Tensor]
    pose: Tensor  # root position, quaternion, and every joint
    finger_pos: Tensor
    finger_vel: Tensor
    site_vel: Tensor
    body_vel: Tensor
    site_start: Tensor
    body_start: Tensor
    contact: Tensor  # (envs, robot's parts + bodies, floor + bodies), newtons
    mass: Tensor
    friction: Tensor
    resistance: Tensor
    action: Tensor
    previous_action: Tensor
    targets: Tensor  # of every joint, in the last step
    reference: ReferenceFrame
    original_pose: Tensor  # the reference's root and body joints, before any repair
    waypoints: Tensor  # (envs, root and ends, 4): where each is needed, and 1 if it is at all

    def __getitem__(self, name: str) -> Thing:
        if name in self.scene.names:
            index = self.scene.index(name)
            columns = self.body_pos, self.body_rot, self.body_vel, self.body_start, self.travel
            return Thing(*(column[:, index] for column in columns))
        if name not in self.robot.sites:
            raise unknown("site or object", name, [*self.robot.sites, *self.scene.names])
        index = self.robot.site_index(name)
        columns = (
            self.site_pos,
            self.site_rot,
            self.site_vel,
            self.site_start,
            self.site_pos[..., 0] * 0,
        )
        return Thing(*(column[:, index] for column in columns))

    def force(self, toucher: str, thing: str) -> Tensor:
        """Newtons between a hand, foot, "body" or object, and an object or the "floor"."""
        touchers, things = [*self.robot.parts, *self.scene.names], ["floor", *self.scene.names]
        if toucher not in touchers:
            raise unknown("part or object", toucher, touchers)
        if thing not in things:
            raise unknown("object", thing, things)
        return self.contact[:, touchers.index(toucher), things.index(thing)]

    def touching(self, toucher: str, thing: str) -> Tensor:
        """Whether `force` is more than a trace."""
        return self.force(toucher, thing) > TOUCH_NEWTONS

    def holding(self, body: str, *hands: str) -> Tensor:
        """Whether each of `hands` (by default any hand) touches `body`, and nothing else does."""
        allowed = hands or tuple(self.robot.hands)
        gripped = torch.stack([self.touching(hand, body) for hand in allowed])
        others = [name for name in (*self.robot.parts, *self.scene.names) if name not in allowed]
        propped = [self.touching(body, "floor"), *(self.touching(other, body) for other in others)]
        return (gripped.all(0) if hands else gripped.any(0)) & ~torch.stack(propped).any(0)

    def near(self, name: str, other: str | Tensor, within: float) -> Tensor:
        """Whether a site or object is `within` metres of another, or of given points."""
        point = self[other].pos if isinstance(other, str) else other
        return (self[name].pos - point).norm(dim=-1) <= within

    def strikes(self, site: str, target: str, *, speed: float, within: float = 0.05) -> Tensor:
        """Whether `site` passed `within` metres of `target` in this step, at `speed` or more."""
        mover = self[site]
        step, to_target = mover.velocity / REFERENCE_FPS, self[target].pos - mover.pos
        back = ((to_target * step).sum(-1) / (step.square().sum(-1) + 1e-12)).clamp(-1, 0)
        miss = (to_target - back[:, None] * step).norm(dim=-1)
        return (miss <= within) & (mover.speed >= speed)

    def since(self, event: str) -> Tensor:
        """Seconds since an event of the guidance, negative before it."""
        if event not in self.events:
            raise unknown("event", event, self.events)
        return self.time - self.events[event]

    def around(self, event: str, seconds: float) -> Tensor:
        """Whether the time is within `seconds` of an event."""
        return self.since(event).abs() <= seconds

    @cached_property
    def feet_down(self) -> Tensor:
        """(envs, feet): which feet touch the floor."""
        return self.contact[:, : len(self.robot.feet), 0] > TOUCH_NEWTONS

    @property
    def airborne(self) -> Tensor:
        """Whether the robot touches nothing."""
        return self.contact[:, : len(self.robot.parts)].amax((1, 2)) <= TOUCH_NEWTONS

    @property
    def weight(self) -> float:
        """The robot's, in newtons."""
        return 9.81 * sum(link.mass for link in self.robot.links)


Condition = Callable[[State], Tensor]


class History:
    """Whole episodes, one state for each control step. Conditions are functions of a `State`."""

    def __init__(self, states: Sequence[State], lengths: Tensor) -> None:
        self.states, self.lengths = states, lengths
        self.running = torch.arange(len(states), device=lengths.device)[:, None] < lengths

    def series(self, value: Condition) -> Tensor:
        """`value` at every step, as (steps, envs, ...). `running` says which steps count."""
        return torch.stack([value(state) for state in self.states])

    def ever(self, condition: Condition) -> Tensor:
        """Whether it held at some step."""
        return (self.series(condition) & self.running).any(0)

    def at_end(self, value: Condition) -> Tensor:
        """Its value at the last step."""
        return self._at(self.lengths - 1, value)

    def held_for(self, condition: Condition, seconds: float, *, at_end: bool = False) -> Tensor:
        """Whether it held without a break for `seconds`, at any time or up to the end."""
        first, last = self._stretch(condition, at_end)
        return (last - first + 1) >= round(seconds * REFERENCE_FPS)

    def across(self, condition: Condition, value: Condition) -> tuple[Tensor, Tensor]:
        """`value` just before and just after the longest stretch in which `condition` held."""
        first, last = self._stretch(condition, at_end=False)
        after = torch.minimum(last + 1, self.lengths - 1)
        return self._at((first - 1).clamp(min=0), value), self._at(after, value)

    def _at(self, steps: Tensor, value: Condition) -> Tensor:
        needed, where = steps.unique(return_inverse=True)
        values = torch.stack([value(self.states[step]) for step in needed.tolist()])
        return values[where, torch.arange(len(steps), device=steps.device)]

    def _stretch(self, condition: Condition, at_end: bool) -> tuple[Tensor, Tensor]:
        held = self.series(condition) & self.running
        steps = torch.arange(len(held), device=held.device)[:, None]
        duration = steps - torch.where(held, -1, steps).cummax(0).values
        last = self.lengths - 1 if at_end else duration.argmax(0)
        return last + 1 - duration.gather(0, last[None])[0], last
