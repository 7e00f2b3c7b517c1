"""Sample one model's responses to one block of prompts."""

from pathlib import Path

import pandas as pd

from samemodel.models.engine import Trace
from samemodel.models.responder import Responder, Response
from samemodel.specs.responses import Generate
from samemodel.stages.context import Context
from samemodel.stages.responses import scored, write_responses
from samemodel.stages.serving import serve
from samemodel.store.spec import digest

_SAMPLING_SHARE = 0.85  # of a reference's job, for the progress bar; the rest is scoring


def run(spec: Generate, out: Path, context: Context) -> None:
    block = spec.block
    prompts = pd.read_parquet(context.open(block.sample) / "prompts.parquet").prompt.tolist()
    prompts = prompts[block.start : block.stop]
    responder = serve(spec.model, context.part(0, _SAMPLING_SHARE if spec.is_reference else 1))
    groups = responder.respond(
        prompts,
        [_seed(spec, prompt) for prompt in prompts],
        spec.count,
        temperature=spec.temperature,
        max_new_tokens=spec.max_new_tokens,
        use_generate=spec.use_generate,
    )
    rows = [
        {"prompt": prompt, "sample": sample, "raw": response.raw, "text": response.text}
        for prompt, group in zip(prompts, groups, strict=True)
        for sample, response in enumerate(group)
    ]
    if spec.is_reference:
        responder.engine.progress = context.part(_SAMPLING_SHARE, 1).progress
        traces = _traces(responder, prompts, groups, spec.temperature)
        rows = [row | scored(traces[row["prompt"], row["text"]]) for row in rows]
    write_responses(out, rows)


def _seed(spec: Generate, prompt: str) -> int:
    """A stream for each model, role and prompt: a target never repeats the reference's own draws."""
    role = [spec.is_reference, spec.use_generate, spec.temperature, spec.max_new_tokens]
    return int(digest([spec.seed, spec.stage, spec.model.key, role, prompt]), 16)


def _traces(
    responder: Responder, prompts: list[str], groups: list[list[Response]], temperature: float
) -> dict[tuple[object, object], Trace]:
    """One trace for each prompt and text, so that equal texts tie: from sampling, or else from a new pass."""
    known = [{each.text: each.trace for each in group if each.trace} for group in groups]
    rest = [
        [each.text for each in group if each.text not in have]
        for group, have in zip(groups, known, strict=True)
    ]
    found = responder.trace(prompts, rest, temperature=temperature)
    return {
        (prompt, text): trace
        for prompt, have, more in zip(prompts, known, found, strict=True)
        for text, trace in (have | more).items()
    }
