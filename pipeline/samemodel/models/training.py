"""Supervised fine-tuning, with the loss on the response only."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from transformers import PreTrainedModel

from samemodel.errors import UserError

_IGNORED = -100
_TOKENS_A_PASS = 1024  # a batch is taken in parts of this size, whose gradients add up


@dataclass(frozen=True)
class Encoded:
    prompt: list[int]
    response: list[int]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.response)


def train(
    model: PreTrainedModel,
    optimizer: torch.optim.Optimizer,
    batches: Sequence[Sequence[Encoded]],
    teacher: PreTrainedModel | None = None,
) -> Iterator[float]:
    """Take one step on each batch, and yield its mean loss for a response token."""
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    for step, batch in enumerate(batches, start=1):
        tokens, loss = sum(len(example.response) for example in batch), 0.0
        for part in batched(batch, max(1, _TOKENS_A_PASS // max(map(len, batch)))):
            share = summed_loss(model, part, teacher) / tokens
            share.backward()
            loss += share.item()
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0).item()
        if not math.isfinite(loss + norm):
            raise UserError(f"the loss turned NaN or infinite at step {step}")
        optimizer.step()
        optimizer.zero_grad()
        yield loss


def batched(examples: Sequence[Encoded], size: int) -> list[Sequence[Encoded]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def summed_loss(
    model: PreTrainedModel, examples: Sequence[Encoded], teacher: PreTrainedModel | None = None
) -> Tensor:
    """The cross-entropy with the responses, or with a teacher on them. The padding is on the right."""
    length = max(map(len, examples))
    ids = torch.zeros(len(examples), length, dtype=torch.long)
    labels = torch.full_like(ids, _IGNORED)
    for row, example in enumerate(examples):
        ids[row, : len(example)] = torch.tensor(example.prompt + example.response)
        labels[row, len(example.prompt) : len(example)] = torch.tensor(example.response)
    kept = length - min(len(example.prompt) for example in examples)
    targets = labels[:, -kept:].flatten().to(model.device)

    def logits_of(reader: PreTrainedModel) -> Tensor:
        logits = reader(input_ids=ids[:, :-1].to(model.device), use_cache=False, logits_to_keep=kept).logits
        return logits[:, -kept:].flatten(0, 1).float()

    if teacher is None:
        return cross_entropy(logits_of(model), targets, ignore_index=_IGNORED, reduction="sum")
    with torch.no_grad():
        taught = logits_of(teacher)[targets != _IGNORED].softmax(-1)
    return cross_entropy(logits_of(model)[targets != _IGNORED], taught, reduction="sum")
