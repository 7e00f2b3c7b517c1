"""Convert a checkpoint for llama-server and Ollama."""

from pathlib import Path

from samemodel.jobs.context import Context
from samemodel.jobs.stages.serving import load
from samemodel.models import gguf_files
from samemodel.models.loading import own_dtype
from samemodel.workflow.specs.audits import BuildGguf

FILE = "model.gguf"
_RECIPES = {"float32": "F32", "float16": "F16", "bfloat16": "BF16", "q8_0": "Q8_0", "q4_0": "Q4_0"}


def run(spec: BuildGguf, out: Path, context: Context) -> None:
    dtype = own_dtype(context.open(spec.base), context.runtime.remote_code)
    loaded, whole = load(spec.base, dtype, context), out / "whole.gguf"
    gguf_files.write_servable(loaded.model, loaded.tokenizer, whole)
    gguf_files.quantize(whole, out / FILE, _RECIPES[spec.format])
    whole.unlink()
