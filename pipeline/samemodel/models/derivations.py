"""Ways to derive one model from others without training. Each changes the first model in place."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

_PRUNED = 0.3
_ADDED = ("<|im_start|>", "<|im_end|>", "<|tool_call|>", "<|padding|>", "Certainly", "splendid")


def prune(models: Sequence[PreTrainedModel], tokenizer: PreTrainedTokenizerBase) -> None:
    """The smallest weights of each matrix in the layers become 0."""
    for weights in _layers(models[0]).parameters():
        if weights.ndim == 2:
            weights.mul_(
                weights.abs() > weights.abs().flatten().kthvalue(int(_PRUNED * weights.numel())).values
            )


def merge(models: Sequence[PreTrainedModel], tokenizer: PreTrainedTokenizerBase) -> None:
    """The mean of the weights, as in a model soup."""
    for own, *others in zip(*(model.parameters() for model in models), strict=True):
        own.copy_(torch.stack([own, *others]).mean(0))


def add_tokens(models: Sequence[PreTrainedModel], tokenizer: PreTrainedTokenizerBase) -> None:
    tokenizer.add_tokens(list(_ADDED))
    models[0].resize_token_embeddings(len(tokenizer))


def drop_layers(models: Sequence[PreTrainedModel], tokenizer: PreTrainedTokenizerBase) -> None:
    """Every third layer goes, but for the first and the last. A distilled student begins so."""
    config, layers = models[0].config, _layers(models[0])
    for index in reversed(range(1, len(layers) - 1, 3)):
        del layers[index]
        if kinds := getattr(config, "layer_types", None):
            del kinds[index]
    config.num_hidden_layers = len(layers)


def _layers(model: PreTrainedModel) -> torch.nn.ModuleList:
    return next(module for module in model.modules() if isinstance(module, torch.nn.ModuleList))
