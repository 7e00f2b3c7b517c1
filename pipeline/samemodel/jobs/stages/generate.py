"""Sample one model's responses to one block of prompts."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from samemodel.decoding import Decoding
from samemodel.exchange import Exchange
from samemodel.jobs.context import Context
from samemodel.jobs.specs.responses import Generate
from samemodel.jobs.stages.responses import sampled_prompts, scored, write_responses
from samemodel.jobs.stages.serving import serve
from samemodel.store.spec import digest

_SAMPLING_SHARE = 0.85  # of a reference's job, for the progress bar; the rest is scoring


def run(spec: Generate, out: Path, context: Context) -> None:
    block = spec.block
    prompts = sampled_prompts(context.open(block.sample))[block.start : block.stop]
    sampling = context.part(0, _SAMPLING_SHARE if spec.is_reference else 1)
    model = replace(serve(spec.model, sampling), use_generate=spec.use_generate, will_score=spec.is_reference)
    decoding: dict[str, Any] = dict(spec.decoding)
    asked = Exchange(
        "", temperature=spec.temperature, max_tokens=spec.max_new_tokens, decoding=Decoding(**decoding)
    )
    seeded = [replace(asked, prompt=prompt, seed=_seed(spec, prompt)) for prompt in prompts]
    queries = [replace(query, sample=sample) for query in seeded for sample in range(spec.count)]
    size = (spec.batch_size or len(prompts)) * spec.count
    exchanges = [
        x for start in range(0, len(queries), size) for x in model.sample(queries[start : start + size])
    ]
    rows = [
        {"prompt": exchange.prompt, "sample": exchange.sample, "raw": exchange.response}
        | {"text": model.codec.normalise(exchange.response or "")}
        for exchange in exchanges
    ]
    if spec.is_reference:
        model.engine.progress = context.part(_SAMPLING_SHARE, 1).progress
        rows = [row | scored(tokens) for row, tokens in zip(rows, model.score(exchanges), strict=True)]
    write_responses(out, rows)


def _seed(spec: Generate, prompt: str) -> int:
    """A stream for each model, role and prompt: a target never repeats the reference's own draws."""
    role: list[object] = [spec.is_reference, spec.use_generate, spec.temperature, spec.max_new_tokens]
    role += [spec.stream] if spec.stream else []
    return int(digest([spec.seed, spec.stage, spec.model.key, role, prompt]), 16)
