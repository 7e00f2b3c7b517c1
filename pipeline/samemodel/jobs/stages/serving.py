"""From a model's spec to a loaded model."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from transformers import AutoConfig, PreTrainedModel, PreTrainedTokenizerBase

from samemodel.jobs.blame import blaming
from samemodel.jobs.context import Context, Runtime, offline
from samemodel.jobs.specs.models import Checkpoint, Folder, Model
from samemodel.models.engine import Engine
from samemodel.models.loading import attach_adapter, load_model, load_tokenizer, unpack
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from samemodel.store.spec import Spec


@dataclass(frozen=True)
class ModelFiles:
    """A checkpoint's folder, which is read on the runtime's device and with its trust."""

    folder: Path
    runtime: Runtime
    adapter: Path | None = None

    def tokenizer(self) -> PreTrainedTokenizerBase:
        return load_tokenizer(self.folder, adapter=self.adapter, remote_code=self.runtime.remote_code)

    def model(self, dtype: str, **options: Any) -> PreTrainedModel:
        options |= {"remote_code": self.runtime.remote_code, "pickle": self.runtime.pickle}
        model = load_model(self.folder, dtype=dtype, device=self.runtime.device, **options)
        if self.adapter:
            attach_adapter(model, self.adapter)
        return model


@dataclass(frozen=True)
class Loaded:
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase


def load(weights: Spec | Folder, dtype: str, context: Context, **options: Any) -> Loaded:
    context.unload()
    with _opened(weights, context) as files:
        tokenizer = files.tokenizer()
        return Loaded(files.model(dtype, **options), tokenizer)


@offline()
def serve(spec: Model, context: Context, *, unpacked: bool = False) -> LocalModel:
    """The weights stay loaded until others are asked for."""
    key = spec.loaded, unpacked
    if key not in context.loaded:
        context.unload()
        with _opened(spec.weights, context) as files:
            model = files.model(spec.dtype)
        if unpacked:
            unpack(model, spec.dtype)
        if spec.adapter:
            with _opened(spec.adapter, context) as adapter:
                attach_adapter(model, adapter.folder)
        context.loaded[key] = Engine(model, context.runtime.memory_gb)
    (engine := context.loaded[key]).progress = context.progress
    return LocalModel(engine, load_codec(spec, context))


def load_codec(spec: Model, context: Context) -> Codec:
    # Our own training adds no tokens.
    adapter = context.open(spec.adapter) if isinstance(spec.adapter, Checkpoint) else None
    with _opened(spec.weights, context) as files:
        tokenizer = replace(files, adapter=adapter).tokenizer()
    if not spec.chat:
        tokenizer.chat_template = None
    return Codec(tokenizer, spec.date, spec.system_prompt)


def context_length(weights: Spec | Folder, context: Context) -> int | None:
    with _opened(weights, context) as files:
        config = AutoConfig.from_pretrained(files.folder, trust_remote_code=context.runtime.remote_code)
    return getattr(config.get_text_config(), "max_position_embeddings", None)


@contextmanager
def _opened(weights: Spec | Folder, context: Context) -> Iterator[ModelFiles]:
    folder = context.open(weights)
    with blaming(weights.title(), folder) if context.runtime.keep_going else nullcontext():
        yield ModelFiles(folder, context.runtime)
