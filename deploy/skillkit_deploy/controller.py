"""Damping, stand, run, hold. It reads no clock and no socket, so a log replays it exactly."""

import copy
import math

import numpy as np

from skillkit_deploy.bundle import FINGERS, PERIOD, Bundle
from skillkit_deploy.g1 import Button
from skillkit_deploy.policy import Policy
from skillkit_deploy.safety import Limits, Stop, clamp, find_fault
from skillkit_deploy.state import Command, Phase, State

STAND_SECONDS = 2.0
BODY_DAMPING, FINGER_DAMPING = 8.0, 0.1


class Controller:
    """Call `step` once a period. After `hold` seconds of holding, it stops by itself."""

    def __init__(
        self, bundle: Bundle, policy: Policy, limits: Limits, hold: float = math.inf
    ) -> None:
        self.phase = Phase.DAMPING
        self.stopped: Stop | None = None
        self._bundle, self._policy, self._limits, self._hold = bundle, policy, limits, hold
        self._due: float | None = None
        self._steps = 0  # since standing up began, and later since the skill did
        self._buttons = -1  # a button that is down from the start does not count as pressed
        self._slack_pose = bundle.joints.rest
        zeros = np.zeros(len(bundle.joints.names))
        kd = zeros + BODY_DAMPING
        kd[FINGERS] = FINGER_DAMPING
        self._damping = Command(Phase.DAMPING, zeros, zeros, kd, 0.0)

    @property
    def standing(self) -> bool:
        return self.phase == Phase.STAND and self._elapsed >= STAND_SECONDS

    @property
    def _elapsed(self) -> float:
        return round(self._steps * PERIOD, 6)

    def stop(self, reason: Stop) -> Command:
        """Damp from now on. The first reason is the one kept."""
        self.phase, self.stopped = Phase.STOPPED, self.stopped or reason
        return self._damping._replace(phase=Phase.STOPPED)

    def step(self, state: State, now: float) -> Command:
        fault = find_fault(state, now, self._bundle.joints, self._limits)
        if reason := self.stopped or self._lateness(now) or fault:
            return self.stop(reason)
        self._advance(state)
        if self.phase == Phase.DAMPING:
            return self._damping
        joints, seconds = self._bundle.joints, self._bundle.seconds
        if self.phase == Phase.STAND:
            share = (1 - math.cos(math.pi * min(self._elapsed / STAND_SECONDS, 1))) / 2
            targets = self._slack_pose + share * (joints.rest - self._slack_pose)
            return Command(self.phase, *clamp(targets, state, joints), share)
        if self._elapsed >= round(seconds + self._hold, 6):
            return self.stop(Stop("finished", f"held for {self._hold:g} s"))
        targets = self._policy(state, min(self._elapsed, seconds))
        if not np.isfinite(targets).all():
            return self.stop(Stop("nan", "the policy gave a target that is not finite"))
        return Command(self.phase, *clamp(targets, state, joints), 1.0)

    def rehearse(self, state: State, now: float) -> Command:
        """Take a step on a copy, so that nothing comes of it."""
        double = copy.copy(self)
        double._policy = copy.copy(self._policy)
        return double.step(state, now)

    def _lateness(self, now: float) -> Stop | None:
        self._due = now if self._due is None else self._due + PERIOD
        if now - self._due > self._limits.late:
            return Stop("late", f"a control step began {now - self._due:.3f} s late")
        return None

    def _advance(self, state: State) -> None:
        pressed, self._buttons = state.buttons & ~self._buttons, state.buttons
        self._steps += 1
        if self.phase == Phase.DAMPING and pressed & Button.START:
            self.phase, self._steps, self._slack_pose = Phase.STAND, 0, state.joint_pos
        elif self.standing and pressed & Button.A:
            self.phase, self._steps = Phase.RUN, 0
            self._policy.begin(state.quat)
        elif self.phase == Phase.RUN and self._elapsed >= self._bundle.seconds:
            self.phase = Phase.HOLD
