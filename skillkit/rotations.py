"""Batched rotations in torch. Quaternions are wxyz."""

import torch
from torch import Tensor


def to_matrix(quat: Tensor) -> Tensor:
    w, x, y, z = (quat * (2 / quat.square().sum(-1, keepdim=True)).sqrt()).unbind(-1)
    rows = (
        *(1 - y * y - z * z, x * y - z * w, x * z + y * w),
        *(x * y + z * w, 1 - x * x - z * z, y * z - x * w),
        *(x * z - y * w, y * z + x * w, 1 - x * x - y * y),
    )
    return torch.stack(rows, -1).unflatten(-1, (3, 3))


def turn_vector(rotation: Tensor) -> Tensor:
    """The rotation's axis times the sine of its angle."""
    flat = rotation.flatten(-2)
    return (flat[..., [7, 2, 3]] - flat[..., [5, 6, 1]]) / 2


def squared_angle(first: Tensor, second: Tensor) -> Tensor:
    """About the square of the angle between two rotations, for small angles."""
    return (first - second).square().sum((-1, -2)) / 2
