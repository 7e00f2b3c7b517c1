"""A few rows of a model's input embeddings, by token."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

_MATRIX = re.compile(r"(.*\.)?(embed_tokens|embed_in|wte|word_embeddings|tok_embeddings)\.weight")
_EMBEDDING_OR_HEAD = re.compile(r"embed|wte|lm_head")  # The head may be tied to the embeddings.
_UNQUANTIZED = ("F32", "F16", "BF16")


def sample_tokens(tokenizer: PreTrainedTokenizerBase, count: int) -> dict[str, int]:
    """The tokens with the lowest hashes, and their ids. So two vocabularies give what they have in common."""
    vocabulary = tokenizer.get_vocab()
    ordinary = vocabulary.keys() - tokenizer.get_added_vocab().keys()
    ranked = sorted(ordinary, key=lambda token: hashlib.sha256(token.encode(errors="replace")).digest())
    return {token: vocabulary[token] for token in ranked[:count]}


def stored_rows(folder: Path, adapter: Path | None, ids: Sequence[int]) -> Tensor | None:
    """Read from the checkpoint's file, with no other weight. None if only the loaded model can give them."""
    if adapter and _may_change_embeddings(adapter):
        return None
    stored = _tensors(folder.glob("model*.safetensors"))
    matrices = [(path, name) for path, name in stored if _MATRIX.fullmatch(name)]
    if len(matrices) != 1:
        return None
    ((path, name),) = matrices
    with safe_open(path, "pt") as file:
        matrix = file.get_slice(name)
        if matrix.get_dtype() not in _UNQUANTIZED:
            return None
        return torch.stack([matrix[row] for row in ids]).float()


@torch.no_grad()
def computed_rows(model: PreTrainedModel, ids: Sequence[int]) -> Tensor:
    return model.get_input_embeddings()(torch.tensor([ids], device=model.device))[0].float().cpu()


def _may_change_embeddings(adapter: Path) -> bool:
    names = [name for _, name in _tensors(adapter.glob("adapter_model.safetensors"))]
    return not names or any(map(_EMBEDDING_OR_HEAD.search, names))


def _tensors(paths: Iterable[Path]) -> list[tuple[Path, str]]:
    found = []
    for path in paths:
        with safe_open(path, "pt") as file:
            found += [(path, name) for name in file.keys()]  # noqa: SIM118
    return found
