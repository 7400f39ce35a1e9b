"""Punch a target."""

from torch import Tensor

import skillkit as sk


class PunchConfig(sk.SkillConfig):
    """Step up to a 10 cm target and punch it with the right fist."""

    target: sk.Region = sk.Region(x=(0.9, 1.2), y=(-0.15, 0.0), z=(0.8, 1.2))
    """The target's centre."""
    speed: float = 1.5
    """Metres a second that the fist must strike at."""
    standing: bool = False
    """Whether to punch from where the robot stands. `standing.toml` has a region to suit."""


skill = sk.Skill(PunchConfig, api=1)


@sk.hookimpl
def build_guidance(config: PunchConfig, goal: sk.Goal) -> sk.Guidance:
    strike, velocity = 1.5 if config.standing else 3.5, sk.ahead(config.speed + 0.5)
    # A prompt of boxing alone makes the prior lunge and twist on the way there.
    action = "performs a single boxing punch" if config.standing else "walks forward and punches"
    guidance = sk.Guidance(f"a person {action} with his right hand", seconds=strike + 1.4)
    if config.standing:
        guidance.stand()
    else:
        guidance.walk_to(goal.target - sk.ahead(0.42) + sk.left(0.1), by=2.6)
    guidance.pass_through("right_fist", goal.target - sk.ahead(0.26), at=strike - 0.3)
    return guidance.pass_through("right_fist", goal.target, at=strike, velocity=velocity)


@sk.hookimpl
def sparse_reward(config: PunchConfig, state: sk.State) -> Tensor:
    return state.strikes("right_fist", "target", speed=config.speed)


@sk.hookimpl
def is_success(config: PunchConfig, history: sk.History) -> Tensor:
    return history.ever(lambda state: sparse_reward(config, state))
