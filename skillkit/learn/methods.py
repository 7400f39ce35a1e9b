"""DreamControl and the paper's three baselines: what each rewards, and what ends an episode."""

from dataclasses import dataclass

from torch import Tensor

from skillkit.learn import rewards
from skillkit.learn.rewards import Reward
from skillkit.learn.terminations import fallen, object_lost
from skillkit.state import State


def fell(state: State) -> Tensor:
    return fallen(state) | (state[state.robot.root].tilt > 1.2)


@dataclass(frozen=True)
class Method:
    tracks: bool  # else the reference is in no observation, action, start or termination
    rewards: dict[Reward, float]
    object_rewards: dict[Reward, float]  # added where the scene has objects
    sparse_weight: float
    terminations: tuple[Reward, ...]


_CAREFUL: dict[Reward, float] = {rewards.collision: -0.2}
_HANDLING = _CAREFUL | {rewards.hand_state: -0.01}
METHODS = {
    "dreamcontrol": Method(
        True, rewards.TRACKING, {rewards.objects: 0.25} | _HANDLING, 0.3, (object_lost,)
    ),
    "tracking-only": Method(True, rewards.TRACKING, _HANDLING, 0.0, ()),
    # The paper's ratios: a step alive counts as much as the sparse reward, or 1 cm of approach.
    "task-only": Method(False, rewards.UNGUIDED, _CAREFUL, 0.5, (fell,)),
    "task-only-plus": Method(
        False, rewards.UNGUIDED | {rewards.approach: 50.0}, _CAREFUL, 0.5, (fell,)
    ),
}


def reward_names(method: str) -> set[str]:
    chosen = METHODS[method]
    return {"sparse", *(term.__name__ for term in chosen.rewards | chosen.object_rewards)}
