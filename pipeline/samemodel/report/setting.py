"""At which scale and on which models a run was made, from its run.json."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from samemodel.report.content import Note, listed
from samemodel.report.run import Run, distinct
from samemodel.store.record import ExperimentRecord, read_record


def headline(run: Run, records: Mapping[str, ExperimentRecord]) -> list[Note]:
    configs = [_config(record.config) for record in records.values()]
    scales = list(dict.fromkeys(str(config["scale"]) for config in configs if "scale" in config))
    models = distinct([*run.rows("power", {}), *run.rows("auroc", {})], "reference")
    benchmarks = distinct(run.rows("provenance", {}), "benchmark")
    parts = [
        scales and f"Scale: {listed(scales)}.",
        models and f"Reference: {listed(map(str, models))}.",
        benchmarks and f"Provenance benchmark: {listed(map(str, benchmarks))}.",
        "The papers' figures are published, not rerun.",
    ]
    notes = [Note(" ".join(str(part) for part in parts if part))]
    if "rehearsal" in scales or any(config.get("smoke") for config in configs):
        return [
            Note("This is a rehearsal: it shows that every job works, and its numbers mean nothing.", True),
            *notes,
        ]
    return notes


def model_sizes(run: Run) -> dict[str, float]:
    """In billions of weights, where the config gives them."""
    catalogues = (_config(record.config).get("models") or {} for record in read_record(run.folder).values())
    return {
        name: x["billions"] for catalogue in catalogues for name, x in catalogue.items() if x.get("billions")
    }


def selection_prompts(run: Run, experiment: str) -> int | None:
    """How many prompts each trial of a comparison of scores drew, if that is on record."""
    record = read_record(run.folder).get(experiment)
    return _config(record.config).get("selection", {}).get("prompts") if record else None


@cache
def _config(text: str) -> dict[str, Any]:
    try:
        found = yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return {}
    return found if isinstance(found, dict) else {}
