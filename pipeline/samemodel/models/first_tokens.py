"""A model's first token after each prompt, as text."""

from collections.abc import Iterator, Sequence

from transformers import PreTrainedTokenizerBase

from samemodel.errors import UserError
from samemodel.models.engine import Engine


def top_tokens(
    engine: Engine, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str], count: int
) -> list[dict[str, float]]:
    """The likeliest first tokens, in order, with their logits less the best.

    They follow raw text with no chat template, and are stripped so that tokenizers may differ.
    A prompt longer than the model's context loses its beginning.
    """
    context = engine.context or 0
    encoded = [tokens[-context:] for tokens in _encode_unfinished(tokenizer, prompts)]
    if not all(encoded) or max(map(max, encoded)) >= engine.model.get_input_embeddings().num_embeddings:
        raise UserError("Its tokenizer is missing or does not fit its weights.")
    found: list[dict[str, float]] = []
    for top in engine.top_tokens(encoded, count):
        found.append({})
        for token, gap in top.items():
            found[-1].setdefault(tokenizer.decode([token], clean_up_tokenization_spaces=False).strip(), gap)
    return found


def _encode_unfinished(tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str]) -> Iterator[list[int]]:
    """Without what the tokenizer appends. After an end token, a model would begin another text."""
    batch = tokenizer(list(prompts), return_special_tokens_mask=True, verbose=False)
    for tokens, added in zip(batch["input_ids"], batch["special_tokens_mask"], strict=True):
        ends = (place + 1 for place, is_added in enumerate(added) if not is_added)
        yield tokens[: max(ends, default=len(tokens))]
