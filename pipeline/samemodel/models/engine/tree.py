"""Decoding as a tree: each distinct prefix passes through the model once."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from samemodel.decoding import Decoding
from samemodel.models.engine.attention import PADDING, Cache, Indices, Pass, Rows
from samemodel.models.engine.sampler import shaped
from samemodel.models.engine.vocabulary import Tokens, Trace, read


class Tree:
    """A batch of prompts and the prefixes grown from them. `logits` has a row for each living node.

    Nodes are numbered as they are made, and their keys and values are stored once, by number.
    """

    def __init__(self, model: PreTrainedModel, prompts: Sequence[Tokens], width: int = 0, depth: int = 0):
        """Read the prompts, and make room for `width` nodes at each of `depth` steps."""
        self._model = model
        self._lengths = np.array([len(prompt) for prompt in prompts])
        self._prompt_of = np.arange(len(prompts))  # of each living node
        self._paths = np.empty((len(prompts), 0), dtype=np.int64)  # its nodes after the prompt's
        self._prompts, places, tokens = _pack(prompts, np.zeros_like(self._prompt_of))
        self._ends = self._living = self._prompts[self._prompt_of, self._lengths - 1]
        self._parents = _parents(self._prompts, places, np.full(len(prompts), -1))
        self._positions = places % self._prompts.shape[1]
        self._cache = Cache(len(tokens) + width * depth if depth else 0)

        def lay_out() -> list[Rows]:
            return [self._by_text(self._prompts, places, 0, np.zeros_like(self._lengths))]

        whole = Pass(self._parents, self._positions, 0, self._cache, lay_out)
        self.logits = self._forward(tokens, whole, logits_to_keep=self._tensor(self._ends))

    def grow(self, parents: Indices, tokens: Indices) -> Indices:
        """Replace the living nodes by these children, and return their rows. Equal children share one."""
        (parents, tokens), rows = np.unique(np.stack([parents, tokens]), axis=1, return_inverse=True)
        first, own = len(self._parents), np.arange(len(parents))
        positions = self._positions[self._living[parents]] + 1
        self._parents = np.concatenate([self._parents, self._living[parents]])
        self._positions = np.concatenate([self._positions, positions])
        self._living, self._prompt_of = first + own, self._prompt_of[parents]
        self._paths = np.column_stack([self._paths[parents], self._living])

        def lay_out() -> list[Rows]:
            by_path = own[:, None], own, positions[:, None], self._paths, self._positions[self._paths]
            return [self._by_prompt(self._prompt_of, positions), Rows(*map(self._tensor, by_path))]

        del self.logits  # so that two steps' logits are never held at once
        self.logits = self._forward(tokens, Pass(self._parents, self._positions, first, self._cache, lay_out))
        return rows

    def teacher_forced(self, prompt_of: Indices, texts: Sequence[Tokens]) -> tuple[Tensor, Indices]:
        """The logits after each distinct prefix of these texts, and the row for each of their tokens."""
        nodes, places, tokens = _pack(texts, prompt_of)
        text, step = np.divmod(places, nodes.shape[1])
        first, positions = len(self._parents), self._lengths[prompt_of[text]] + step
        parents = np.concatenate([self._parents, _parents(first + nodes, places, self._ends[prompt_of])])

        def lay_out() -> list[Rows]:
            by_text = self._by_text(nodes, places, first, self._lengths[prompt_of])
            return [self._by_prompt(prompt_of[text], positions), by_text]

        forced = Pass(parents, np.concatenate([self._positions, positions]), first, self._cache, lay_out)
        return self._forward(tokens, forced), nodes

    def _by_text(self, nodes: Indices, places: Indices, first: int, starts: Indices) -> Rows:
        """A row for each text, with its own keys."""
        positions = starts[:, None] + np.arange(nodes.shape[1])
        return Rows(*map(self._tensor, (nodes, places, positions, first + nodes, positions)))

    def _by_prompt(self, prompt: Indices, positions: Indices) -> Rows:
        """A row for each prompt, with its keys and the queries that grow from it."""
        order = np.argsort(prompt, kind="stable")
        slot = np.empty_like(order)
        slot[order] = np.arange(len(order)) - np.searchsorted(prompt[order], prompt[order])
        queries = np.zeros((len(self._lengths), slot.max() + 1), dtype=np.int64)
        queries[prompt, slot] = np.arange(len(prompt))
        key_positions = np.arange(self._prompts.shape[1])
        key_positions = np.where(key_positions < self._lengths[:, None], key_positions, PADDING)
        places = prompt * queries.shape[1] + slot
        return Rows(*map(self._tensor, (queries, places, positions[queries], self._prompts, key_positions)))

    def _forward(self, tokens: Indices, tree: Pass, **options: Tensor) -> Tensor:
        ids, at = self._tensor(tokens)[None], self._tensor(tree.positions[tree.first :])[None]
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


def _parents(nodes: Indices, places: Indices, roots: Indices) -> Indices:
    """Of the nodes at these places: the one before each in its text, or that text's root."""
    return np.column_stack([roots, nodes[:, :-1]]).ravel()[places]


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
