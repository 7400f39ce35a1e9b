"""The broad set of motions that the general tracker learns: recorded ones, and random dreams.

No skill's prompts, goals or scenes take part, so every skill gains the same from the tracker.
"""

import numpy as np

from skillkit.config import Filters
from skillkit.motion.filters import rejection
from skillkit.motion.generate import generate, retarget_human
from skillkit.motion.guidance import Guidance, facing
from skillkit.motion.priors import Prior
from skillkit.motion.reference import Reference
from skillkit.robots.kinematics import standing_sites
from skillkit.robots.model import Robot, turn_about
from skillkit.scene.bodies import Z_AXIS, Scene

LOOSE_FILTERS = Filters(
    goal_error=0.1,
    collision=0.03,
    foot_slide=0.06,
    limits=0.8,
    balance=0.2,
    flight=0.6,
    step_haste=50,
    stride=2,
)
# People cross their legs and overreach, and a tracker that never meets that falls when it does.
_RECORDED_FILTERS = LOOSE_FILTERS.model_copy(update={"collision": 0.05, "foot_slide": 0.12})
_PROMPTS = ["jumps", "jumps forward", "squats", "sits down", "turns left", "walks backward"]
_PROMPTS += ["kicks with the left leg", "punches with the left hand", "walks sideways", "waves"]


def on_level_floor(positions: np.ndarray) -> bool:
    """Whether a human motion neither sits or lies on the floor nor climbs off it."""
    return bool(positions[:, 0, 2].min() >= 0.35 and positions[..., 2].min(1).max() <= 0.5)


def recorded(robot: Robot, positions: np.ndarray, rest: np.ndarray) -> Reference | None:
    """The retargeted motion, unless it needs more than the feet on a level floor."""
    if not on_level_floor(positions):
        return None
    reference = retarget_human(robot, positions, rest)
    return None if rejection(reference, robot, _RECORDED_FILTERS) else reference


def dreamed(robot: Robot, prior: Prior, seed: list[int]) -> Reference | None:
    rng = np.random.default_rng(seed)
    make = _random_action if rng.random() < 0.3 else _random_reach
    plan = make(robot, rng).plan(robot, Scene())
    reference = generate(plan, plan, prior, seed)
    return None if rejection(reference, robot, LOOSE_FILTERS) else reference


def _random_action(robot: Robot, rng: np.random.Generator) -> Guidance:
    prompt = str(rng.choice(_PROMPTS))
    place = np.array([rng.uniform(0, 0.7), rng.uniform(-0.1, 0.1), 0]) * ("forward" in prompt)
    guidance = Guidance(prompt, seconds=3.5)
    return guidance if "walks" in prompt or "turns" in prompt else guidance.stand(place, start=2.8)


def _random_reach(robot: Robot, rng: np.random.Generator) -> Guidance:
    """Perhaps a few steps, then one or both hands through random points, high or low."""
    walks, yaw = rng.random() < 0.7, rng.uniform(-0.6, 0.6)
    place = np.array([rng.uniform(0.1, 1.1), rng.uniform(-0.6, 0.6), 0]) * walks
    arrival = (1.2 + np.linalg.norm(place) * rng.uniform(1.2, 2.2)) * walks
    height = rng.uniform(0.15, 0.7) if rng.random() < 0.4 else rng.uniform(0.7, 1.2)
    words = "walks and stops " * walks + ("bends down squats" if height < 0.6 else "reaches")
    guidance = Guidance(words, seconds=arrival + 3.2)
    guidance = guidance.walk_to(place, by=arrival, yaw=yaw) if walks else guidance.stand()
    turn = turn_about(Z_AXIS, yaw * walks)
    for hand in rng.permutation(list(robot.hands))[: rng.integers(1, 3)]:
        side = standing_sites(robot)[robot.site_index(hand), 1]
        point = np.array([rng.uniform(0.25, 0.45), side * rng.uniform(0.5, 1.3), height])
        points = {
            arrival + delay: place + turn @ (point + rng.uniform(-spread, spread, 3) + [0, 0, rise])
            for delay, spread, rise in ((1.3, 0.03, 0), (2.0, 0.06, 0), (3.2, 0.1, 0.12))
        }
        pointing = [1, rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.2) - max(0, 0.6 - height)]
        guidance.follow(str(hand), points, rotation=turn @ facing(pointing))
    return guidance
