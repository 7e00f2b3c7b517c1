"""Derive a checkpoint from others, without training."""

from pathlib import Path

import torch

from samemodel.jobs.context import Context
from samemodel.jobs.specs.models import Derive
from samemodel.jobs.stages.serving import load
from samemodel.models import derivations


def run(spec: Derive, out: Path, context: Context) -> None:
    loaded = [load(base, "float32", context) for base in spec.bases]
    torch.manual_seed(0)
    with torch.no_grad():
        getattr(derivations, spec.method)([base.model for base in loaded], loaded[0].tokenizer)
    loaded[0].model.save_pretrained(out)
    loaded[0].tokenizer.save_pretrained(out)
