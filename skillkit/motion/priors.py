"""What a motion prior must offer, and how one is found."""

from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from skillkit.discovery import load_entry_point


class Prior(Protocol):
    """Installed under the entry point group `skillkit.priors`, as a callable with no arguments.

    If `skeleton` is the robot's name, the control points are the robot's sites and `sample`
    returns its poses (root position, quaternion, body joints), so retargeting is skipped.
    It may also have `doubt(prompt)`, which returns a sentence if it is unlikely to follow that one.
    If `ignores_order` is true, `track` guides it through a prompt's clauses by control points.
    """

    skeleton: str
    fps: int
    max_seconds: float
    fingerprint: str  # changes whenever the prior's output would
    rest: np.ndarray  # (joints, 3), standing above the origin and facing +x

    def sample(
        self, prompt: str, targets: np.ndarray, mask: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray: ...


@cache
def load_prior(name: str) -> Prior:
    """An installed prior, or the weights file that `skillkit prior train` wrote."""
    if name.endswith(".safetensors"):
        from skillkit.motion.prior.sampler import DiffusionPrior

        return DiffusionPrior(Path(name))
    prior: Prior = load_entry_point("prior", name)()
    return prior
