"""Reasons to end a training episode early, and how tightly they hold as training goes on.

Evaluation has its own rules, in `judging`.
"""

from torch import Tensor

from skillkit.config import Training
from skillkit.constants import columns
from skillkit.rotations import squared_angle
from skillkit.state import State

STRICT, LOOSE = 0.25, 100.0
# The thresholds of each stage. These and the adaptive rule are the text-to-torque study's.
_STAGES = {
    "strict": [STRICT],
    "loose": [LOOSE],
    "curriculum": [LOOSE, STRICT],
    "gradual": [LOOSE, 20, 10, 5, 2, 1, STRICT],
}
_FIRST_ADAPTIVE, _COMPLETED_TO_PASS = 0.5, 0.88
_TOO_SHORT, _LONG_ENOUGH = 20, 60  # steps between early endings


def fallen(state: State) -> Tensor:
    """More than the feet and hands touch the floor, or the hands bear weight."""
    hands_down = state.contact[:, len(state.robot.feet) : len(state.robot.ends), 0].sum(-1)
    return state.touching("body", "floor") | (hands_down > 0.15 * state.weight)


def object_lost(state: State) -> Tensor:
    """An object is 0.15 m from where the reference has it, or has tipped over."""
    away = (state.body_pos - state.reference.body_pos).norm(dim=-1) > 0.15
    tipped = (state.body_rot * state.reference.body_rot)[..., 2].sum(-1) < 0.5
    return (away | tipped).any(-1)


class Leash:
    """How far the robot may stray from its reference. `threshold` is in metres of height."""

    def __init__(self, settings: Training) -> None:
        self._scheme, self._stage_samples = settings.terminations, settings.termination_stage
        self._stages = (
            _STAGES.get(self._scheme) if isinstance(self._scheme, str) else [self._scheme]
        )
        first = _FIRST_ADAPTIVE if self._scheme == "adaptive" else STRICT
        self.threshold = self._stages[0] if self._stages else first
        self._stage: int | None = None
        self._completed = self._ended = 0.0

    def endings(self, state: State) -> dict[str, Tensor]:
        apart, limit = state.site_pos - state.reference.site_pos, self.threshold
        found = {
            "height": apart[:, 0, 2].abs() > limit,
            "drift": apart[:, 0].norm(dim=-1) > 2 * limit,
            "tilt": squared_angle(state.root_rot, state.reference.root_rot) > (3.2 * limit) ** 2,
        }
        if self._scheme != "auto":  # a limb out of place is no reason to give up on the rest
            ends = [state.robot.site_index(end) for end in state.robot.ends]
            found["limb_height"] = (columns(apart[..., 2], ends).abs() > limit).any(-1)
        return found

    def adapt(self, samples: int, steps: int, terminated: float, completed: float) -> None:
        """After `samples` in all, the last `steps` of which ended so many episodes each way."""
        stage, into_stage = divmod(samples, self._stage_samples)
        if self._stages:
            self.threshold = self._stages[min(stage, len(self._stages) - 1)]
        elif self._scheme == "auto":
            if terminated * _TOO_SHORT > steps:
                self.threshold = min(self.threshold * 1.2, LOOSE)
            elif terminated * _LONG_ENOUGH < steps:
                self.threshold = max(self.threshold / 1.2, STRICT)
        else:
            if stage != self._stage:
                if self._completed < _COMPLETED_TO_PASS * self._ended:
                    self.threshold = min(2 * self.threshold, LOOSE)
                self._stage, self._completed, self._ended = stage, 0, 0
            if into_stage > 0.75 * self._stage_samples:  # a stage is judged by how it ends
                self._completed += completed
                self._ended += completed + terminated
