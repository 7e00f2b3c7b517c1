"""Which of a model's layers the kernels can stand in for, and the calls that do so.

transformers copies Llama's code into each architecture that works alike, so a layer is known by its code.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.activations import SiLUActivation
from transformers.models.llama import modeling_llama as llama

from samemodel.models.engine.compiled import Kernels
from samemodel.models.engine.linear import Replacements, int8_layers, int8_scales

_ROTARY = "apply_rotary_pos_emb"


def compiled_layers(model: PreTrainedModel, kernels: Kernels) -> Replacements:
    forwards = {(layer, "forward"): forward for layer, forward in _forwards(model, kernels)}
    rotations = {
        (module, _ROTARY): partial(_rotary, kernels, model.dtype, own)
        for module in {sys.modules[type(layer).__module__] for layer in model.modules()}
        if (own := vars(module).get(_ROTARY)) and _is_like_llamas_rotary(kernels, model.dtype, own)
    }
    return {**forwards, **rotations}


def _forwards(model: PreTrainedModel, kernels: Kernels) -> Iterator[tuple[Any, Callable[[Tensor], Tensor]]]:
    layer: Any
    for layer in model.modules():
        if "forward" in vars(layer):  # A quantizer or accelerate has put it there.
            continue
        if _is_copy(type(layer).forward, llama.LlamaRMSNorm.forward) and layer.weight.dtype == model.dtype:
            yield layer, partial(_rms_norm, kernels, layer)
        elif _is_copy(type(layer).forward, llama.LlamaMLP.forward) and isinstance(
            layer.act_fn, SiLUActivation | torch.nn.SiLU
        ):
            yield layer, partial(_gated_mlp, kernels, model.dtype, layer)
    int8 = [layer for layer, _ in int8_layers(model)]
    if int8 and _is_like_bitsandbytes(kernels, model.dtype, int8[0]):
        yield from ((layer, partial(_int8, kernels, model.dtype, layer)) for layer in int8)


def _is_copy(function: Callable, original: Callable) -> bool:
    def code(of: Callable) -> object:
        found = getattr(inspect.unwrap(of), "__code__", None)
        return found and (found.co_code, found.co_names, found.co_consts)

    return code(function) == code(original)


def _rms_norm(kernels: Kernels, layer: Any, x: Tensor) -> Tensor:
    if x.dtype != layer.weight.dtype:
        return type(layer).forward(layer, x)
    x, size = x.contiguous(), x.shape[-1]
    output = torch.empty_like(x)
    kernels("rms_norm", output, x, layer.weight, x.numel() // size, size, float(layer.variance_epsilon))
    return output


def _gated_mlp(kernels: Kernels, dtype: torch.dtype, layer: Any, x: Tensor) -> Tensor:
    gates, ups = layer.gate_proj(x).to(dtype).contiguous(), layer.up_proj(x).to(dtype).contiguous()
    kernels("gate", gates, ups, gates.numel() // gates.shape[-1], gates.shape[-1])
    return layer.down_proj(gates)


def _rotary(kernels: Kernels, dtype: torch.dtype, own: Callable, *given: Any, **options: Any) -> Any:
    """For queries and keys of packed tokens, shaped (1, heads, tokens, size). `own` takes any other call."""
    if options or len(given) != 4 or any(x.dtype != dtype or not x.is_cpu for x in given):
        return own(*given, **options)
    queries, keys, cosines, sines = given
    if any((len(x), *x.shape[2:]) != (1, *cosines.shape[1:]) for x in (queries, keys)):
        return own(*given)

    def rotated(x: Tensor) -> Tensor:
        output = torch.empty_like(x := x.transpose(1, 2).contiguous())
        kernels("rotate", output, x, cosines.contiguous(), sines.contiguous(), *x.shape[1:])
        return output.transpose(1, 2)

    return rotated(queries), rotated(keys)


def _is_like_llamas_rotary(kernels: Kernels, dtype: torch.dtype, own: Callable) -> bool:
    """Its code is hidden in a wrapper, so it is known by its result."""
    x = _random(4, 1, 2, 3, 8).to(dtype)
    given = x[0], x[1], x[2, :, 0], x[3, :, 0]
    try:
        return torch.allclose(
            torch.cat(own(*given)), torch.cat(_rotary(kernels, dtype, own, *given)), atol=1e-6
        )
    except (IndexError, RuntimeError, TypeError, ValueError):  # It takes other arguments.
        return False


def _int8(kernels: Kernels, dtype: torch.dtype, layer: Any, x: Tensor) -> Tensor:
    weights, scales = layer.weight.data, int8_scales(layer)
    flat = x.reshape(-1, size := x.shape[-1]).to(dtype).contiguous()
    rounded, row_scales = torch.empty_like(flat, dtype=torch.int8), torch.empty(len(flat))
    is_outlier = torch.zeros(size + -size % 16, dtype=torch.int32)
    threshold = float(layer.state.threshold or torch.inf)
    kernels("quantize", rounded, row_scales, is_outlier, flat, len(flat), size, threshold)
    sums = torch.ops.bitsandbytes.int8_linear_matmul.default(rounded, weights)
    output = torch.empty_like(sums, dtype=torch.float32)
    kernels("dequantize", output, sums, row_scales, scales, *sums.shape)
    output = (output if layer.bias is None else output.add_(layer.bias.to(dtype))).to(dtype)
    if len(outliers := is_outlier.nonzero()[:, 0]):
        columns = torch.ops.bitsandbytes.int8_vectorwise_dequant.default(weights[:, outliers], scales)
        output.addmm_(flat[:, outliers], columns.to(dtype).T)
    return output.view(*x.shape[:-1], -1)


def _is_like_bitsandbytes(kernels: Kernels, dtype: torch.dtype, layer: Any) -> bool:
    """The self-check cannot hold int8 to its own layers, whose results depend on the batch. This does."""
    x = 2.5 * _random(20, layer.in_features).to(dtype)
    return torch.allclose(layer(x), _int8(kernels, dtype, layer, x), rtol=1e-6, atol=1e-6)


def _random(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))
