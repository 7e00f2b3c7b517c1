"""A model's first token after each prompt, as text."""

from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from samemodel.errors import UserError
from samemodel.models.engine import Engine


def first_tokens(engine: Engine, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str]) -> list[str]:
    """Greedy, on raw text with no chat template, and stripped so that tokenizers may differ.

    A prompt longer than the model's context loses its beginning.
    """
    context = getattr(engine.model.config.get_text_config(), "max_position_embeddings", None) or 0
    encoded = [tokens[-context:] for tokens in tokenizer(list(prompts), verbose=False)["input_ids"]]
    if not all(encoded) or max(map(max, encoded)) >= engine.model.get_input_embeddings().num_embeddings:
        raise UserError("Its tokenizer is missing or does not fit its weights.")
    return [
        tokenizer.decode([token], clean_up_tokenization_spaces=False).strip()
        for token in engine.first_tokens(encoded)
    ]
