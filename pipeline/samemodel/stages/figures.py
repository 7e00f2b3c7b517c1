"""Draw the run's figures and report."""

import json
from pathlib import Path

from samemodel.config.style import Style
from samemodel.report.render import render
from samemodel.specs.results import Figures
from samemodel.stages.context import Context
from samemodel.store.receipts import Receipt


def run(spec: Figures, out: Path, context: Context) -> None:
    receipt = Receipt(context.cache, out)
    with context.cache.lock(receipt.name):
        render(out, Style(**json.loads(spec.style)))
        receipt.seal(spec.style)
