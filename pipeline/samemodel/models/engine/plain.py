"""The same work through transformers' ordinary calls, for models that the tree cannot serve."""

import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, GenerationConfig, PreTrainedModel

from samemodel.decoding import Decoding
from samemodel.models.engine.sampler import shaped
from samemodel.models.engine.vocabulary import Tokens, Trace, read


def sample(
    model: PreTrainedModel,
    prompts: Sequence[Tokens],
    *,
    seed: int,
    temperature: float,
    max_new_tokens: int,
    stop: Collection[int],
    decoding: Decoding,
    share_prompts: bool,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Tokens]:
    """One continuation of each prompt by `generate`, with none of the model's own settings."""
    length, pad = max(map(len, prompts)), min(stop, default=0)
    ids = torch.tensor([[pad] * (length - len(prompt)) + list(prompt) for prompt in prompts])
    mask = torch.arange(length) >= torch.tensor([[length - len(prompt)] for prompt in prompts])
    settings = GenerationConfig(
        do_sample=True,
        temperature=float(temperature),
        top_k=0,
        top_p=1.0,
        max_new_tokens=max_new_tokens,
        eos_token_id=sorted(stop) or None,
        pad_token_id=pad,
    )

    def shape(texts: Tensor, logits: Tensor) -> Tensor:
        progress((texts.shape[1] - length + 1) / (max_new_tokens + 1))
        return shaped(
            logits, list(zip(prompts, texts[:, length:].tolist(), strict=True)), temperature, decoding
        )

    # `generate` fills every setting that is not given from the model's own, so those must go.
    own, model.generation_config = model.generation_config, settings
    try:
        ids, mask = ids.to(model.device), mask.long().to(model.device)
        cache = _read_once(model, ids, mask) if share_prompts and min(map(len, prompts)) > 1 else {}
        torch.manual_seed(seed)
        # transformers 5.17 has no other name for the cache.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            output = model.generate(input_ids=ids, attention_mask=mask, logits_processor=[shape], **cache)
    finally:
        model.generation_config = own
    return [list(takewhile(lambda token: token not in stop, row)) for row in output[:, length:].tolist()]


def _read_once(model: PreTrainedModel, ids: Tensor, mask: Tensor) -> dict[str, Any]:
    """The cache of all but each row's last token, with equal rows computed once, as in beam search."""
    distinct, rows = torch.stack([ids, mask], 1)[..., :-1].unique_consecutive(dim=0, return_inverse=True)
    read = model.generate(
        input_ids=distinct[:, 0],
        attention_mask=distinct[:, 1],
        max_new_tokens=1,
        return_dict_in_generate=True,
    )
    if not isinstance(read.past_key_values, DynamicCache):
        return {}
    read.past_key_values.reorder_cache(rows)
    return {"past_key_values": read.past_key_values}


def last_logits(model: PreTrainedModel, sequences: Sequence[Tokens], count: int) -> Tensor:
    """The logits at the last `count` positions of sequences of one length."""
    ids = torch.tensor([list(sequence) for sequence in sequences], device=model.device)
    return model(input_ids=ids, use_cache=False, logits_to_keep=count).logits[:, -count:]


def score(
    model: PreTrainedModel, prompts: Sequence[Tokens], continuations: Sequence[Tokens], temperature: float
) -> list[Trace]:
    """Score a continuation of each prompt. Prompts have one length; padding on the right is never seen."""
    longest = max(map(len, continuations))
    sequences = [
        [*prompt, *tokens[:-1], *[0] * (longest - len(tokens))]
        for prompt, tokens in zip(prompts, continuations, strict=True)
    ]
    return [
        read(logits, range(len(tokens)), tokens, temperature)
        for logits, tokens in zip(last_logits(model, sequences, longest), continuations, strict=True)
    ]
