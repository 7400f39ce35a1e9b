"""Muon (Jordan et al., 2024) in float32: torch's own uses bfloat16, which most CPUs emulate."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Muon:
    def __init__(self, matrices: Sequence[Tensor]) -> None:
        self.matrices = matrices
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.08)
            direction = _orthogonalised(matrix.grad.lerp(momentum, 0.92))
            matrix.mul_(1 - 0.05 * rate).sub_(direction, alpha=rate * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
