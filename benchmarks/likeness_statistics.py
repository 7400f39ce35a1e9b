"""Rebuild the statistics of held-out human motion that `eval` measures `frechet` against.

python benchmarks/likeness_statistics.py FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d

from skillkit import storage
from skillkit.learn.likeness import ACTIONS, STATISTICS, human_moments
from skillkit.motion.dataset import FPS, load_clips
from skillkit.motion.prior.actions import label_actions


def fit(folders: list[Path]) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """For each action: the moments of the frames within a second of it, and its count of clips."""
    found: dict[str, list[np.ndarray]] = {action: [] for action in ACTIONS}
    for clip in load_clips(folders, held_out=True):
        labels = label_actions(clip)
        for action, moments in found.items():
            shown = np.any([labels[phrase] for phrase in labels if phrase.startswith(action)], 0)
            if shown.any():
                moments.append(human_moments(clip, maximum_filter1d(shown, 2 * FPS + 1)))
    sums = {action: np.sum(moments, axis=0) for action, moments in found.items()}
    return sums, {action: len(moments) for action, moments in found.items()}


if __name__ == "__main__":
    sums, clips = fit([Path(folder) for folder in sys.argv[1:]])
    storage.write_arrays(STATISTICS, "likeness statistics", sums, {"clips": clips})
    for action, count in clips.items():
        print(f"{action}: {count} clips, {sums[action][0, 0] / 2:.0f} samples")
