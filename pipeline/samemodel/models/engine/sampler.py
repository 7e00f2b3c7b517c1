"""Penalties and top-k, top-p and min-p truncation, as servers apply them before they draw a token."""

from collections.abc import Sequence
from enum import IntEnum

import torch
from torch import Tensor

from samemodel.decoding import Decoding
from samemodel.models.engine.vocabulary import Tokens

_WINDOW = 64  # llama.cpp's repeat_last_n
_LIKELIEST = 512  # top_p mostly truncates among so many tokens, which spares sorting them all

History = tuple[Tokens, Tokens]  # a prompt, and the response so far


class Span(IntEnum):
    """The part of the text so far that a penalty looks at."""

    WHOLE = 0
    RESPONSE = 1
    RECENT = 2

    def start(self, prompt_length: int, response_length: int) -> int:
        return (0, prompt_length, max(prompt_length + response_length - _WINDOW, 0))[self]


def spans(decoding: Decoding) -> tuple[Span, Span]:
    """That of the repetition penalty, and that of the frequency and presence penalties."""
    if decoding.llama_cpp:
        return Span.RECENT, Span.RECENT
    return Span.RESPONSE if decoding.sglang else Span.WHOLE, Span.RESPONSE


def shaped(logits: Tensor, histories: Sequence[History], temperature: float, decoding: Decoding) -> Tensor:
    """The logits to draw from at `temperature`, a row for each history."""
    logits = logits.float()
    if decoding.penalises:
        seen, counts = (_counts(histories, span, logits) for span in spans(decoding))
        logits = penalised(logits, seen, counts, decoding)
    if not decoding.truncates:
        return logits
    scaled, size = logits / (1 if decoding.llama_cpp else temperature), logits.shape[1]
    weights = (scaled - scaled.amax(1, keepdim=True)).exp()
    for width in min(decoding.top_k or _LIKELIEST, size), size:
        top = scaled.topk(width)
        likeliest = weights.gather(1, top.indices)
        keep = likeliest >= decoding.min_p
        if decoding.top_p < 1:
            whole = top_p_total(weights, likeliest if decoding.top_k else weights, decoding)
            keep &= likeliest.cumsum(1) - likeliest < decoding.top_p * whole
        if decoding.top_k or not keep[:, -1].any():
            break
    return logits.masked_fill(scaled < top.values.gather(1, keep.sum(1, keepdim=True) - 1), -torch.inf)


def penalised(logits: Tensor, seen: Tensor, counts: Tensor, decoding: Decoding) -> Tensor:
    """`seen` and `counts` say how often each token stands in each of the two `spans`."""
    factor = torch.where(seen > 0, decoding.repetition_penalty, 1.0)
    logits = torch.where(logits > 0, logits / factor, logits * factor)
    return logits - decoding.frequency_penalty * counts - decoding.presence_penalty * (counts > 0)


def top_p_total(weights: Tensor, in_top_k: Tensor, decoding: Decoding, sizes: Tensor | int = 1) -> Tensor:
    """The weight of which top-p keeps a share: that of the tokens which the earlier truncations left.

    The best token weighs 1. `in_top_k` has the weights of those that top-k keeps, and each column stands for
    `sizes` tokens.
    """
    left = weights if decoding.sglang else in_top_k
    if decoding.vllm:
        left = left * (left >= decoding.min_p)
    return (left * sizes).sum(1, keepdim=True)


def _counts(histories: Sequence[History], span: Span, like: Tensor) -> Tensor:
    counts = torch.zeros_like(like)
    for row, (prompt, response) in enumerate(histories):
        text = [*prompt, *response][span.start(len(prompt), len(response)) :]
        counts[row] = torch.tensor(text, dtype=torch.long, device=like.device).bincount(
            minlength=like.shape[1]
        )
    return counts
