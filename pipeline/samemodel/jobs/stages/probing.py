"""Opening the model that a provenance job looks at."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from samemodel.jobs.blame import blaming
from samemodel.jobs.context import Context, Runtime
from samemodel.jobs.specs.first_tokens import Probe
from samemodel.jobs.specs.models import Download
from samemodel.jobs.stages.download import fetch
from samemodel.models.loading import attach_adapter, load_model, load_tokenizer


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    adapter: Path | None
    runtime: Runtime

    def tokenizer(self) -> PreTrainedTokenizerBase:
        return load_tokenizer(self.folder, adapter=self.adapter, remote_code=self.runtime.remote_code)

    def model(self, dtype: str, device: str) -> PreTrainedModel:
        trust = {"remote_code": self.runtime.remote_code, "pickle": self.runtime.pickle}
        model = load_model(self.folder, dtype=dtype, device=device, **trust)
        if self.adapter:
            attach_adapter(model, self.adapter)
        return model


@contextmanager
def opened(spec: Probe, out: Path, context: Context) -> Iterator[ModelFiles]:
    """An error within is put down to the model."""
    adapter = context.open(spec.adapter) if spec.adapter else None
    with _weights(spec, out, context) as folder, blaming(spec.label, folder):
        yield ModelFiles(folder, adapter, context.runtime)


@contextmanager
def _weights(spec: Probe, out: Path, context: Context) -> Iterator[Path]:
    if not (spec.borrow and isinstance(spec.weights, Download)):
        yield context.open(spec.weights)
        return
    # Inside the draft, so that what a killed job leaves is removed when it is tried again.
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        fetch(spec.weights, Path(scratch), context.part(0, 0), private=True)
        yield Path(scratch)
