"""Settings: what every skill has, and how files and `key=value` pairs override them."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from skillkit.errors import SkillkitError, unknown


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class Filters(Settings):
    """Thresholds of the built-in filters, beyond which a reference is rejected."""

    goal_error: float = Field(default=0.01, gt=0)
    """Metres that a guided site may miss its target by."""
    collision: float = Field(default=0.005, ge=0)
    """Metres that the robot may sink into the scene, the floor or itself."""
    foot_slide: float = Field(default=0.02, gt=0)
    """Mean speed of the feet in stance, in metres a second."""
    limits: float = Field(default=0.6, gt=0)
    """Share of its speed limit that a joint may reach."""
    step_haste: float = Field(default=5.0, gt=0)
    """A step's length over the square of its duration, in metres a second squared."""
    stride: float = Field(default=0.33, gt=0)
    """Metres that two feet on the floor may be further apart than at the start."""
    balance: float = Field(default=0.12, gt=0)
    """Metres that the centre of pressure may stay from the feet, over a quarter of a second."""
    flight: float = Field(default=0.0, ge=0)
    """Seconds that all feet may be off the floor at once."""


class Disturbances(Settings):
    """What makes an episode harder than its scene alone would."""

    push: float = Field(default=0.15, ge=0, le=3)
    """Largest shove of the root, in metres a second, about every three seconds."""
    sensor_noise: float = Field(default=0.5, ge=0, le=10)
    """Noise on the actor's observations, as a multiple of a typical robot's."""
    delay: float = Field(default=0.2, ge=0, le=1)
    """Share of episodes whose actions arrive late."""
    delay_ms: Literal[10, 20] = 10
    """How late."""
    model_error: float = Field(default=0.0, ge=0, le=0.5)
    """Largest relative error in each link's mass and each joint's gains."""
    goal_error: float = Field(default=0.0, ge=0, le=0.2)
    """Largest error, in metres along each axis, in the goal that a deployable policy is given."""
    load: float = Field(default=0.0, ge=0, le=10)
    """Largest weight hidden in each hand, in kilograms."""


CALM = Disturbances(push=0, sensor_noise=0, delay=0, load=0)


class Training(Settings):
    """How a policy is trained."""

    references: int = Field(default=192, ge=1, le=20_000)
    """Goals dreamed to train on."""
    validation_references: int = Field(default=64, ge=1, le=2_000)
    """Further goals, which only decide when to stop and which policy to keep."""
    target: float = Field(default=0.97, gt=0, le=2)
    """Validation success rate at which training stops. Above 1 it never does."""
    validate_every: int = Field(default=300_000, ge=1)
    """Samples between validations."""
    workers: int = Field(default=0, ge=0, le=256)
    """Simulator processes. 0 means one for each core, up to 8, or one if there is a GPU."""
    envs: int = Field(default=0, ge=0, le=65_536)
    """Environments in each worker. 0 means 240 on a CPU and 1,000 on a GPU."""
    rollout: int = Field(default=16, ge=2, le=1_000)
    """Steps of each environment between updates."""
    epochs: int = Field(default=3, ge=1, le=100)
    """Passes over each rollout."""
    minibatches: int = Field(default=4, ge=1, le=64)
    """Gradient steps in each pass."""
    discount: float = Field(default=0.97, gt=0, lt=1)
    """PPO's discount factor."""
    gae_lambda: float = Field(default=0.92, ge=0, le=1)
    """How far advantages rest on the rewards that followed, rather than on the critic."""
    learning_rate: float = Field(default=2e-4, gt=0, le=0.01)
    """Where the rate starts. It adapts to keep each update's KL divergence near `kl`."""
    kl: float = Field(default=0.025, gt=0, le=1)
    """KL divergence aimed at in each update."""
    exploration: float = Field(default=0.35, gt=0, le=3)
    """Initial standard deviation of the actions."""
    least_exploration: float = Field(default=0.05, gt=0, le=1.5)
    """What it may shrink to. A long run slows as it does, since `kl` then allows smaller steps."""
    averaging: int = Field(default=10, ge=1, le=10_000)
    """About how many of the last updates' weights are averaged in the policy that is kept."""
    entropy: float = Field(default=0.0, ge=0, le=1)
    """Weight of the entropy bonus."""
    actions: Literal["relative", "absolute"] = "relative"
    """Whether joint targets are offsets from the reference or from the resting pose."""
    method: Literal["dreamcontrol", "task-only", "task-only-plus", "tracking-only"] = "dreamcontrol"
    """The paper's method, or one of its baselines. `train --method` sets it."""
    deployable: bool = False
    """Whether the actor sees only what a real robot has. `train --deployable` sets it."""
    terminations: (
        Literal["auto", "loose", "strict", "curriculum", "gradual", "adaptive"] | PositiveFloat
    ) = "auto"
    """How far an episode may stray from its reference: a scheme, or a threshold in metres."""
    termination_stage: int = Field(default=200_000, ge=1)
    """Samples in each stage of `curriculum`, `gradual` and `adaptive`."""
    retry: float = Field(default=0.0, ge=0, le=0.99)
    """Share of failed episodes that start again a second or two before they failed."""
    disturbances: Disturbances = Disturbances()


