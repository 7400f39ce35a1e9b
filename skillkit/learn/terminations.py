"""Named reasons to end a training episode early. Evaluation has its own rules, in `judging`."""

from collections.abc import Callable

from torch import Tensor

from skillkit.rotations import squared_angle
from skillkit.state import State


def height(state: State) -> Tensor:
    """The root is 0.25 m above or below the reference's."""
    return (state.root_pos - state.reference.root_pos)[:, 2].abs() > 0.25


def drift(state: State) -> Tensor:
    """The root is 0.5 m from the reference's."""
    return (state.root_pos - state.reference.root_pos).norm(dim=-1) > 0.5


def tilt(state: State) -> Tensor:
    """The root is turned 0.8 rad from the reference's."""
    return squared_angle(state.root_rot, state.reference.root_rot) > 0.8**2


def object_lost(state: State) -> Tensor:
    """An object is 0.15 m from where the reference has it, or has tipped over."""
    away = (state.body_pos - state.reference.body_pos).norm(dim=-1) > 0.15
    tipped = (state.body_rot * state.reference.body_rot)[..., 2].sum(-1) < 0.5
    return (away | tipped).any(-1)


TERMINATIONS: tuple[Callable[[State], Tensor], ...] = (height, drift, tilt, object_lost)
