"""All that is computed over the whole vocabulary: drawing tokens, and what the scores need of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Tokens = Sequence[int]

# Logits taken at once on a CPU: few enough that each pass over them finds them in its cache.
CPU_CHUNK = 2**18


@dataclass(frozen=True)
class Trace:
    """A continuation with each token's rank, log-probability and entropy, at the sampling temperature."""

    tokens: NDArray[np.int64]
    ranks: NDArray[np.int64]
    log_probs: NDArray[np.float32]
    entropies: NDArray[np.float32]

    def __getitem__(self, index: slice | tuple[int, slice]) -> "Trace":
        return Trace(self.tokens[index], self.ranks[index], self.log_probs[index], self.entropies[index])


def read(logits: Tensor, rows: Tensor, choices: Tensor, temperature: float) -> Trace:
    """Take one token for each entry of `rows`, a sorted index into `logits`.

    A choice is a token id or, if it is a float, a uniform number that draws a token by inverse CDF.
    """
    step = max(1, CPU_CHUNK // logits.shape[1]) if logits.device.type == "cpu" else len(logits)
    starts = range(0, len(logits), step)
    edges = torch.searchsorted(rows, torch.tensor([*starts, len(logits)])).tolist()
    rows, choices = rows.to(logits.device), choices.to(logits.device)
    parts = [
        _read(logits[start : start + step].float(), rows[low:high] - start, choices[low:high], temperature)
        for start, low, high in zip(starts, edges[:-1], edges[1:], strict=True)
    ]
    trace = Trace(*(torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True)))
    if np.isnan(trace.entropies).any():
        raise FloatingPointError("the model's logits are not finite")
    return trace


def _read(logits: Tensor, rows: Tensor, choices: Tensor, temperature: float) -> tuple[Tensor, ...]:
    scaled = (logits - logits.amax(-1, keepdim=True)).div_(temperature)
    # Below exp(-60) a weight changes no sum, and denormal numbers would slow a CPU a hundredfold.
    floored = scaled.clamp(min=-60)
    weights = floored.exp()
    total = weights.sum(-1)
    entropies = total.log() - floored.mul_(weights).sum(-1) / total
    tokens = _draw(weights, rows, choices) if choices.is_floating_point() else choices
    higher = logits[rows].gt_(logits[rows, tokens, None]).sum(-1)
    return tokens, higher.long() + 1, scaled[rows, tokens] - total[rows].log(), entropies[rows]


def _draw(weights: Tensor, rows: Tensor, uniforms: Tensor, block: int = 256) -> Tensor:
    """Invert the CDF in two steps, a block of tokens and then a token, so that no long sum is serial."""
    blocks = torch.nn.functional.pad(weights, (0, -weights.shape[1] % block)).view(len(weights), -1, block)
    mass = blocks.sum(-1).double()[rows]
    cumulative = mass.cumsum(-1)
    point = uniforms[:, None] * cumulative[:, -1:]
    which = torch.searchsorted(cumulative, point)
    share = 1 - (cumulative.gather(1, which) - point) / mass.gather(1, which)
    inside = blocks[rows, which[:, 0]].double().cumsum(-1)
    return (which * block + torch.searchsorted(inside, share * inside[:, -1:]))[:, 0]
