"""Quantize a checkpoint once, so that every job serves the same quantized weights."""

from pathlib import Path

from samemodel.specs.models import BuildVariant
from samemodel.stages.context import Context
from samemodel.stages.serving import load


def run(spec: BuildVariant, out: Path, context: Context) -> None:
    loaded = load(spec.base, spec.dtype, context, quantization=spec.quantization)
    loaded.model.save_pretrained(out)
    loaded.tokenizer.save_pretrained(out)
