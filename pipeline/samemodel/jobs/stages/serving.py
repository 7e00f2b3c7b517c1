"""From a model's spec to a loaded model."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from samemodel.jobs.blame import blaming
from samemodel.jobs.context import Context, offline
from samemodel.jobs.specs.models import Checkpoint, Folder, Model
from samemodel.models.engine import Engine
from samemodel.models.loading import attach_adapter, load_model, load_tokenizer, unpack
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from samemodel.store.spec import Spec


@dataclass(frozen=True)
class Loaded:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase


def load(weights: Spec | Folder, dtype: str, context: Context, **options: Any) -> Loaded:
    with _opened(weights, context) as folder:
        tokenizer = load_tokenizer(folder, remote_code=context.runtime.remote_code)
    return Loaded(_load_model(weights, dtype, context, **options), tokenizer)


def _load_model(weights: Spec | Folder, dtype: str, context: Context, **options: Any) -> PreTrainedModel:
    runtime = context.runtime
    options |= {"remote_code": runtime.remote_code, "pickle": runtime.pickle}
    context.unload()
    with _opened(weights, context) as folder:
        return load_model(folder, dtype=dtype, device=runtime.device, **options)


@offline()
def serve(spec: Model, context: Context, *, unpacked: bool = False) -> LocalModel:
    """The weights stay loaded until others are asked for."""
    key = spec.loaded, unpacked
    if key not in context.loaded:
        model = _load_model(spec.weights, spec.dtype, context)
        if unpacked:
            unpack(model, spec.dtype)
        if spec.adapter:
            with _opened(spec.adapter, context) as folder:
                attach_adapter(model, folder)
        context.loaded[key] = Engine(model, context.runtime.memory_gb)
    (engine := context.loaded[key]).progress = context.progress
    return LocalModel(engine, load_codec(spec, context))


def load_codec(spec: Model, context: Context) -> Codec:
    # Our own training adds no tokens.
    adapter = context.open(spec.adapter) if isinstance(spec.adapter, Checkpoint) else None
    with _opened(spec.weights, context) as folder:
        return _codec(spec, load_tokenizer(folder, adapter=adapter, remote_code=context.runtime.remote_code))


def context_length(weights: Spec | Folder, context: Context) -> int | None:
    with _opened(weights, context) as folder:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=context.runtime.remote_code)
    return getattr(config.get_text_config(), "max_position_embeddings", None)


@contextmanager
def _opened(weights: Spec | Folder, context: Context) -> Iterator[Path]:
    folder = context.open(weights)
    with blaming(weights.title(), folder) if context.runtime.keep_going else nullcontext():
        yield folder


def _codec(spec: Model, tokenizer: PreTrainedTokenizerBase) -> Codec:
    if not spec.chat:
        tokenizer.chat_template = None
    return Codec(tokenizer, spec.date, spec.system_prompt)
