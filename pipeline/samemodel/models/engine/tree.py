"""Decoding as a tree: each distinct prefix passes through the model once."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import PreTrainedModel

from samemodel.decoding import Decoding
from samemodel.models.engine.attention import PADDING, Cache, Indices, Pass, Rows
from samemodel.models.engine.sampler import shaped
from samemodel.models.engine.vocabulary import Tokens, Trace, read

_NUDGE_EVERY = 16
_SURE_ODDS, _SAFE_LEAD = 9, 1.0  # the second in logits, where bfloat16's error is about 0.1


@dataclass(frozen=True)
class Nodes:
    """Distinct prefixes, by number."""

    tokens: Indices  # the last of each
    parents: Indices  # a root's is -1
    positions: Indices
    prompt_of: Indices  # Of prompts that share a node, one that ends there, and else any.

    def __len__(self) -> int:
        return len(self.tokens)

    def __add__(self, other: "Nodes") -> "Nodes":
        return Nodes(*(np.concatenate([mine, getattr(other, name)]) for name, mine in vars(self).items()))


class Tree:
    """A batch of prompts and the prefixes grown from them. `logits` has a row for each `living` node.

    Nodes are numbered as they are made, and their keys and values are stored once, by number.
    """

    def __init__(self, model: PreTrainedModel, prompts: Sequence[Tokens], width: int = 0, depth: int = 0):
        """Read the prompts, and make room for `width` nodes at each of `depth` steps."""
        self._model = model
        self._lengths = np.array([len(prompt) for prompt in prompts])
        self._prompts, places, tokens = _pack(prompts, np.zeros_like(self._lengths))
        prompt_of, positions = np.divmod(places, self._prompts.shape[1])
        parents = _parents(self._prompts, places, np.full(len(prompts), -1))
        self._ends = self.living = self._prompts[np.arange(len(prompts)), self._lengths - 1]
        prompt_of[self._ends] = np.arange(len(prompts))
        self._nodes = Nodes(tokens, parents, positions, prompt_of)
        self._cache = Cache(len(tokens) + width * depth if width or depth else 0)
        self.logits = self._forward(
            self._nodes,
            np.arange(len(tokens)),
            lambda: [self._by_text(self._prompts, places, 0, np.zeros_like(self._lengths))],
            logits_to_keep=self._tensor(self._ends),
        )

    def grow(self, parents: Indices, tokens: Indices) -> Indices:
        """Replace the living nodes by these children, and return their rows. Equal children share one."""
        (parents, tokens), rows = np.unique(
            np.stack([self.living[parents], tokens]), axis=1, return_inverse=True
        )
        old = self._nodes
        self._nodes += Nodes(tokens, parents, old.positions[parents] + 1, old.prompt_of[parents])
        self.living = np.arange(len(old), len(self._nodes))
        del self.logits  # so that two steps' logits are never held at once
        self.logits = self._forward(self._nodes, self.living, lambda: self._by_path(self.living))
        return rows

    def again(self, nodes: Indices) -> Tensor:
        """The logits after these nodes from a second pass, which rounds otherwise than their first."""
        with _rounding_anew(self._model):
            return self._forward(self._nodes, nodes, lambda: self._by_path(nodes), is_repeat=True)

    def teacher_forced(self, prompt_of: Indices, texts: Sequence[Tokens]) -> tuple[Tensor, Indices]:
        """The logits after each distinct prefix of these texts, and the row for each of their tokens."""
        rows, places, tokens = _pack(texts, prompt_of)
        text, step = np.divmod(places, rows.shape[1])
        first, starts = len(self._nodes), self._lengths[prompt_of]
        parents = _parents(first + rows, places, self._ends[prompt_of])
        new = Nodes(tokens, parents, starts[text] + step, prompt_of[text])
        return self._forward(
            self._nodes + new,
            first + np.arange(len(new)),
            lambda: [
                self._by_prompt(new.prompt_of, new.positions),
                self._by_text(rows, places, first, starts),
            ],
        ), rows

    def _by_path(self, nodes: Indices) -> list[Rows]:
        """Their prompts' rows, and a row for each node with the keys of its path after the prompt."""
        prompt_of, positions = self._nodes.prompt_of[nodes], self._nodes.positions[nodes]
        starts, ancestors = self._lengths[prompt_of], [nodes]
        for _ in range((positions - starts).max()):
            ancestors.append(self._nodes.parents[ancestors[-1]].clip(min=0))
        key_positions = positions[:, None] - np.arange(len(ancestors))
        by_path = self._rows(
            queries=np.arange(len(nodes))[:, None],
            places=np.arange(len(nodes)),
            positions=positions[:, None],
            keys=np.column_stack(ancestors),
            key_positions=np.where(key_positions < starts[:, None], PADDING, key_positions),
        )
        return [self._by_prompt(prompt_of, positions), by_path]

    def _by_text(self, nodes: Indices, places: Indices, first: int, starts: Indices) -> Rows:
        """A row for each text, with its own keys."""
        at = starts[:, None] + np.arange(nodes.shape[1])
        return self._rows(queries=nodes, places=places, positions=at, keys=first + nodes, key_positions=at)

    def _by_prompt(self, prompt: Indices, positions: Indices) -> Rows:
        """A row for each prompt, with its keys and the queries that grow from it."""
        order = np.argsort(prompt, kind="stable")
        slot = np.empty_like(order)
        slot[order] = np.arange(len(order)) - np.searchsorted(prompt[order], prompt[order])
        queries = np.zeros((len(self._lengths), slot.max() + 1), dtype=np.int64)
        queries[prompt, slot] = np.arange(len(prompt))
        key_positions = np.arange(self._prompts.shape[1])
        return self._rows(
            queries=queries,
            places=prompt * queries.shape[1] + slot,
            positions=positions[queries],
            keys=self._prompts,
            key_positions=np.where(key_positions < self._lengths[:, None], key_positions, PADDING),
        )

    def _rows(self, **arrays: Indices) -> Rows:
        return Rows(**{name: self._tensor(array) for name, array in arrays.items()})

    def _forward(
        self,
        tree: Nodes,
        nodes: Indices,
        lay_out: Callable[[], list[Rows]],
        is_repeat: bool = False,
        **options: Tensor,
    ) -> Tensor:
        ids, at = self._tensor(tree.tokens[nodes])[None], self._tensor(tree.positions[nodes])[None]
        one = Pass(tree.parents, tree.positions, nodes, self._cache, lay_out, is_repeat)
        return self._model(input_ids=ids, position_ids=at, use_cache=False, tree=one, **options).logits[0]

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


