"""Batched rotations in torch. Quaternions are wxyz."""

from itertools import combinations

import torch
from torch import Tensor

from skillkit.constants import constant


def _of_products() -> Tensor:
    """A rotation matrix is linear in the products of two of a unit quaternion's numbers."""
    w, x, y, z = torch.eye(4, dtype=torch.float64)
    ww, xx, yy, zz = (each.outer(each) for each in (w, x, y, z))
    wx, wy, wz, xy, xz, yz = (2 * a.outer(b) for a, b in combinations((w, x, y, z), 2))
    rows = (
        *(ww + xx - yy - zz, xy - wz, xz + wy),
        *(xy + wz, ww - xx + yy - zz, yz - wx),
        *(xz - wy, yz + wx, ww - xx - yy + zz),
    )
    return torch.stack(rows, -1).flatten(0, 1)


_OF_PRODUCTS = _of_products()
_SKEW_PART = (torch.eye(9)[:, [7, 2, 3]] - torch.eye(9)[:, [5, 6, 1]]) / 2


def to_matrix(quat: Tensor) -> Tensor:
    products = (quat[..., None] * quat[..., None, :]).flatten(-2)
    entries = products @ constant(_OF_PRODUCTS, quat.device, quat.dtype)
    return (entries / (quat * quat).sum(-1, keepdim=True)).unflatten(-1, (3, 3))


def turn_vector(rotation: Tensor) -> Tensor:
    """The rotation's axis times the sine of its angle."""
    return rotation.flatten(-2) @ constant(_SKEW_PART, rotation.device, rotation.dtype)


def squared_angle(first: Tensor, second: Tensor) -> Tensor:
    """About the square of the angle between two rotations, for small angles."""
    return (first - second).square().sum((-1, -2)) / 2
