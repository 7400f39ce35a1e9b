"""Training the prior by flow matching, for a set time, resumably."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from skillkit import storage
from skillkit.errors import SkillkitError
from skillkit.motion.dataset import FPS, load_clips
from skillkit.motion.prior import features
from skillkit.motion.prior.actions import foot_contacts
from skillkit.motion.prior.crops import Crops
from skillkit.motion.prior.muon import Muon
from skillkit.motion.prior.network import Denoiser
from skillkit.motion.skeleton import SMPL

_LENGTHS = (48, 64, 64, 80, 80, 96, 96, 120, 140, 160, 200)
_FRAMES_PER_BATCH = 4096
_PEAK_RATE = 2.5e-3
_FEET = [SMPL[joint] for joint in ("left_ankle", "right_ankle", "left_foot", "right_foot")]


def train_prior(
    folders: Sequence[Path],
    out: Path,
    *,
    minutes: float = 50,
    seed: int = 0,
    resume: bool = False,
    say: Callable[[str], None] | None = None,
) -> dict[str, float]:
    """Train on folders of described clips until `minutes` have been spent, across resumes."""
    if out.exists() and not resume:
        raise SkillkitError(f"{out} exists. Pass --resume to continue it, or choose another --out.")
    crops = Crops(load_clips(folders))
    torch.manual_seed(seed)
    network = Denoiser(len(crops.vocabulary.words))
    network.rest.copy_(torch.from_numpy(crops.standing_pose()))
    lengths = [SMPL.bone_lengths(clip.positions[0]) for clip in crops.clips]
    network.bone_lengths.copy_(torch.from_numpy(np.mean(lengths, axis=0)))
    progress = {"steps": 0.0, "seconds": 0.0, "loss": 0.0}
    if resume:
        weights, record = storage.read_arrays(out, "prior")
        if record["words"] != crops.vocabulary.words:
            raise SkillkitError(f"{out} was trained on other clips. Resume with the same folders.")
        network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        progress = record["progress"]
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    hidden = [network.embed.weight]
    hidden += [w for name, w in network.blocks.named_parameters() if _is_hidden(name)]
    optimizer = Muon(network.parameters(), hidden, betas=(0.92, 0.98), weight_decay=0.04)
    rng = np.random.default_rng([seed, int(progress["steps"])])
    torch.manual_seed(int(rng.integers(2**62)))
    began, saved, warm_up = time.monotonic() - progress["seconds"], time.monotonic(), 0.0
    while progress["seconds"] < minutes * 60:
        warm_up = min(1, warm_up + 0.025)
        rate = _PEAK_RATE * warm_up * min(1, 1.4 * (1.01 - progress["seconds"] / (minutes * 60)))
        loss = _loss(network, *_batch(crops, rng, network.rest))
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        progress["steps"] += 1
        progress["loss"] += (loss.item() - progress["loss"]) / min(progress["steps"], 100)
        progress["seconds"] = time.monotonic() - began
        if time.monotonic() - saved > 45 or progress["seconds"] >= minutes * 60:
            state = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
            record = {"words": crops.vocabulary.words, "progress": progress}
            storage.write_arrays(out, "prior", state, record)
            saved = time.monotonic()
            if say:
                say("{seconds:.0f} s, {steps:.0f} steps, loss {loss:.4f}".format(**progress))
    return progress


def _is_hidden(name: str) -> bool:
    return name.endswith(".weight") and "modulation" not in name


def _batch(crops: Crops, rng: np.random.Generator, rest: Tensor) -> list[Tensor]:
    length, examples = int(rng.choice(_LENGTHS)), []
    for _ in range(_FRAMES_PER_BATCH // length):
        positions, mask, words = crops.draw(length, rng)
        hints = features.control_hints(positions, mask, rest.cpu().numpy())
        examples.append((positions, foot_contacts(positions), mask, hints, words))
    return [torch.from_numpy(np.stack(column)).to(rest) for column in zip(*examples, strict=True)]


def _loss(
    network: Denoiser,
    positions: Tensor,
    contacts: Tensor,
    mask: Tensor,
    hints: Tensor,
    words: Tensor,
) -> Tensor:
    clean = features.encode(positions, contacts * 2 - 1, network.rest)
    # Neighbouring frames and joints are redundant, so what matters is decided at high noise.
    signal = torch.sigmoid(torch.randn(len(clean), device=clean.device) * 1.2 - 1.2)
    noisy = torch.lerp(torch.randn_like(clean), clean, signal[:, None, None])
    predicted = network(noisy, signal, hints, words)
    world = features.decode(predicted, network.rest)
    velocity = world.diff(dim=1) * FPS
    planted = (contacts[:, 1:] * contacts[:, :-1]).repeat(1, 1, 2)
    bones = (world[:, :, 1:] - world[:, :, SMPL.parents[1:]]).norm(dim=-1)
    velocity_error = (velocity - positions.diff(dim=1) * FPS).square()
    missed = ((world - positions).square().sum(-1) + 1e-3).sqrt() * mask
    per_example = (
        (predicted - clean).square().mean((1, 2))
        + 0.4 * velocity_error.mean((1, 2, 3))
        + 0.3 * velocity_error[:, :, _FEET].mean((1, 2, 3))
        + 0.6 * (velocity_error[:, :, _FEET].sum(-1) * planted).mean((1, 2))
        + 20 * (bones - network.bone_lengths).square().mean((1, 2))
        + 0.25 * (missed.sum(1) / mask.sum(1).clamp(min=1)).sum(1) / 4
    )
    # The root makes a cleaner example's small error count for as much as a noisy one's large one.
    return (per_example + 0.01).sqrt().mean()
