"""Training examples: crops centred on actions, each with a caption and random control points."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from skillkit.motion.dataset import FPS, Clip
from skillkit.motion.prior.actions import label_actions
from skillkit.motion.prior.text import Vocabulary
from skillkit.motion.skeleton import SMPL

# How much more often than others an action is drawn. Nearly every skill starts and stops walking.
_EMPHASIS = {"steps": 5, "starts to walk": 3, "walks and stops": 3, "jumps forward": 2.5, "": 4}
_EMPHASIS |= {"sits down": 1.5, "squats": 1.5, "walks forward": 2}
_STANCE = [SMPL[joint] for joint in ("pelvis", "left_ankle", "right_ankle")]
_USUAL = [*_STANCE, *[SMPL["left_wrist"], SMPL["right_wrist"]] * 2]


class Crops:
    def __init__(self, clips: Sequence[Clip]) -> None:
        self.clips = [*clips, *(clip.mirrored() for clip in clips)]
        self.labels = [label_actions(clip) for clip in self.clips]
        phrases = [*self.labels[0], "in place"]
        self.vocabulary = Vocabulary.of([clip.description for clip in clips] + phrases * 2)
        self._frames: dict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
        for index, labels in enumerate(self.labels):
            everything = np.ones(len(self.clips[index].positions), bool)
            for phrase, shown in {**labels, "": everything}.items():
                if shown.any():
                    self._frames[phrase].append((index, np.flatnonzero(shown)))
        self._phrases = list(self._frames)
        self._phrase_odds = _odds([_EMPHASIS.get(phrase, 1) for phrase in self._phrases])
        self._clip_odds = {
            phrase: _odds([len(frames) ** 0.5 for _, frames in found])
            for phrase, found in self._frames.items()
        }

    def standing_pose(self) -> np.ndarray:
        """The typical, symmetric pose of a person at rest with arms down."""
        shown = self._frames.get("stands") or self._frames[""]
        poses = np.stack([SMPL.at_origin(self.clips[i].positions[at[:1]])[0] for i, at in shown])
        wrists = poses[:, [SMPL["left_wrist"], SMPL["right_wrist"]], 2].max(-1)
        pose = np.median(poses[wrists <= np.median(wrists)], axis=0)
        return (pose + SMPL.mirrored(pose)) / 2

    def draw(self, length: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Positions, which of them are control points, and the caption's bag of words."""
        for _ in range(50):
            phrase = rng.choice(self._phrases, p=self._phrase_odds)
            found = self._frames[phrase]
            index, frames = found[rng.choice(len(found), p=self._clip_odds[phrase])]
            times = _window(self.clips[index].positions, rng.choice(frames), length, rng)
            if times is not None:
                break
        source = self.clips[index].positions
        if times is None:
            times = np.linspace(0, min(len(source) - 1, length), length)
        before = np.minimum(times.astype(int), len(source) - 2)
        share = (times - before)[:, None, None].astype(np.float32)
        positions = SMPL.at_origin(source[before] * (1 - share) + source[before + 1] * share)
        caption = self._caption(index, before, positions, phrase, rng)
        return positions, random_controls(positions, rng), self.vocabulary.encode(caption)

    def _caption(
        self,
        index: int,
        frames: np.ndarray,
        positions: np.ndarray,
        centre: str,
        rng: np.random.Generator,
    ) -> str:
        if rng.random() < 0.1:
            return ""
        phrases = [
            phrase
            for phrase, shown in self.labels[index].items()
            if phrase == centre or (shown[frames].sum() >= 2 and rng.random() < 0.6)
        ]
        if np.linalg.norm(positions[:, 0, :2], axis=-1).max() < 0.3 and rng.random() < 0.5:
            phrases.append("in place")
        if rng.random() < 0.6:
            phrases.append(self.clips[index].description)
        return " ".join(word for word in " ".join(phrases).split() if rng.random() < 0.9)


def _odds(weights: Sequence[float]) -> np.ndarray:
    return np.array(weights) / sum(weights)


def _window(
    positions: np.ndarray, centre: int, length: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Source times of a crop round `centre`. A clip may be held at an end where it is at rest."""
    rate = rng.uniform(0.8, 1.1)
    span, last = rate * (length - 1), len(positions) - 1
    rests = [np.abs(positions[a] - positions[a + 1]).mean() * FPS < 0.07 for a in (0, last - 1)]
    earliest, latest = -0.25 * span * rests[0], last - span + 0.4 * span * rests[1]
    if latest < earliest:
        return None
    start = np.clip(centre - rng.uniform(0.1, 0.8) * span, earliest, latest)
    return np.clip(start + rate * np.arange(length), 0, last)


def random_controls(positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(frames, joints): moments, holds and whole paths of a few joints, as skills ask for."""
    length, joints = positions.shape[:2]
    mask = np.zeros((length, joints), bool)
    mask[0] = rng.random() < 0.7
    for _ in range(rng.integers(0, 4)):
        joint = rng.choice(_USUAL) if rng.random() < 0.8 else rng.integers(joints)
        start, style = rng.integers(length), rng.random()
        if style < 0.2:  # the extreme of a reach, kick or squat
            relative = positions[:, joint] - positions[:, 0] * [1, 1, 0]
            mask[np.linalg.norm(relative - relative[0], axis=-1).argmax(), joint] = True
        elif style < 0.5:
            mask[rng.integers(length, size=rng.integers(1, 4)), joint] = True
        else:
            mask[start : start + rng.integers(5, length), joint] = True
    if rng.random() < 0.45:
        chosen = _STANCE[rng.integers(2) :]
        mask[rng.integers(length // 4, length) :, chosen] = True
        mask[: rng.integers(length // 4), chosen] = True
    return mask
