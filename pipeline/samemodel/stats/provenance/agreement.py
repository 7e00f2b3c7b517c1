"""Who agrees with whom, prompt by prompt: the counts on which every tester decides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.provenance.tokens import Codes, Indices

Bits = NDArray[np.uint8]  # one bit a prompt, along the last axis


@dataclass(frozen=True)
class Tally:
    """Contingency counts for each child, its most similar model (the winner) and each other known model.

    Each array is shaped (..., children, known). The winner's own place holds nothing of use but its hits.
    """

    size: int
    hits: NDArray  # the child agrees with the other
    shared: NDArray  # the winner agrees with the other
    all_agree: NDArray  # all three agree

    @classmethod
    def stack(cls, draws: Sequence["Tally"]) -> "Tally":
        arrays = zip(*((draw.hits, draw.shared, draw.all_agree) for draw in draws), strict=True)
        return cls(draws[0].size, *map(np.stack, arrays))

    @property
    def winner(self) -> Indices:
        return self.hits.argmax(-1)

    @property
    def winner_only(self) -> NDArray:
        """The child agrees with the winner only."""
        return self.hits.max(-1, keepdims=True) - self.all_agree

    @property
    def other_only(self) -> NDArray:
        """The child agrees with the other only."""
        return self.hits - self.all_agree

    @property
    def without_child(self) -> NDArray:
        """The winner and the other agree, and the child with neither."""
        return self.shared - self.all_agree

    @property
    def remote(self) -> NDArray[np.bool_]:
        """The child is less similar to the winner than most of the other known models are."""
        nearer = (self.shared > self.hits.max(-1, keepdims=True)).sum(-1) - 1  # The winner is no other.
        return nearer > (self.hits.shape[-1] - 1) / 2

    def max_over_others(self, values: NDArray) -> NDArray:
        """The largest of `values` over the models other than the winner; 1 if there are none."""
        others = np.arange(values.shape[-1]) != self.winner[..., None]
        return np.where(others.any(-1), values.max(-1, where=others, initial=0), 1.0)


@dataclass(frozen=True)
class Agreement:
    """On which prompts each child, and each known model, agrees with each known model."""

    children: Bits  # (children, known, bytes)
    known: Bits  # (known, known, bytes)

    @classmethod
    def of(cls, children: Codes, known: Codes) -> "Agreement":
        def bits(models: Codes) -> Bits:
            return np.stack([np.packbits(models == model, axis=1) for model in known], 1)

        return cls(bits(children), bits(known))

    def among(self, kept: Indices) -> "Agreement":
        """With only these known models."""
        return Agreement(self.children[:, kept], self.known[np.ix_(kept, kept)])

    def tally(self, size: int) -> Tally:
        """The counts on the first `size` prompts."""
        first = np.packbits(np.ones(size, bool))
        children, known = (bits[..., : len(first)] & first for bits in (self.children, self.known))
        hits = _count(children)
        winner = hits.argmax(-1)
        with_winner = children[np.arange(len(children)), winner, None]
        return Tally(size, hits, _count(known)[winner], _count(children & with_winner))


def _count(bits: Bits) -> NDArray[np.int64]:
    return np.bitwise_count(bits).sum(-1, dtype=np.int64)
