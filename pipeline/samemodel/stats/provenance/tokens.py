"""First tokens as small integers, and how often two models agree on them."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.integer]  # (models, prompts); on one prompt, equal codes mean equal tokens
Indices = NDArray[np.integer]


def encode(models: Iterable[Iterable[Hashable]]) -> Codes:
    """Number the tokens of several models, which all answered the same prompts."""
    codes: dict[Hashable, int] = {}
    rows = [np.array([codes.setdefault(token, len(codes)) for token in row], np.int32) for row in models]
    return np.stack(rows)


def count_hits(children: Codes, known: Codes, sizes: Sequence[int]) -> NDArray[np.int64]:
    """On how many of the first `size` prompts each pair agrees, shaped (sizes, children, known).

    `sizes` ascend, so that each prompt is compared once however many sizes there are.
    """
    children, known = np.ascontiguousarray(children), np.ascontiguousarray(known)
    hits = np.zeros((len(sizes), len(children), len(known)), np.int64)
    for gained, start, stop in zip(hits, [0, *sizes], sizes, strict=False):
        for column, model in enumerate(known):
            agree = children[:, start:stop] == model[start:stop]
            gained[:, column] = np.bitwise_count(np.packbits(agree, axis=1)).sum(1, dtype=np.int32)
    return hits.cumsum(0)
