"""Opening the model that a provenance job looks at."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from samemodel.jobs.blame import blaming
from samemodel.jobs.context import Context
from samemodel.jobs.specs.first_tokens import Probe
from samemodel.jobs.specs.models import Download
from samemodel.jobs.stages.download import fetch
from samemodel.jobs.stages.serving import ModelFiles
from samemodel.models.loading import choose_device


@contextmanager
def opened(spec: Probe, out: Path, context: Context) -> Iterator[ModelFiles]:
    """An error within is put down to the model."""
    choose_device(context.runtime.device)  # A missing GPU is not the model's fault.
    adapter = context.open(spec.adapter) if spec.adapter else None
    with _weights(spec, out, context) as folder, blaming(spec.label, folder):
        yield ModelFiles(folder, context.runtime, adapter)


@contextmanager
def _weights(spec: Probe, out: Path, context: Context) -> Iterator[Path]:
    if not (spec.borrow and isinstance(spec.weights, Download)):
        yield context.open(spec.weights)
        return
    # Inside the draft, so that what a killed job leaves is removed when it is tried again.
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        fetch(spec.weights, Path(scratch), context.part(0, 0), private=True)
        yield Path(scratch)
