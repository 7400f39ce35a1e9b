"""Small tensors that every step needs, made once. Copying one to a GPU makes the host wait."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor


def constant(values: Tensor | tuple, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The result is shared, so it must not be changed."""
    make = _kept.__wrapped__ if torch.compiler.is_exporting() else _kept  # traced tensors are fake
    return make(values, device, dtype)


def columns(table: Tensor, indices: Sequence[int]) -> Tensor:
    """`table[:, indices]`, perhaps as a view."""
    first = indices[0] if indices else 0
    if [*indices] == [*range(first, first + len(indices))]:
        return table[:, first : first + len(indices)]
    return table.index_select(1, constant(tuple(indices), table.device, torch.long))


@cache
def _kept(values: Tensor | tuple, device: torch.device, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):  # or autograd would refuse it later
        return torch.as_tensor(values, dtype=dtype, device=device)
