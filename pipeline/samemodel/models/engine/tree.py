"""Decoding as a tree: each distinct prefix passes through the model once."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from samemodel.decoding import Decoding
from samemodel.models.engine.attention import Pass, Prefill, Rows, Step, TeacherForced
from samemodel.models.engine.sampler import shaped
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
        nodes, places, tokens = _pack(prompts, np.zeros_like(self._prompt))
        prefill = Prefill(self._by_text(nodes, places), keep=depth > 0)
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
                to, source = to.to(path.device), source.to(path.device)
                path[to, :, : self._depth] = path[source, :, : self._depth]
        self._prompt = self._prompt[parents]
        positions = self._lengths[self._prompt] + self._depth
        step = Step(
            self._by_prompt(self._prompt, positions), iter(self._prompts), iter(self._paths), self._depth
        )
        del self.logits  # so that two steps' logits are never held at once
        self.logits = self._forward(tokens, positions, step)
        self._depth += 1
        return rows[child_of]

    def teacher_forced(self, prompt_of: Indices, texts: Sequence[Tokens]) -> tuple[Tensor, Indices]:
        """The logits after each distinct prefix of these texts, and the row for each of their tokens."""
        nodes, places, tokens = _pack(texts, prompt_of)
        text, step = np.divmod(places, nodes.shape[1])
        positions = self._lengths[prompt_of[text]] + step
        by_prompt = self._by_prompt(prompt_of[text], positions)
        forced = TeacherForced(by_prompt, iter(self._prompts), self._by_text(nodes, places))
        return self._forward(tokens, positions, forced), nodes

    def _by_text(self, nodes: Indices, places: Indices) -> Rows:
        positions = np.arange(nodes.shape[1])[None]
        return Rows(
            self._tensor(nodes), self._tensor(places), self._tensor(positions), reach=nodes.shape[1] - 1
        )

    def _by_prompt(self, prompt: Indices, positions: Indices) -> Rows:
        """A row for each prompt, with the nodes that grow from it."""
        order = np.argsort(prompt, kind="stable")
        slot = np.empty_like(order)
        slot[order] = np.arange(len(order)) - np.searchsorted(prompt[order], prompt[order])
        nodes = np.zeros((len(self._lengths), slot.max() + 1), dtype=np.int64)
        nodes[prompt, slot] = np.arange(len(prompt))
        tokens, places, at, ends = map(
            self._tensor, (nodes, prompt * nodes.shape[1] + slot, positions[nodes], self._lengths)
        )
        return Rows(tokens, places, at, ends, positions.max())

    def _forward(self, tokens: Indices, positions: Indices, tree: Pass, **options: Tensor) -> Tensor:
        ids, at = self._tensor(tokens)[None], self._tensor(positions)[None]
        return self._model(input_ids=ids, position_ids=at, use_cache=False, tree=tree, **options).logits[0]

    def _tensor(self, array: Indices) -> Tensor:
        return torch.as_tensor(array, device=self._model.device)


def _pack(texts: Sequence[Tokens], roots: Indices) -> tuple[Indices, Indices, Indices]:
    """Number the distinct prefixes: the one at each place, and the first place and last token of each.

    Texts with different roots share none.
    """
    nodes = np.zeros((len(texts), max(map(len, texts))), dtype=np.int64)
    numbers: dict[tuple[int, int], int] = {}
    places: list[int] = []
    for row, (text, root) in enumerate(zip(texts, roots.tolist(), strict=True)):
        node = -1 - root
        for position, token in enumerate(text):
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


def sample(
    model: PreTrainedModel,
    prompts: Sequence[Tokens],
    prompt_of: Indices,
    uniforms: NDArray[np.float64],
    temperature: float,
    stop: Collection[int],
    decoding: Decoding,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Trace]:
    """Continue a prompt for each row of uniform numbers, each of which draws one token.

    The traces are of the model's whole distribution, whatever `decoding` does to the draws.
    """
    count, steps = uniforms.shape
    whole, lengths = Trace.zeros(count, steps), np.full(count, steps)
    tree = Tree(model, prompts, width=count, depth=steps - 1)
    alive, rows = np.arange(count), prompt_of
    for step in range(steps):
        progress((step + 1) / (steps + 1))
        choices: NDArray = uniforms[alive, step]
        if decoding.penalises or decoding.cuts:
            nodes, first, node_of = np.unique(rows, return_index=True, return_inverse=True)
            histories = [(prompts[prompt_of[row]], whole.tokens[row, :step].tolist()) for row in alive[first]]
            logits = shaped(tree.logits[nodes], histories, temperature, decoding)
            choices = read(logits, node_of, choices, temperature).tokens
        whole[alive, step] = taken = read(tree.logits, rows, choices, temperature)
        lengths[alive[np.isin(taken.tokens, list(stop))]] = step
        going = lengths[alive] > step + 1
        if not going.any():
            break
        alive, rows = alive[going], tree.grow(rows[going], taken.tokens[going])
    return [whole[row, :length] for row, length in enumerate(lengths)]


def score(
    model: PreTrainedModel,
    prompts: Sequence[Tokens],
    prompt_of: Indices,
    texts: Sequence[Tokens],
    temperature: float,
) -> list[Trace]:
    """Trace a given continuation, of one token or more, for each entry of `prompt_of`."""
    lengths = np.array([len(text) for text in texts])
    table = np.array([[*text, *[0] * (lengths.max() - len(text))] for text in texts])
    whole, tree = Trace.zeros(*table.shape), Tree(model, prompts, depth=lengths.max() - 1)
    whole[:, 0] = read(tree.logits, prompt_of, table[:, 0], temperature)
    if lengths.max() > 1:
        logits, nodes = tree.teacher_forced(prompt_of, [text[:-1] for text in texts])
        text, step = np.nonzero(np.arange(1, lengths.max()) < lengths[:, None])
        whole[text, step + 1] = read(logits, nodes[text, step], table[text, step + 1], temperature)
    return [whole[row, :length] for row, length in enumerate(lengths)]


def logits(model: PreTrainedModel, prompts: Sequence[Tokens], texts: Sequence[Tokens]) -> list[Tensor]:
    """Those from which each token of a text was drawn, for one text after each prompt."""
    tree = Tree(model, prompts, depth=(depth := max(map(len, texts)) - 1))
    if not depth:
        return list(tree.logits[:, None])
    later, nodes = tree.teacher_forced(np.arange(len(texts)), [text[:-1] for text in texts])
    return [
        torch.cat([tree.logits[row, None], later[nodes[row, : len(text) - 1]]])
        for row, text in enumerate(texts)
    ]
