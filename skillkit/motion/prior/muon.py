"""Muon (Jordan et al., 2024) in float32: torch's own uses bfloat16, which most CPUs emulate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for the `hidden` matrices, and AdamW for the other parameters."""

    def __init__(
        self, parameters: Iterable[Tensor], hidden: Iterable[Tensor], **options: Any
    ) -> None:
        super().__init__(parameters, fused=True, **options)
        self._hidden = list(hidden)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        rate, keep = group["lr"], group["betas"][0]
        for matrix in self._hidden:
            gradient, matrix.grad = matrix.grad, None  # so that AdamW passes it over
            assert gradient is not None
            state = self.state[matrix]
            if not state:
                state.update(momentum=torch.zeros_like(matrix), step=torch.zeros(()))
            direction = _orthogonalised(
                gradient.lerp_(state["momentum"].lerp_(gradient, 1 - keep), keep)
            )
            matrix.mul_(1 - group["weight_decay"] * rate)
            matrix.sub_(direction, alpha=rate * 0.2 * max(matrix.shape) ** 0.5)
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
