"""Drawing motions from a trained prior."""

from pathlib import Path

import numpy as np
import torch

from skillkit import storage
from skillkit.caches import fingerprint
from skillkit.errors import SkillkitError
from skillkit.motion.dataset import FPS
from skillkit.motion.prior import features
from skillkit.motion.prior.constraints import Constraints
from skillkit.motion.prior.network import PATCH, Denoiser
from skillkit.motion.prior.text import Vocabulary
from skillkit.motion.skeleton import SMPL

_SIGNALS = np.linspace(0.03**0.5, 0.8**0.5, 12) ** 2
_PROMPT_STRENGTH = 1.6
_FRESH_NOISE = 0.6


class DiffusionPrior:
    """Text and control points in, human joint positions out."""

    skeleton = SMPL.name
    fps = FPS
    max_seconds = 10.0
    ignores_order = True

    def __init__(self, path: Path = storage.WEIGHTS / "prior.safetensors") -> None:
        weights, record = storage.read_arrays(path, "prior")
        self.fingerprint = fingerprint(sorted(weights.items()))
        self.vocabulary = Vocabulary(record["words"])
        with torch.random.fork_rng([]):  # its first weights must not use up a caller's seed
            self._network = Denoiser(len(self.vocabulary.words))
        state = {name: torch.from_numpy(array).float() for name, array in weights.items()}
        self._network.load_state_dict(state, assign=True)
        self.rest = self._network.rest.numpy()

    def doubt(self, prompt: str) -> str | None:
        strange = self.vocabulary.unknown(prompt)
        if not strange:
            return None
        nearest = ", ".join(self.vocabulary.nearest(strange)) or "walk, wave, squat, jump, kick"
        return (
            f"The prior never learned {' or '.join(map(repr, strange))}, and ignores that part of "
            f"the prompt. The nearest things that it knows: {nearest}."
        )

    @torch.inference_mode()
    def sample(
        self, prompt: str, targets: np.ndarray, mask: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """A motion shaped like `targets` (frames, joints, 3) that meets them where `mask` says."""
        words = torch.from_numpy(self.vocabulary.encode(prompt))
        if prompt.strip() and not words.any():
            raise SkillkitError(
                f"The prior knows no word of the prompt {prompt!r}. Describe the body's motion "
                "in English, as in 'a person walks forward and reaches with the right hand'."
            )
        frames, network, rest = len(mask), self._network, self._network.rest
        targets = np.pad(targets, [(0, -frames % PATCH), (0, 0), (0, 0)], "edge")
        mask = np.pad(mask, [(0, -frames % PATCH), (0, 0)], "edge")
        constraints = Constraints(targets, mask, network.bone_lengths.numpy())
        hints = torch.from_numpy(features.control_hints(targets, mask, self.rest)).expand(2, -1, -1)
        words = torch.stack([words * 0, words])

        def draw_noise() -> torch.Tensor:
            return torch.from_numpy(
                rng.standard_normal((len(mask), features.MOTION_SIZE), np.float32)
            )

        noise, clean = draw_noise(), torch.zeros(())
        for signal in _SIGNALS.tolist():
            noisy = signal * clean + (1 - signal) * noise
            count = 2 if signal < 0.4 else 1  # the prompt is strengthened only while it is noisy
            predicted = network(
                noisy.expand(count, -1, -1),
                torch.full((count,), signal),
                hints[-count:],
                words[-count:],
            )
            clean = predicted[0].lerp(predicted[-1], _PROMPT_STRENGTH)
            noise = (noisy - signal * clean) / (1 - signal)
            noise = (1 - _FRESH_NOISE**2) ** 0.5 * noise + _FRESH_NOISE * draw_noise()
            rounds = 6 if signal == _SIGNALS[-1] else 1
            positions = constraints.apply(features.decode(clean, rest).numpy(), rounds)
            clean = features.encode(torch.from_numpy(positions).float(), clean[:, -2:], rest)
        return positions[:frames]
