"""Where training episodes start: in half-second bins, more often in those before a failure."""

import torch
from torch import Tensor

from skillkit.learn.rollout import Rollout

_BIN_STEPS = 25
_FROM_THE_START = 0.15
_RETRY_STEPS = (40, 110)


class Starts:
    def __init__(self, rollout: Rollout, clips: int, *, anywhere: bool, retry: float = 0) -> None:
        self._retry = retry * anywhere
        self._rollout, self._from_the_start = rollout, _FROM_THE_START if anywhere else 1.0
        bins = (rollout.library.lengths[:clips] - 2) // _BIN_STEPS + 1
        self._first_bin = bins.cumsum(0) - bins
        self._clip_of_bin = torch.repeat_interleave(bins)
        self.difficulty = torch.zeros(len(self._clip_of_bin), device=rollout.device)

    def blame(self, failed: Tensor) -> None:
        rollout = self._rollout
        clips = rollout.clip[failed]
        step = torch.minimum(rollout.step_index[failed], rollout.library.lengths[clips] - 2)
        for back in (15, 40):
            bins = self._first_bin[clips] + (step - back).clamp(min=0) // _BIN_STEPS
            self.difficulty[bins] = (self.difficulty[bins] + 1.5).clamp(max=4)

    def restart(self, envs: Tensor, failed: Tensor | None = None) -> None:
        """`failed` says which of all the environments have just done so."""
        rollout = self._rollout
        bins = torch.multinomial(1 + self.difficulty, len(envs), True, generator=rollout.generator)
        self.difficulty[bins] *= 0.6
        clips = self._clip_of_bin[bins]
        steps = (bins - self._first_bin[clips] + rollout.random(len(envs))) * _BIN_STEPS
        steps = torch.minimum(steps.long(), rollout.library.lengths[clips] - 2)
        steps = steps * (rollout.random(len(envs)) > self._from_the_start)
        if self._retry and failed is not None:
            again = failed[envs] & (rollout.random(len(envs)) < self._retry)
            back = _RETRY_STEPS[0] + rollout.random(len(envs)) * (_RETRY_STEPS[1] - _RETRY_STEPS[0])
            clips = torch.where(again, rollout.clip[envs], clips)
            steps = torch.where(again, (rollout.step_index[envs] - back.long()).clamp(min=0), steps)
        rollout.start(envs, clips, steps)
