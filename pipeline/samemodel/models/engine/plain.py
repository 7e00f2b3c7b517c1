"""The same work through transformers' ordinary calls, for models that the tree cannot serve."""

import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer, GenerationConfig, PreTrainedModel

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
        # transformers 5.17 has no other name for the cache.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            cache = _read_once(model, ids, mask) if share_prompts and min(map(len, prompts)) > 1 else {}
            torch.manual_seed(seed)
            output = model.generate(input_ids=ids, attention_mask=mask, logits_processor=[shape], **cache)
    finally:
        model.generation_config = own
    return [list(takewhile(lambda token: token not in stop, row)) for row in output[:, length:].tolist()]


def _read_once(model: PreTrainedModel, ids: Tensor, mask: Tensor) -> dict[str, Any]:
    """The cache of all but each row's last token, with equal rows computed once, as in beam search."""
    distinct, rows = torch.stack([ids, mask], 1)[..., :-1].unique_consecutive(dim=0, return_inverse=True)
    ids, mask = distinct.unbind(1)
    if (cache := _read(model, ids, mask, _opening(model, ids, mask))) is None:
        return {}
    cache.reorder_cache(rows)
    return {"past_key_values": cache}


def _opening(model: PreTrainedModel, ids: Tensor, mask: Tensor) -> DynamicCache | None:
    """The cache of as many columns as all rows begin with equal tokens, such as a system prompt's."""
    pads, columns = (mask == 0).sum(1), torch.arange(ids.shape[1], device=ids.device)
    unpadded = ids.gather(1, (columns + pads[:, None]) % len(columns))
    shortest, longest = len(columns) - int(pads.max()), int(pads.argmin())
    shared = int((unpadded == unpadded[0]).all(0)[: shortest - 1].cumprod(0).sum())
    if shared * (len(ids) - 1) <= len(columns):
        return None
    # The longest row is read whole, since some rotary embeddings depend on the length.
    cache: Any = _read(model, ids[[longest]], mask[[longest]], None)
    if cache is None or any(type(layer) is not DynamicLayer for layer in cache.layers):
        return None  # A window or a recurrent state has not kept the first tokens.
    places = (columns[:shared] - pads[:, None]).clamp(min=0)
    for layer in (layer for layer in cache.layers if layer.is_initialized):
        layer.keys, layer.values = (
            x[0][:, places.to(x.device)].transpose(0, 1) for x in (layer.keys, layer.values)
        )
    return cache


def _read(
    model: PreTrainedModel, ids: Tensor, mask: Tensor, cache: DynamicCache | None
) -> DynamicCache | None:
    known = {} if cache is None else {"past_key_values": cache}
    read = model.generate(
        input_ids=ids, attention_mask=mask, max_new_tokens=1, return_dict_in_generate=True, **known
    )
    return read.past_key_values if isinstance(read.past_key_values, DynamicCache) else None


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
