"""The denoiser: convolution and attention over patches of frames, predicting the clean motion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from skillkit.motion.prior.features import HINT_SIZE, JOINTS, MOTION_SIZE, root_path

PATCH = 4
_HEADS = 4


def _waves(values: Tensor, size: int, slowest: float) -> Tensor:
    angles = values[..., None] * slowest ** -torch.linspace(0, 1, size // 2, device=values.device)
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Linear(width, 4 * width)
        self.neighbours = nn.Parameter(torch.randn(2, width) * 0.3)
        self.qkv = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.expand = nn.Linear(width, 3 * width)
        self.shrink = nn.Linear(3 * width, width)
        for layer in (self.modulation, self.mix, self.shrink):
            nn.init.zeros_(layer.weight)

    def forward(self, x: Tensor, condition: Tensor, distance_bias: Tensor) -> Tensor:
        scale, shift, late_scale, late_shift = self.modulation(condition)[:, None].chunk(4, -1)
        y = torch.addcmul(shift, functional.layer_norm(x, x.shape[-1:]), 1 + scale)
        query, key, value = self.qkv(y).unflatten(-1, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        y = functional.scaled_dot_product_attention(query, key, value, distance_bias)
        x = x + self.mix(y.transpose(1, 2).flatten(2))
        y = torch.addcmul(late_shift, functional.layer_norm(x, x.shape[-1:]), 1 + late_scale)
        padded = functional.pad(y, (0, 0, 1, 1))  # a depthwise convolution; quicker than Conv1d
        y = y + padded[:, :-2] * self.neighbours[0] + padded[:, 2:] * self.neighbours[1]
        return x + self.shrink(functional.silu(self.expand(y)))


class Denoiser(nn.Module):
    rest: Tensor
    bone_lengths: Tensor

    def __init__(self, words: int, width: int = 192, depth: int = 6) -> None:
        super().__init__()
        self.register_buffer("rest", torch.zeros(JOINTS, 3))
        self.register_buffer("bone_lengths", torch.zeros(JOINTS - 1))
        self.embed = nn.Linear(PATCH * (MOTION_SIZE + HINT_SIZE + 2), width)
        self.place = nn.Linear(32, width)
        self.text = nn.Parameter(torch.randn(words, width) * 0.1)
        self.noise_level = nn.Linear(32, width)
        self.condition = nn.Sequential(nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.blocks = nn.ModuleList(_Block(width) for _ in range(depth))
        # Patches overlap on the way out, which keeps the seams between them smooth.
        self.unembed = nn.Linear(width, 2 * PATCH * MOTION_SIZE)
        nn.init.zeros_(self.unembed.weight)

    def forward(self, noisy: Tensor, signal: Tensor, hints: Tensor, words: Tensor) -> Tensor:
        """`noisy` is signal * motion + (1 - signal) * noise, of shape (batch, frames, features)."""
        batch, frames, _ = noisy.shape
        still_to_go = (signal[:, None, None] * hints[..., -2:] - root_path(noisy)) * 3
        inputs = torch.cat([noisy, hints[..., :-2], hints[..., -2:].tanh(), still_to_go], dim=-1)
        order = torch.arange(frames // PATCH, device=noisy.device, dtype=noisy.dtype)
        x = self.embed(inputs.reshape(batch, len(order), -1)) + self.place(_waves(order, 32, 100))
        condition = self.condition(
            words @ self.text + self.noise_level(_waves(signal * 30, 32, 50))
        )
        slopes = 3.0 ** -torch.arange(_HEADS, device=noisy.device)
        distance_bias = -0.7 * slopes[None, :, None, None] * (order[:, None] - order).abs()
        for block in self.blocks:
            x = block(x, condition, distance_bias)
        x = functional.pad(x.transpose(1, 2), (1, 1), mode="replicate").transpose(1, 2)
        halves = self.unembed(x * 0.5).unflatten(-1, (2, PATCH, MOTION_SIZE))
        fade = (torch.arange(PATCH, device=noisy.device)[:, None] + 0.5) / PATCH
        joined = halves[:, 1:, 0] * fade + halves[:, :-1, 1] * (1 - fade)
        return joined.flatten(1, 2)[:, PATCH // 2 : PATCH // 2 + frames]
