"""Ask one model for its first token after each prompt that it has not answered before."""

import logging
from pathlib import Path

from samemodel.inputs.sampling import MAX_CHARACTERS
from samemodel.jobs.context import Context
from samemodel.jobs.specs.first_tokens import FirstTokens
from samemodel.jobs.stages.token_files import earlier_tokens, prompts_of, write_tokens
from samemodel.stats.provenance.tokens import Top

log = logging.getLogger(__name__)


def run(spec: FirstTokens, out: Path, context: Context) -> None:
    prompts, known = prompts_of(spec.prompts), earlier_tokens(spec, context.cache)
    missing = [prompt for prompt in prompts if prompt not in known]
    log.info("Of %d prompts, %d are new to %s.", len(prompts), len(missing), spec.label)
    if missing:
        known.update(zip(missing, _query(spec, missing, out, context), strict=True))
    write_tokens(spec, out, prompts, [known[prompt] for prompt in prompts])


def _query(spec: FirstTokens, prompts: list[str], out: Path, context: Context) -> list[Top]:
    # A job whose prompts are all cached need not wait for torch.
    from samemodel.jobs.stages.probing import opened
    from samemodel.models.engine import Engine
    from samemodel.models.first_tokens import top_tokens

    with opened(spec, out, context) as files:
        tokenizer = files.tokenizer()
        engine = Engine(files.model(spec.dtype), context.runtime.memory_gb, context.progress)
        ends = [prompt[-MAX_CHARACTERS:] for prompt in prompts]  # the rest is beyond the model's context
        return top_tokens(engine, tokenizer, ends, spec.top)
