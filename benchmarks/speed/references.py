"""The engine's responses and scored references, beside its rivals and the arithmetic's limit."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

import llama_cpp
import numpy as np
import peer
import torch
import with_generate
from limit import beside_limit, best_rate
from subjects import NEW_TOKENS, PROMPTS, REAL, TEMPERATURE, Subject
from timing import Row, faster, peak, reset_peak, take_turns, timed

from samemodel.exchange import Exchange
from samemodel.models.engine import Trace
from samemodel.models.local import LocalModel
from samemodel.stats.scores import ScoredTokens

M = 100
References = list[list[ScoredTokens]]  # by prompt


def respond(model: LocalModel, prompts: Sequence[str], count: int) -> list[Exchange]:
    return model.sample(
        [
            Exchange(
                text, sample=i, temperature=TEMPERATURE, max_tokens=NEW_TOKENS, seed=zlib.crc32(text.encode())
            )
            for text in prompts
            for i in range(count)
        ]
    )


def by_prompt(responses: list, count: int) -> list[list]:
    return [responses[start : start + count] for start in range(0, len(responses), count)]


def scored_references(model: LocalModel, prompts: Sequence[str], m: int) -> References:
    fresh = LocalModel(model.engine, model.codec)  # It has none of an earlier timing's scores.
    return by_prompt(fresh.score(respond(fresh, prompts, m)), m)


def distinct_prefixes(references: References) -> int:
    """Those from which a token was drawn, and which must therefore pass through the model."""
    return sum(
        len({tuple(trace.tokens[:end]) for trace in group for end in range(len(trace.tokens))})
        for group in references
    )


def compare_references(subject: Subject) -> Iterator[Row]:
    count, m = (5, 30) if subject.is_large else (PROMPTS // 2, M) if subject.on_cpu else (PROMPTS, M)
    local, blocks = subject.local(), subject.blocks(5 if subject.on_cpu else 10, count)
    targets = _targets(subject)
    # On a large model `generate` takes minutes a prompt, so it is timed on the middle one.
    share = count if subject.is_large else 1
    sides: dict[str, Callable[[list[str]], list]] = {
        "reset": lambda _: [reset_peak(subject.on_cpu)],
        "engine": lambda block: scored_references(local, block, m),
        "peak": lambda _: [peak(subject.on_cpu)],
        "rate": lambda _: [best_rate(subject)],
    }
    with ExitStack() as running:
        if "release" in targets:
            sides["release"] = running.enter_context(peer.released_engine(subject, m))
        if "vllm" in targets and peer.VLLM.exists():
            sides["vllm"] = running.enter_context(peer.vllm(subject, m))
        sides["generate"] = lambda block: _ranks(
            with_generate.references(subject, block[share // 2 :: share], m)
        )
        if "tokens" in targets:
            sides["tokens"] = lambda block: [_reading_seconds(local, block)]
        if "llama" in targets and llama_cpp.is_installed():
            llama_cpp.convert(subject)
            # Its time does not depend on the text, so one prompt of the block's mean length stands for each.
            sides["llama"] = lambda block: [
                len(block) * llama_cpp.decoding_seconds(_length(subject, block), M)
            ]
        seconds, results = take_turns(sides, blocks)

    work = f"scored references: {count} prompts, m = {m}"
    ours, ranks = seconds["engine"], _ranks(results["engine"])
    rivals = {"generate": "batched `generate` and a scoring pass"}
    if "release" in sides:
        rivals["release"] = f"commit {peer.RELEASE}"
    if "vllm" in sides:
        rivals["vllm"] = f"vLLM ({peer.vllm_build()}), uncompiled"
    for side, beside in rivals.items():
        note = f"mean log rank {_mean_log(ranks):.3f} against {_mean_log(results[side]):.3f}"
        if side == "generate" and share > 1:
            note = f"the rival was timed on one prompt, and counted {share} times"
            seconds[side] *= share
        yield faster(work, beside, ours, seconds[side], targets[side], note + _fallback(local))
    if "llama" in sides:
        beside = "`llama-batched-bench`, decoding alone"
        yield faster(work, beside, ours, sum(results["llama"]), targets["llama"], llama_cpp.version())
    if "tokens" in sides:
        yield faster(
            f"the test of tokens: {count} responses", work, sum(results["tokens"]), ours, targets["tokens"]
        )
    if subject.is_large:
        ratio = max(results["peak"]) / subject.model.get_memory_footprint()
        result = f"{ratio:.2f} times their memory"
        yield Row(
            work, "the weights", ours, ours, result, "under 1.3", ratio < 1.3, "the whole process's peak"
        )
    prefixes = distinct_prefixes(results["engine"])
    note = f"{prefixes:,} distinct prefixes in {sum(map(len, ranks)):,} tokens"
    yield beside_limit(subject, work, ours, prefixes, max(results["rate"]), targets.get("limit"), note)


def _targets(subject: Subject) -> dict[str, float | None]:
    """The sides to time the engine beside, and how many times faster it should be."""
    if not subject.on_cpu:
        return {"generate": 8, "limit": 0.25}
    if subject.source != REAL:
        return {"generate": 8}
    if subject.model.dtype == torch.float32:
        return {"release": 1.5, "generate": 9, "limit": 0.4, "llama": 3, "tokens": 10}
    return {"release": 2, "generate": None, "limit": 0.4, "vllm": 5}


def _ranks(references: Sequence[Sequence[ScoredTokens | Trace]]) -> list[list[int]]:
    return [trace.ranks.tolist() for group in references for trace in group]


def _mean_log(ranks: list[list[int]]) -> float:
    return float(np.log(np.concatenate(ranks)).mean())


def compare_scoring(subject: Subject) -> Iterator[Row]:
    local, prompts = subject.local(), subject.prompts[:100]
    replies = respond(local, prompts, 5)
    rate = best_rate(subject)
    ours, scored = timed(lambda: LocalModel(local.engine, local.codec).score(replies))
    encoded = list(map(subject.codec.prompt, prompts))
    shared = {tuple(tokens[: end + 1]) for tokens in encoded for end in range(len(tokens))}
    tokens = len(shared) + distinct_prefixes(by_prompt(scored, 5)) - len(prompts)
    work, note = f"scoring {len(replies)} given responses", f"{tokens:,} distinct tokens, prompts included"
    yield beside_limit(subject, work, ours, tokens, max(rate, best_rate(subject)), 0.4, note)


def _reading_seconds(local: LocalModel, prompts: Sequence[str]) -> float:
    """An audit reads its tokenizer's vocabulary once, so that is left out."""
    from samemodel.models.teacher_forcing.token_scores import (
        TeacherForcing,  # A GPU's rows need only torch and transformers.
    )

    forcing, replies = TeacherForcing(local), respond(local, prompts, 1)
    next(forcing.read(replies[:1]))
    return timed(lambda: list(forcing.read(replies)))[0]


def compare_responses(subject: Subject) -> Iterator[Row]:
    local = subject.local()
    sides: dict[str, Callable[[list[str]], list]] = {
        "engine": lambda block: respond(local, block, 10),
        "generate": lambda block: with_generate.responses(subject, block, 10),
    }
    seconds, _ = take_turns(sides, subject.blocks(10 if subject.on_cpu else PROMPTS))
    work, beside = f"10 responses to each of {PROMPTS} prompts", "batched `generate`, across prompts too"
    yield faster(work, beside, seconds["engine"], seconds["generate"], 2, _fallback(local))


def _length(subject: Subject, prompts: Sequence[str]) -> int:
    return round(np.mean([len(subject.codec.prompt(prompt)) for prompt in prompts]))


def _fallback(local: LocalModel) -> str:
    return f"; on the plain path, as {local.engine.fallback}" if local.engine.fallback else ""
