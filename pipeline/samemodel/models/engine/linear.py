"""Faster forms of a model's linear layers on a CPU. Each does the same sums."""

import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

Replacements = dict[tuple[Any, str], Callable[..., Any]]  # by a layer or module, and the name in it

Forward = Callable[[Tensor], Tensor]

_FEWEST_ROWS = 24  # Converting a layer takes about as long as emulating 20 rows.
_WIDEST = 2048  # outputs of the head that are computed at once


def faster_layers(model: PreTrainedModel, spare_bytes: float, *, one_dnn: bool) -> Replacements:
    """With room for a copy, weights are unpacked and laid out once, and not at every step.

    oneDNN's operators are private. They beat the public ones on small batches even with no copy.
    """
    if model.device.type != "cpu":
        return {}
    # Emulated half precision is 3 to 8 times slower than float32 rounded at the end, for the same sums.
    arithmetic = model.dtype if one_dnn and not _is_emulated(model.dtype) else torch.float32
    layers: list[Any] = [x for x in model.modules() if type(x) in (torch.nn.Linear, Conv1D) or _is_4bit(x)]
    # Where a layer has a `forward` of its own, a quantizer or accelerate has put it there.
    layers = [x for x in layers if "forward" not in vars(x)]
    weights = sum(layer.weight.numel() * (2 if _is_4bit(layer) else 1) for layer in layers)
    copy, head = weights * arithmetic.itemsize <= spare_bytes, model.get_output_embeddings()
    found: Replacements = {}
    for layer in layers:
        make = partial(_forward, layer, model.dtype, arithmetic, one_dnn, copy, is_head=layer is head)
        if copy or (type(layer) is torch.nn.Linear and layer.weight.dtype == arithmetic):
            found[layer, "forward"] = make()
        elif arithmetic != model.dtype:
            found[layer, "forward"] = partial(_converting, layer.forward, make)
    return found


def unemulated_layers(model: PreTrainedModel, spare_bytes: float) -> Replacements:
    """For `generate`, which otherwise keeps the model's own layers. They use public operators alone."""
    return faster_layers(model, spare_bytes, one_dnn=False) if _is_emulated(model.dtype) else {}


def _is_emulated(dtype: torch.dtype) -> bool:
    return dtype != torch.float32 and not (dtype == torch.bfloat16 and has_bfloat16())


def has_one_dnn() -> bool:
    """Builds for Apple's and Graviton's processors have none, or one that is no faster."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_x86 and torch.backends.mkldnn.is_available()


def int8_layers(model: PreTrainedModel) -> Replacements:
    """bitsandbytes' 8-bit layers with their weights alone, so that no output depends on its batch."""

    def unrounded(layer: Any) -> Forward:
        def forward(x: Tensor) -> Tensor:
            weight = layer.weight.data * (int8_scales(layer)[:, None] / 127)
            bias = None if layer.bias is None else layer.bias.float()
            return torch.nn.functional.linear(x.float(), weight.float(), bias).to(x.dtype)

        return forward

    return {(x, "forward"): unrounded(x) for x in model.modules() if type(x).__name__ == "Linear8bitLt"}


def int8_scales(layer: Any) -> Tensor:
    """Of each row of weights. bitsandbytes moves them to the layer's state at its first pass."""
    return layer.weight.SCB if layer.state.SCB is None else layer.state.SCB


def has_bfloat16() -> bool:
    """oneDNN claims it on every AVX-512 processor, and emulates it on those without the instructions."""
    emulated = torch.cpu._is_avx512_supported() and not torch.cpu._is_avx512_bf16_supported()
    return has_one_dnn() and torch.ops.mkldnn._is_mkldnn_bf16_supported() and not emulated


def _is_4bit(layer: torch.nn.Module) -> bool:
    return isinstance(layer, torch.nn.Linear) and hasattr(layer.weight, "quant_state")


def _converting(own: Forward, make: Callable[[], Forward], x: Tensor) -> Tensor:
    """With no room for a copy, a layer's weights are converted anew for each pass that repays it."""
    return (own if x.numel() < _FEWEST_ROWS * x.shape[-1] else make())(x)


def _forward(
    layer: Any, dtype: torch.dtype, arithmetic: torch.dtype, one_dnn: bool, copy: bool, *, is_head: bool
) -> Forward:
    weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
    if _is_4bit(layer):
        from bitsandbytes.functional import dequantize_4bit  # Only a 4-bit model needs it installed.

        weight = dequantize_4bit(weight.data, weight.quant_state).to(dtype)
    weight = weight.detach().to(arithmetic)
    bias = None if layer.bias is None else layer.bias.to(arithmetic)
    if not is_head:
        product = _product(weight, bias, one_dnn, copy)
        return lambda x: product(x.to(arithmetic)).to(dtype)
    spans = [slice(start, start + _WIDEST) for start in range(0, len(weight), _WIDEST)]
    products = [_product(weight[span], None if bias is None else bias[span], one_dnn, copy) for span in spans]
    memory, width = Recycled(), len(weight)

    def in_spans(x: Tensor) -> Tensor:
        x, output = x.to(arithmetic), memory.empty((*x.shape[:-1], width), dtype)
        for span, product in zip(spans, products, strict=True):
            output[..., span] = product(x)
        return output

    return in_spans


def _product(weight: Tensor, bias: Tensor | None, one_dnn: bool, copy: bool) -> Forward:
    if not one_dnn:
        return lambda x: torch.nn.functional.linear(x, weight, bias)
    if copy:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 256)
    linear = torch.ops.mkldnn._linear_pointwise
    return lambda x: linear(x, weight, bias, "none", [], "")


class Recycled:
    """Memory for logits, used again once nothing refers to the last ones.

    The allocator hands so large a block back to the system, and then every page of the next one faults.
    """

    def __init__(self) -> None:
        self._bytes = np.empty(0, np.uint8)
        self._lent: Callable[[], object] = lambda: None

    def empty(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        size = math.prod(shape) * dtype.itemsize
        if self._lent() is not None or not size <= len(self._bytes) <= 4 * size:
            self._bytes = np.empty(2 * size, np.uint8)  # A page costs nothing until it is used.
        self._lent = weakref.ref(lent := self._bytes[:size])
        return torch.from_numpy(lent).view(dtype).view(shape)
