"""A Frechet distance between how a robot's limbs move and how held-out people's do."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from skillkit import storage
from skillkit.motion.dataset import FPS, Clip
from skillkit.motion.prior.text import tokens
from skillkit.motion.skeleton import SMPL
from skillkit.robots.kinematics import link_frames
from skillkit.robots.model import Robot
from skillkit.sim.world import CONTROL_HZ

STATISTICS = storage.WEIGHTS / "likeness.safetensors"
FEWEST_EPISODES = 10
ACTIONS = {
    "walk": "walk",
    "run": "run",
    "jump": "jump hop",
    "sit": "sit",
    "squat": "squat",
    "kick": "kick",
    "punch": "punch",
    "reach": "reach push pull",
    "lift": "lift pick",
    "bend": "bend",
    "wave": "wave",
}
"""Each class of action, and the words of a prompt that ask for it, besides the prior's synonyms."""

_SAMPLE_HZ, _SAMPLES_APART = 10, 2
_SEGMENTS = 9
_STILL = 0.05  # about 3 degrees, or 5 cm at a person's scale
_LIMBS = [
    [SMPL[f"{side}_{joint}"] for joint in limb]
    for limb in (("hip", "knee", "ankle"), ("shoulder", "elbow", "wrist"))
    for side in ("left", "right")
]


def actions_in(prompts: Iterable[str]) -> list[str]:
    said = set(tokens(" ".join(prompts)))
    return [action for action, words in ACTIONS.items() if said.intersection(tokens(words))]


def human_moments(clip: Clip, chosen: np.ndarray) -> np.ndarray:
    """The moments of the features that start at a clip's `chosen` frames."""
    stride = FPS // _SAMPLE_HZ
    return _moments(clip.positions[::stride], chosen[::stride])


def robot_moments(robot: Robot, poses: np.ndarray) -> np.ndarray | None:
    """The moments of an episode's features. None for a robot without a person's four limbs."""
    mapped = reversed(list(robot.human.joints.items()))  # a joint's first site stands for it
    links = {joint: robot.link_names.index(robot.sites[site].link) for site, (joint, _) in mapped}
    needed = np.ravel(_LIMBS)
    if any(SMPL.joints[joint] not in links for joint in needed):
        return None
    origins = link_frames(robot, poses[:: CONTROL_HZ // _SAMPLE_HZ])[..., 3].numpy()
    joints = np.zeros((len(origins), len(SMPL.joints), 3))
    joints[:, needed] = origins[:, [links[SMPL.joints[joint]] for joint in needed]]
    return _moments(joints / robot.human.scale, np.ones(len(joints), bool))


def distance_to_people(moments: np.ndarray, actions: Sequence[str]) -> float | None:
    """Against people who spend equal times on each of `actions`. None if either side is empty."""
    if not actions or not moments[0, 0]:
        return None
    people = [_statistics()[action] for action in actions]
    return frechet(moments, np.mean([each / each[0, 0] for each in people], axis=0))


def frechet(first: np.ndarray, second: np.ndarray) -> float:
    """The squared distance, as FID quotes it, between the Gaussians that have these moments."""
    (mean, spread), (other_mean, other_spread) = _gaussian(first), _gaussian(second)
    values, vectors = np.linalg.eigh(spread)
    root = vectors * np.sqrt(values.clip(0))
    shared = np.sqrt(np.linalg.eigvalsh(root.T @ other_spread @ root).clip(0)).sum()
    apart = np.square(mean - other_mean).sum() + np.trace(spread + other_spread) - 2 * shared
    return max(float(apart), 0.0)


def _moments(joints: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Sums of the outer products of (1, features), which add up over episodes and workers.

    The mirror image counts too, so that it costs nothing to be right-handed.
    """
    both = [_features(side)[chosen[:-_SAMPLES_APART]] for side in (joints, SMPL.mirrored(joints))]
    features = np.concatenate(both)
    moving = features[np.linalg.norm(features[:, _SEGMENTS:], axis=-1).max(-1) > _STILL]
    rows = np.insert(moving.reshape(len(moving), 3 * features.shape[1]), 0, 1, axis=1).astype(float)
    return rows.T @ rows


def _features(joints: np.ndarray) -> np.ndarray:
    """Nine unit vectors along the limbs and trunk, their change in 0.2 s, and the hips' travel.

    All are in the frame that the hips face. Directions do not depend on a body's proportions.
    """
    limbs = joints[:, _LIMBS]
    hips, shoulders = limbs[:, :2, 0].mean(1, keepdims=True), limbs[:, 2:, 0].mean(1, keepdims=True)
    segments = np.hstack([np.diff(limbs, axis=2).reshape(len(limbs), -1, 3), shoulders - hips])
    directions = segments / np.linalg.norm(segments, axis=-1, keepdims=True)
    now, later = slice(-_SAMPLES_APART), slice(_SAMPLES_APART, None)
    changes = [values[later] - values[now] for values in (directions, hips)]
    x, y, z = np.hstack([directions[now], *changes]).transpose(2, 0, 1)
    yaw = SMPL.heading(joints[now])[:, None]
    faced = [x * np.cos(yaw) + y * np.sin(yaw), y * np.cos(yaw) - x * np.sin(yaw), z]
    return np.stack(faced, -1)


def _gaussian(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moments = moments / moments[0, 0]
    return moments[0, 1:], moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])


@cache
def _statistics() -> dict[str, np.ndarray]:
    return storage.read_arrays(STATISTICS, "likeness statistics")[0]
