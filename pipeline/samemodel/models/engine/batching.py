"""Splitting work into batches that fit a memory budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel

from samemodel.choices import CPU_BATCH_GB

_GPU_SHARE, _CPU_SHARE = 0.6, 0.25  # of the memory that is free
_USABLE = 0.85  # of a budget; the allocator keeps some of what is freed
_RESIDENT = 1.4  # times a batch's estimate: the most that a process on a CPU has been seen to grow by


def budget_bytes(model: PreTrainedModel, memory_gb: float | None) -> float:
    """The memory that may be used beside the weights."""
    return memory_gb * 2**30 if memory_gb else _share_of_free_memory(model)


def estimate_share(model: PreTrainedModel) -> float:
    """The share of a budget that a batch's estimate may take."""
    return _USABLE / (_RESIDENT if model.device.type == "cpu" else 1)


def _share_of_free_memory(model: PreTrainedModel) -> float:
    if model.device.type == "cuda":
        torch.cuda.empty_cache()
        share = _GPU_SHARE * min(
            torch.cuda.mem_get_info(x)[0] for x in {x.device for x in model.parameters()}
        )
    else:
        enough = max(CPU_BATCH_GB * 2**30, model.get_memory_footprint() / 4)  # More is no faster.
        share = min(_CPU_SHARE * psutil.virtual_memory().available, enough)
    # In coarse steps, so that a job which is done again mostly gets the same batches.
    return 2 ** (math.floor(4 * math.log2(share)) / 4)


@dataclass(frozen=True)
class MemoryCost:
    """Bytes that a model needs beside its weights. A CPU may work in float32, even for half precision."""

    cache: int  # to keep one token's keys and values
    gathered: int  # to copy those of one layer, as torch's attention needs
    work: int  # to pass one token through a layer
    logits: int

    @classmethod
    def of(cls, model: PreTrainedModel) -> "MemoryCost":
        config = model.config.get_text_config()
        layers = getattr(config, "per_layer_config", None) or [config] * config.num_hidden_layers
        size, keys = 4 if model.device.type == "cpu" else model.dtype.itemsize, []
        for layer in layers:
            heads = getattr(layer, "num_attention_heads", 1)
            head = getattr(layer, "head_dim", None) or config.hidden_size // heads
            keys.append((getattr(layer, "num_key_value_heads", None) or heads) * head)
        cache = 2 * model.dtype.itemsize * sum(keys)
        return cls(cache, 4 * size * max(keys), size * 24 * config.hidden_size, size * config.vocab_size)

    def tree(self, prompts: int, rows: int, length: int, steps: int) -> int:
        prompt = length * (self.work + (self.cache if steps else 0))
        return prompts * prompt + rows * (steps * (self.cache + self.gathered) + self.work + 2 * self.logits)

    def teacher_forced(self, prompts: int, rows: int, length: int, steps: int) -> int:
        nodes = rows * steps * (2 * self.work + self.logits)
        return prompts * length * (self.work + self.cache) + nodes

    def generate(self, prompts: int, rows: int, length: int, steps: int) -> int:
        return rows * ((length + steps) * self.cache + length * self.work + 6 * self.logits)

    def forward(self, prompts: int, rows: int, length: int, steps: int) -> int:
        return rows * ((length + steps) * self.work + (steps + 1) * self.logits)


Cost = Callable[[int, int, int, int], float]


def batch_size(
    prompt_of: NDArray, lengths: Sequence[int], steps: int, cost: Cost, budget: float, *, ragged: bool
) -> int:
    """How many of the leading rows to run together: at least one. Rows come longest prompt first.

    A prompt's rows are parted only where they do not fit alone, since rows in one batch share prefixes.
    """
    longest, prompts, whole = lengths[prompt_of[0]], 1, 0
    for rows, prompt in enumerate(prompt_of[1:], start=1):
        if prompt != prompt_of[rows - 1]:
            prompts, whole = prompts + 1, rows
        if cost(prompts, rows + 1, longest, steps) > budget or (not ragged and lengths[prompt] != longest):
            return whole or rows
    return len(prompt_of)