class SkillConfig(Settings):
    """Subclass this. Its `Region` and `GoalRange` fields make up the goal."""

    robot: str = "g1"
    """An installed robot."""
    prior: str = "diffusion"
    """An installed prior, or a weights file from `skillkit prior train`."""
    motions: str = ""
    """A motion file or a folder of them, to bend to each goal in place of the prior's motions."""
    draws: int = Field(default=8, ge=1, le=8)
    """Motions that may be drawn for one goal before it counts as failed."""
    filters: Filters = Filters()
    rewards: dict[str, float] = {}
    """Weights of reward terms by name, replacing their defaults."""
    train: Training = Training()
    stress: Disturbances = CALM
    """Disturbances in `eval` and `play`, for stress tests."""


Overrides = Mapping[str, Any]


def override[Config: BaseModel](config: Config, overrides: Overrides | None) -> Config:
    """A copy with changes, given as nested tables or under dotted keys such as `train.envs`."""
    values = config.model_dump()
    for key, value in _flattened(overrides or {}):
        *path, last = key.split(".")
        table = values
        for name in path:
            if not isinstance(table.get(name), dict):
                raise unknown("setting", key, dict(_flattened(config.model_dump(), empty=True)))
            table = table[name]
        if last not in table and not _is_open_table(config, path):
            raise unknown("setting", key, dict(_flattened(config.model_dump(), empty=True)))
        table[last] = value
    try:
        return type(config).model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name, cause = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
        raise SkillkitError(f"The setting {name} cannot be {fault['input']!r}: {cause}.") from error


def read_overrides(file: Path | None, pairs: Sequence[str]) -> dict[str, Any]:
    """The settings of a TOML file, then of `key=value` pairs with TOML or plain values."""
    overrides: dict[str, Any] = {}
    if file:
        try:
            overrides = dict(_flattened(tomllib.loads(file.read_text(encoding="utf-8-sig"))))
        except (OSError, ValueError) as error:
            raise SkillkitError(f"Cannot read the settings in {file}: {error}.") from error
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise SkillkitError(f"--set needs key=value, not {pair!r}.")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            overrides[key] = text
    return overrides


def require_within(name: str, value: float | None, low: float = 0, high: float = 2**32 - 1) -> None:
    if value is not None and not low <= value <= high:
        raise SkillkitError(f"{name} must be from {low:,} to {high:,}, not {value}.")


def _flattened(table: Overrides, *, empty: bool = False) -> list[tuple[str, Any]]:
    pairs = []
    for key, value in table.items():
        value = value.model_dump() if isinstance(value, BaseModel) else value
        if isinstance(value, Mapping) and (value or not empty):
            pairs += [(f"{key}.{inner}", leaf) for inner, leaf in _flattened(value, empty=empty)]
        else:
            pairs.append((key, value))
    return pairs


def _is_open_table(config: Any, path: list[str]) -> bool:
    for name in path:
        config = config[name] if isinstance(config, dict) else getattr(config, name)
    return isinstance(config, dict)
