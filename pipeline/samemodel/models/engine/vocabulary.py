"""All that is computed over the whole vocabulary: drawing tokens, and what the scores need of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from samemodel.models.engine.compiled import Kernels, kernels_for

Tokens = Sequence[int]

# Logits taken at once. On a CPU, few enough that each pass over them finds them in its cache.
CPU_CHUNK, GPU_CHUNK = 2**18, 2**26


@dataclass(frozen=True)
class Trace:
    """A continuation with each token's rank, log-probability and entropy, at the sampling temperature."""

    tokens: NDArray[np.int64]
    ranks: NDArray[np.int64]
    log_probs: NDArray[np.float32]
    entropies: NDArray[np.float32]

    @classmethod
    def zeros(cls, *shape: int) -> "Trace":
        return cls(*(np.zeros(shape, kind) for kind in (np.int64, np.int64, np.float32, np.float32)))

    def __getitem__(self, index: Any) -> "Trace":
        return Trace(*(column[index] for column in vars(self).values()))

    def __setitem__(self, index: Any, part: "Trace") -> None:
        for name, column in vars(self).items():
            column[index] = getattr(part, name)


def read(logits: Tensor, rows: ArrayLike, choices: ArrayLike, temperature: float) -> Trace:
    """Take one token for each entry of `rows`, an index into `logits`.

    A choice is a token id or, if it is a float, a uniform number that draws a token by inverse CDF.
    """
    order = np.argsort(np.asarray(rows), kind="stable")
    rows, choices = np.asarray(rows, dtype=np.int64)[order], np.asarray(choices)[order]
    if kernels := kernels_for(logits.device, logits.dtype):
        trace = _read_compiled(kernels, logits, rows, choices, temperature)
    else:
        trace = _read_in_chunks(logits, rows, choices, temperature)
    if np.isnan(trace.entropies).any():
        raise FloatingPointError("the model's logits are not finite")
    return trace[np.argsort(order)]


def _read_compiled(
    kernels: Kernels, logits: Tensor, rows: NDArray, choices: NDArray, temperature: float
) -> Trace:
    trace, uniforms = (
        Trace.zeros(len(rows)),
        choices.astype(np.float64) if choices.dtype.kind == "f" else None,
    )
    if uniforms is None:
        trace.tokens[:] = choices
    for indices, size in zip((rows, trace.tokens), logits.shape, strict=True):
        if ((indices < 0) | (indices >= size)).any():
            raise IndexError(f"a row or token is outside the logits, of shape {tuple(logits.shape)}")
    distinct, starts = np.unique(rows, return_index=True)
    arrays = *vars(trace).values(), logits.contiguous(), distinct, np.append(starts, len(rows)), uniforms
    kernels("read_rows", *arrays, len(distinct), logits.shape[1], float(temperature))
    return trace


def _read_in_chunks(logits: Tensor, rows: NDArray, choices: NDArray, temperature: float) -> Trace:
    step = max(1, (CPU_CHUNK if logits.device.type == "cpu" else GPU_CHUNK) // logits.shape[1])
    at, chosen = (torch.as_tensor(column, device=logits.device) for column in (rows, choices))
    # A chunk ends after `step` rows of logits or `step` tokens, as each token takes a copy of its row.
    parts, low = [], 0
    while low < len(rows):
        first = int(rows[low])
        high = min(low + step, int(rows.searchsorted(first + step)))
        chunk = logits[first : rows[high - 1] + 1].float()
        parts.append(_read(chunk, at[low:high] - first, chosen[low:high], temperature))
        low = high
    return Trace(*(torch.cat(column).cpu().numpy() for column in zip(*parts, strict=True)))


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