def _rounding_anew(model: PreTrainedModel) -> AbstractContextManager[object]:
    """In half precision, flip the last bit of a few inputs, so that each later rounding falls anew.

    Else a pass that scores a token could repeat, to the bit, the pass that drew it.
    """

    def nudged(_: torch.nn.Module, __: object, embeddings: Tensor) -> Tensor:
        embeddings = embeddings.clone()
        embeddings.view(torch.int16)[..., ::_NUDGE_EVERY] ^= 1
        return embeddings

    is_half = model.dtype != torch.float32
    return model.get_input_embeddings().register_forward_hook(nudged) if is_half else nullcontext()


def sample(
    model: PreTrainedModel,
    prompts: Sequence[Tokens],
    prompt_of: Indices,
    uniforms: NDArray[np.float64],
    temperature: float,
    stop: Collection[int],
    decoding: Decoding,
    rescore: bool,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Trace]:
    """Continue a prompt for each row of uniform numbers, each of which draws one token.

    The traces are of the model's whole distribution, whatever `decoding` does to the draws.

    Below float32, rounding helps choose a token, so the pass that drew it flatters it. With `rescore`,
    each token that was in doubt is traced by a second pass, as another model's token would be.
    """
    count, steps = uniforms.shape
    whole, lengths = Trace.zeros(count, steps), np.full(count, steps)
    tree = Tree(model, prompts, width=count, depth=steps - 1)
    alive, rows, sources = np.arange(count), prompt_of, np.zeros_like(whole.tokens)
    for step in range(steps):
        progress((step + 1) / (steps + 1))
        choices: NDArray = uniforms[alive, step]
        if decoding.penalises or decoding.truncates:
            nodes, first, node_of = np.unique(rows, return_index=True, return_inverse=True)
            histories = [(prompts[prompt_of[row]], whole.tokens[row, :step].tolist()) for row in alive[first]]
            logits = shaped(tree.logits[nodes], histories, temperature, decoding)
            choices = read(logits, node_of, choices, temperature).tokens
        whole[alive, step] = taken = read(tree.logits, rows, choices, temperature)
        sources[alive, step] = tree.living[rows]
        lengths[alive[np.isin(taken.tokens, list(stop))]] = step
        going = lengths[alive] > step + 1
        if not going.any():
            break
        alive, rows = alive[going], tree.grow(rows[going], taken.tokens[going])
    if rescore:
        del tree.logits
        is_kept = np.arange(steps) < lengths[:, None]
        doubted = np.unique(sources[is_kept & _is_in_doubt(whole.log_probs, temperature)])
        for start in range(0, len(doubted), count):
            nodes = doubted[start : start + count]
            at = is_kept & np.isin(sources, nodes)
            whole[at] = read(
                tree.again(nodes), nodes.searchsorted(sources[at]), whole.tokens[at], temperature
            )
    return [whole[row, :length] for row, length in enumerate(lengths)]


def _is_in_doubt(log_probs: NDArray[np.float32], temperature: float) -> NDArray[np.bool_]:
    """All but the tokens that were sure to be drawn, and whose lead no rounding could take away."""
    log_odds = max(np.log(_SURE_ODDS), _SAFE_LEAD / temperature)
    return log_probs - np.finfo(np.float32).eps < -np.logaddexp(0, -log_odds)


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
    with _rounding_anew(model):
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
