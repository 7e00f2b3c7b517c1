"""Rounding a model's weights as llama.cpp does, with its own quantizers."""

import tempfile
from pathlib import Path

import gguf
import torch
from transformers import PreTrainedModel

from samemodel.models import gguf_files


def round_q8_0(model: PreTrainedModel) -> None:
    """llama.cpp's Python package has this type, bit for bit."""
    kind = gguf.GGMLQuantizationType.Q8_0
    for weight in _matrices(model).values():
        if weight.shape[1] % gguf.GGML_QUANT_SIZES[kind][0] == 0:
            weight.copy_(
                torch.tensor(gguf.dequantize(gguf.quantize(weight.float().cpu().numpy(), kind), kind))
            )


def round_by_program(model: PreTrainedModel, recipe: str) -> None:
    matrices = _matrices(model)
    with tempfile.TemporaryDirectory() as folder:
        whole, rounded = Path(folder, "whole.gguf"), Path(folder, "rounded.gguf")
        gguf_files.write_weights(model, matrices, whole)
        gguf_files.quantize(whole, rounded, recipe)
        for tensor in gguf.GGUFReader(rounded).tensors:
            matrices[tensor.name].copy_(torch.tensor(gguf.dequantize(tensor.data, tensor.tensor_type)))


def _matrices(model: PreTrainedModel) -> dict[str, torch.Tensor]:
    """By llama.cpp's names. It reorders some rows, which changes nothing, since each is rounded alone."""
    matrices = {
        name: weight
        for name, weight in model.named_parameters()
        if weight.ndim > 1 and "vision" not in name and "multi_modal" not in name
    }
    return gguf_files.named(model, matrices)
