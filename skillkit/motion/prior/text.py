"""Prompts as bags of word stems, so that the prior needs no language model."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

_FILLER = re.compile(
    "a|an|the|and|then|to|of|with|his|her|their|its?|is|in|on|at|from|for|by|while|use|"
    "person|man|woman|someone|something|human|robot|subjects?|performs?|single|another|b"
)
# Model-labelled: words that users write, mapped to the word the training captions use.
_SYNONYMS = {
    "reach": "grab grabs grabbing grasp grasps take takes press presses touch touches opens",
    "lift": "raise raises raising hoists",
    "punch": "boxing jab jabs strike strikes",
    "walk": "stroll strolls goes approaches",
    "run": "jog jogs jogging sprint sprints running",
    "jump": "leap leaps",
    "squat": "crouch crouches crouching crouched squatting",
    "sit": "chair seat stool sitting seated",
    "ground": "floor",
    "box": "toolbox crate",
    "leg": "foot",
    "hand": "arm arms fist",
    "stand": "idle waits",
    "forward": "towards toward ahead",
}
_MEANING = {word: stem for stem, words in _SYNONYMS.items() for word in words.split()}


def tokens(text: str) -> list[str]:
    """Stems, plus pairs such as `right_hand` that say which limb or way is meant."""
    stems = [_stem(word) for word in re.findall("[a-z]+", text.lower())]
    stems = [stem for stem in stems if stem]
    pairs = [
        f"{first}_{second}"
        for first, second in zip(stems, stems[1:], strict=False)
        if first in ("left", "right", "both", "turn")
    ]
    return stems + pairs


def _stem(word: str) -> str:
    if _FILLER.fullmatch(word):
        return ""
    word = _MEANING.get(word, word)
    stem = re.sub(r"(?<=...)(ing|ed|es|e|(?<!s)s)$", "", word)
    return re.sub(r"([^aeiouls])\1$", r"\1", stem)


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._index = {word: index for index, word in enumerate(words)}

    @classmethod
    def of(cls, captions: Iterable[str]) -> Vocabulary:
        counts = Counter(token for caption in captions for token in set(tokens(caption)))
        return cls(sorted(token for token, count in counts.items() if count >= 2))

    def unknown(self, text: str) -> list[str]:
        words = dict.fromkeys(re.findall(r"[^\W\d_]+", text.lower()))
        return [word for word in words if (stem := _stem(word)) and stem not in self._index]

    def nearest(self, words: Sequence[str]) -> list[str]:
        """By spelling."""
        plain = [word for word in self.words if "_" not in word]
        found = (near for word in words for near in get_close_matches(_stem(word), plain, 2, 0.7))
        return list(dict.fromkeys(found))

    def encode(self, text: str) -> np.ndarray:
        bag = np.zeros(len(self.words), np.float32)
        bag[[self._index[token] for token in tokens(text) if token in self._index]] = 1
        return bag
