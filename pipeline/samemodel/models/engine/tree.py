"""Decoding as a tree: each distinct prefix passes through the model once."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from samemodel.models.engine.attention import Pass, Prefill, Step
from samemodel.models.engine.vocabulary import Tokens, Trace, read

Indices = NDArray[np.int64]


class Tree:
    """A batch of prompts and the prefixes grown from them. `logits` has a row for each living node."""

    def __init__(self, model: PreTrainedModel, prompts: Sequence[Tokens], width: int = 0, depth: int = 0):
        """Read the prompts, and make room for `width` nodes at each of `depth` steps."""
        self._model = model
        self._lengths = np.array([len(prompt) for prompt in prompts])
        self._prompt = np.arange(len(prompts))
        self._depth = 0
        nodes, places, tokens = _pack(prompts)
        prefill = Prefill(self._tensor(nodes), self._tensor(places), keep=depth > 0)
        last = self._tensor(nodes[self._prompt, self._lengths - 1])
        self.logits = self._forward(tokens, places % nodes.shape[1], prefill, logits_to_keep=last)
        self._prompts = prefill.cache
        self._paths = [
            (
                k.new_empty(width, k.shape[1], depth, k.shape[3]),
                v.new_empty(width, v.shape[1], depth, v.shape[3]),
            )
            for k, v in prefill.cache
        ]

    def grow(self, parents: Indices, tokens: Indices) -> Indices:
        """Replace the living nodes by these children, and return their rows. Equal children share one."""
        children, child_of = np.unique(np.stack([parents, tokens]), axis=1, return_inverse=True)
        rows = _inherit_rows(children[0])
        parents, tokens = children[:, np.argsort(rows)]
        moved = np.flatnonzero(parents != np.arange(len(parents)))
        if self._depth and len(moved):
            to, source = self._tensor(moved), self._tensor(parents[moved])
            for path in (path for layer in self._paths for path in layer):
                path[to, :, : self._depth] = path[source, :, : self._depth]
        self._prompt = self._prompt[parents]
        self.logits = self._forward(tokens, self._lengths[self._prompt] + self._depth, self._step())
        self._depth += 1
        return rows[child_of]

    def _step(self) -> Step:
        order = np.argsort(self._prompt, kind="stable")
        seat = np.empty_like(order)
        seat[order] = np.arange(len(order)) - np.searchsorted(self._prompt[order], self._prompt[order])
        before_end = self._lengths[self._prompt, None] - np.arange(self._lengths.max())
        to_prompt = np.where(before_end > 0, before_end + self._depth, -1)
        to_path = np.tile(np.arange(self._depth, -1, -1), (len(order), 1))
        return Step(
            self._prompts,
            self._paths,
            self._depth,
            self._tensor(self._prompt),
            self._tensor(seat),
            int(seat.max()) + 1,
            self._tensor(np.hstack([to_prompt, to_path])),
        )

    def _forward(self, tokens: Indices, positions: Indices, tree: Pass, **options: Tensor) -> Tensor:
        ids, at = self._tensor(tokens)[None], self._tensor(positions)[None]
        return self._model(input_ids=ids, position_ids=at, use_cache=False, tree=tree, **options).logits[0]

    def _tensor(self, array: Indices) -> Tensor:
        return torch.as_tensor(array, device=self._model.device)


def _pack(prompts: Sequence[Tokens]) -> tuple[Indices, Indices, Indices]:
    """Number the distinct prefixes: the one at each place, and the first place and last token of each."""
    nodes = np.zeros((len(prompts), max(map(len, prompts))), dtype=np.int64)
    numbers: dict[tuple[int, int], int] = {}
    places: list[int] = []
    for row, prompt in enumerate(prompts):
        node = -1
        for position, token in enumerate(prompt):
            node = nodes[row, position] = numbers.setdefault((node, token), len(numbers))
            if node == len(places):
                places.append(row * nodes.shape[1] + position)
    return nodes, np.array(places), np.array([token for _, token in numbers])


def _inherit_rows(parents: Indices) -> Indices:
    """Give the children rows 0, 1, ... A first child keeps its parent's, so that only forks copy keys."""
    heir = (np.diff(parents, prepend=-1) > 0) & (parents < len(parents))
    rows = parents.copy()
    rows[~heir] = np.setdiff1d(np.arange(len(parents)), parents[heir])
    return rows


def walk(
    model: PreTrainedModel,
    prompts: Sequence[Tokens],
    prompt_of: Indices,
    choices: Sequence[NDArray],
    temperature: float,
    stop: Collection[int] = (),
) -> list[Trace]:
    """Follow each row of `choices` from its prompt: uniform numbers sample, and token ids score."""
    lengths = np.array([len(row) for row in choices])
    table = np.stack([np.pad(row, (0, lengths.max() - len(row))) for row in choices])
    tokens, ranks = np.zeros((2, *table.shape), dtype=np.int64)
    log_probs, entropies = np.zeros((2, *table.shape), dtype=np.float32)
    tree = Tree(model, prompts, width=len(table), depth=table.shape[1] - 1)
    alive, rows = np.arange(len(table)), prompt_of
    for step in range(table.shape[1]):
        order = np.argsort(rows, kind="stable")
        alive, rows = alive[order], rows[order]
        taken = read(tree.logits, torch.as_tensor(rows), torch.as_tensor(table[alive, step]), temperature)
        tokens[alive, step], ranks[alive, step] = taken.tokens, taken.ranks
        log_probs[alive, step], entropies[alive, step] = taken.log_probs, taken.entropies
        lengths[alive[np.isin(taken.tokens, list(stop))]] = step
        going = lengths[alive] > step + 1
        if not going.any():
            break
        alive, rows = alive[going], tree.grow(rows[going], taken.tokens[going])
    whole = Trace(tokens, ranks, log_probs, entropies)
    return [whole[row, :length] for row, length in enumerate(lengths)]
