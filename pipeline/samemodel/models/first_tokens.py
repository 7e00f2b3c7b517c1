"""A model's first token after each prompt, as text."""

from collections.abc import Sequence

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
    encoded = [tokens[-context:] for tokens in tokenizer(list(prompts), verbose=False)["input_ids"]]
    if not all(encoded) or max(map(max, encoded)) >= engine.model.get_input_embeddings().num_embeddings:
        raise UserError("Its tokenizer is missing or does not fit its weights.")
    found: list[dict[str, float]] = []
    for top in engine.top_tokens(encoded, count):
        found.append({})
        for token, gap in top.items():
            found[-1].setdefault(tokenizer.decode([token], clean_up_tokenization_spaces=False).strip(), gap)
    return found
