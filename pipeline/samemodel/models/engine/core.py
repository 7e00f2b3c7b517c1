"""The engine: chooses the tree or the plain path for a model, and feeds it in batches."""

import logging
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from typing import TypeVar

import numpy as np
import torch
from transformers import PreTrainedModel

from samemodel.decoding import PLAIN, Decoding
from samemodel.models.engine import plain, tree
from samemodel.models.engine.attention import Indices
from samemodel.models.engine.batching import Cost, MemoryCost, batch_size, budget_bytes, estimate_share
from samemodel.models.engine.linear import has_one_dnn, int8_layers, unemulated_layers
from samemodel.models.engine.patch import Patch, replaced
from samemodel.models.engine.selfcheck import mismatch
from samemodel.models.engine.vocabulary import Tokens, Trace

log = logging.getLogger(__name__)
T = TypeVar("T")

EMPTY = Trace.zeros(0)


class Engine:
    """Samples from and scores under one model.

    `memory_gb` bounds what a batch uses beside the weights: by default, a share of what is free.
    `progress` is told the share of a call that is done.
    `fallback` is None while the tree serves the model, and else says why it does not.
    """

    def __init__(
        self,
        model: PreTrainedModel,
        memory_gb: float | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ):
        self.model = model
        self.progress = progress
        self.fallback: str | None = None
        self.context: int | None = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        self._spare = budget_bytes(model, memory_gb)
        self._budget = self._spare * estimate_share(model)
        self._memory = MemoryCost.of(model)
        self._checked = 0
        self._batch = 0.0, 1.0  # the shares of the call at which the batch in hand begins and ends
        on_cpu = model.device.type == "cpu"
        self.patch = Patch(
            model, self._spare, one_dnn=on_cpu and has_one_dnn(), fused=not on_cpu, compiled=on_cpu
        )
        # int8 picks its outlier columns from the whole batch. A score that depended on its batch could tell
        # targets from references, so it takes one text a pass.
        self._int8 = bool(int8_layers(model))
        self._forward_cost: Cost = (lambda *_: math.inf) if self._int8 else self._memory.forward

    @torch.inference_mode()
    def sample(
        self,
        prompts: Sequence[Tokens],
        seeds: Sequence[int],
        count: int,
        *,
        temperature: float,
        max_new_tokens: int,
        stop: Collection[int],
        use_generate: bool = False,
        traced: bool = True,
        decoding: Decoding = PLAIN,
    ) -> list[list[Trace]] | list[list[Tokens]]:
        """Draw `count` independent continuations of each prompt, without their stop token.

        The tree returns traces. Each sample has random numbers of its own, from its prompt's seed, so
        up to rounding it does not depend on the batch. `generate` and int8 give tokens alone, as
        does a call that is not `traced`, which is faster below float32.
        """
        counts = [count] * len(prompts)
        if use_generate or not self._tree_serves(prompts, max_new_tokens):

            def generate(prompt_of: Indices, sample_of: Indices) -> list[Tokens]:
                seed = np.random.default_rng([seeds[prompt_of[0]], sample_of[0]]).integers(2**63)
                return plain.sample(
                    self.model,
                    [prompts[prompt] for prompt in prompt_of],
                    seed=int(seed),
                    temperature=temperature,
                    max_new_tokens=max_new_tokens,
                    stop=stop,
                    decoding=decoding,
                    share_prompts=use_generate,
                    progress=self._within_batch,
                )

            # An architecture that failed the self-check is not trusted to ignore padding either.
            cost, ragged = self._memory.generate, use_generate
            with replaced(unemulated_layers(self.model, self._spare) if use_generate else {}):
                return self._map(generate, prompts, counts, max_new_tokens, cost, ragged)
        traced = traced and not self._int8
        rescore = traced and self.model.dtype != torch.float32
        uniforms = [np.random.default_rng(seed).random((count, max_new_tokens)) for seed in seeds]

        def walk(prompt_of: Indices, sample_of: Indices) -> list[Trace]:
            rows = np.array([uniforms[p][s] for p, s in zip(prompt_of, sample_of, strict=True)])
            with self.patch():
                return tree.sample(
                    self.model,
                    *_present(prompts, prompt_of),
                    rows,
                    temperature,
                    stop,
                    decoding,
                    rescore,
                    self._within_batch,
                )

        traces = self._map(walk, prompts, counts, max_new_tokens, self._memory.tree, True)
        return traces if traced else [[trace.tokens.tolist() for trace in group] for group in traces]

    @torch.inference_mode()
    def score(
        self, prompts: Sequence[Tokens], continuations: Sequence[Sequence[Tokens]], *, temperature: float
    ) -> list[list[Trace]]:
        """Trace the given continuations of each prompt."""
        given = [[list(tokens) for tokens in group if len(tokens)] for group in continuations]
        steps = max((len(tokens) for group in given for tokens in group), default=0)
        packed = bool(steps) and not self._int8 and self._tree_serves(prompts, steps)

        def trace(prompt_of: Indices, sample_of: Indices) -> list[Trace]:
            texts = [given[p][s] for p, s in zip(prompt_of, sample_of, strict=True)]
            if not packed:
                return plain.score(self.model, [prompts[p] for p in prompt_of], texts, temperature)
            with self.patch():
                return tree.score(self.model, *_present(prompts, prompt_of), texts, temperature)

        cost = self._memory.teacher_forced if packed else self._forward_cost
        traces = self._map(trace, prompts, list(map(len, given)), steps, cost, packed)
        return [
            [next(found) if len(tokens) else EMPTY for tokens in group]
            for found, group in zip(map(iter, traces), continuations, strict=True)
        ]

    @torch.inference_mode()
    def top_tokens(self, prompts: Sequence[Tokens], count: int) -> list[dict[int, float]]:
        """The `count` likeliest next tokens after each prompt, in order, with their logits less the best."""
        packed = not self._int8 and self._tree_serves(prompts, 0)

        def likeliest(prompt_of: Indices, _: Indices) -> list[dict[int, float]]:
            batch = [prompts[prompt] for prompt in prompt_of]
            if packed:
                with self.patch():
                    logits = tree.Tree(self.model, batch).logits
            else:
                with nullcontext() if self._int8 else self.patch.layers():
                    logits = plain.last_logits(self.model, batch, 1)[:, 0]
            best = logits.max(-1)
            if not best.values.isfinite().all():
                raise FloatingPointError("the model's logits are not finite")
            top = logits.topk(min(count, logits.shape[1]))
            rows = zip(
                best.indices.tolist(),
                top.indices.tolist(),
                (top.values - best.values[:, None]).tolist(),
                strict=True,
            )
            # Of tokens that tie, `max` gives the one that `generate` would.
            return [{first: 0.0} | dict(zip(tokens, gaps, strict=True)) for first, tokens, gaps in rows]

        cost = self._memory.tree if packed else self._forward_cost
        return [token for (token,) in self._map(likeliest, prompts, [1] * len(prompts), 0, cost, packed)]

    @torch.inference_mode()
    def logits(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> Iterator[torch.Tensor]:
        """For each prompt and its continuation in turn, the logits from which the tokens were drawn.

        Neighbours share a pass where they fit, so a system prompt or earlier turns are read once.
        """
        if pairs and not self._checked:
            self._tree_serves([pairs[0][0]], 0)  # The self-check chooses the layers.
        done = 0
        while done < len(pairs):
            try:
                found = self._logits(pairs[done : done + (size := self._fitting_pairs(pairs[done:]))])
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                self._budget /= 2
                continue
            done += len(found)
            while found:
                yield found.pop(0).float().cpu()

    def _logits(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> list[torch.Tensor]:
        """Of them all if the tree serves, and else of the first."""
        prompts, texts = zip(*pairs, strict=True)
        longest = max(map(len, prompts))
        # Checked ahead, or a conversation that grows would be checked again at every turn.
        ahead = 2 ** math.ceil(math.log2(longest + max(map(len, texts)))) - longest
        if len(pairs) > 1 and self._tree_serves(prompts, ahead):
            with self.patch():
                return tree.logits(self.model, prompts, texts)
        with self.patch.layers():
            return list(plain.last_logits(self.model, [[*prompts[0], *texts[0][:-1]]], len(texts[0])))

    def _fitting_pairs(self, pairs: Sequence[tuple[Tokens, Tokens]]) -> int:
        """How many of the leading pairs fit one pass: at least one. Their logits are held twice."""
        length = steps = 0
        for count, (prompt, text) in enumerate(pairs, start=1):
            length, steps = max(length, len(prompt)), max(steps, len(text))
            if self._int8 or self._memory.teacher_forced(count, count, length, 2 * steps) > self._budget:
                return max(count - 1, 1)
        return len(pairs)

    def _within_batch(self, share: float) -> None:
        self.progress(self._batch[0] + share * (self._batch[1] - self._batch[0]))

    def _tree_serves(self, prompts: Sequence[Tokens], steps: int) -> bool:
        """Check the model whenever sequences grow longer: a window may only show at some length."""
        longest = max(prompts, key=len)
        length = min(len(longest) + steps, self.context or len(longest) + steps)
        if self.fallback is None and length > self._checked:
            self.fallback, self._checked = mismatch(self.model, self.patch, longest, length), length
            if self.fallback:
                log.info("Trying torch's public operators only, since %s.", self.fallback)
                self.patch = Patch(self.model, self._spare)
                self.fallback = mismatch(self.model, self.patch, longest, length)
            if self.fallback:
                log.warning("Using the plain path for this model: %s.", self.fallback)
        return self.fallback is None

    def _map(
        self,
        run: Callable[[Indices, Indices], list[T]],
        prompts: Sequence[Tokens],
        counts: Sequence[int],
        steps: int,
        cost: Cost,
        ragged: bool,
    ) -> list[list[T]]:
        """Call `run` on batches of (prompt, sample) pairs, and group what it returns by prompt."""
        lengths = [len(prompt) for prompt in prompts]
        order = sorted(range(len(prompts)), key=lambda p: (-lengths[p], list(prompts[p])))
        pairs = np.array([(p, s) for p in order for s in range(counts[p])], dtype=np.int64).reshape(-1, 2)
        results: list[list[T]] = [[] for _ in prompts]
        done = 0
        while done < len(pairs):
            size = batch_size(pairs[done:, 0], lengths, steps, cost, self._budget, ragged=ragged)
            prompt_of, sample_of = pairs[done : done + size].T
            self._batch = done / len(pairs), (done + size) / len(pairs)
            try:
                batch = run(prompt_of, sample_of)
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
                tried = cost(len(set(prompt_of)), size, lengths[prompt_of[0]], steps)
                self._budget = tried / 2
                continue
            for prompt, result in zip(prompt_of, batch, strict=True):
                results[prompt].append(result)
            done += size
            self.progress(done / len(pairs))
        return results


def _present(prompts: Sequence[Tokens], prompt_of: Indices) -> tuple[list[Tokens], Indices]:
    """The prompts that a batch uses, and each row's index among those."""
    present, local = np.unique(prompt_of, return_inverse=True)
    return [prompts[prompt] for prompt in present], local
