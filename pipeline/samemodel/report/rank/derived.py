"""The rows of the tables that follow from the others: queries needed, and each score's mean AUROC."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from samemodel.report.rank.experiments import LABELS, SETTINGS, SUBJECT, Experiment, is_honest
from samemodel.report.run import Row, distinct, grouped, where
from samemodel.stats.queries import TARGET_POWER, queries_needed


def queries(experiment: Experiment) -> list[Row]:
    """The queries that each test needs at each q, from its power at the run's n, at fewer, and in a sweep."""
    fewer = [row | {"n": row["queries"]} for row in where(experiment.fewer_queries, sweep=None)]
    tried = [*experiment.base, *fewer, *where(experiment.power, sweep="n")]
    substitutes = [row for row in tried if not is_honest(row) and row["q"] > 0]
    found: list[Row] = []
    for rows in grouped(substitutes, *SUBJECT).values():
        needed = (row for own in grouped(rows, "test").values() for row in _queries(own))
        found += sorted(needed, key=lambda row: row["q"])
    return found


def scores(auroc: Sequence[Row]) -> list[Row]:
    """Each subject's scores, furthest from an AUROC of 0.5 first."""
    subjects = (grouped(rows, "score").values() for rows in grouped(auroc, *SUBJECT).values())
    return [row for own in subjects for row in sorted(map(_spread, own), key=lambda row: -row["distance"])]


def _queries(rows: Sequence[Row]) -> Iterator[Row]:
    """Of one subject and test."""
    first, sizes = rows[0], distinct(rows, "n")
    for q in distinct(rows, "q"):
        # Long routing substitutes other prompts at each q, so one q says nothing of another.
        usable = where(rows, q=q) if first["routing"] == "long" else rows
        found, low, high = (_needed(usable, column, q) for column in ("power", "ci_high", "ci_low"))
        if not high:  # Power cannot be told from alpha, so an estimate would be noise.
            found = None
        yield (
            _columns(first, LABELS)
            | {"test": first["test"], "q": q, "queries": found, "ci_low": low, "ci_high": high}
            | {"extrapolated": not found or found > max(sizes), "target_power": TARGET_POWER}
            | {"smallest_n": min(sizes), "largest_n": max(sizes)}
            | _columns(first, [name for name in SETTINGS if name != "n"])
        )


def _needed(rows: Sequence[Row], column: str, q: float) -> int | None:
    curves = {n: {row["q"]: row[column] for row in own} for (n,), own in grouped(rows, "n").items()}
    needed = queries_needed({n: curve for n, curve in curves.items() if q in curve}, q, rows[0]["alpha"])
    return math.ceil(needed) if math.isfinite(needed) else None


def _spread(trials: Sequence[Row]) -> Row:
    """The trials share a pool, so their middle 95% is given, and no interval of the mean."""
    values = [row["auroc"] for row in trials]
    mean, (low, high) = float(np.mean(values)), np.quantile(values, [0.025, 0.975])
    spread = {"mean": mean, "low": low, "high": high, "distance": abs(mean - 0.5), "trials": len(values)}
    return _columns(trials[0], [*LABELS, "score"]) | spread | _columns(trials[0], SETTINGS)


def _columns(row: Row, names: Collection[str]) -> Row:
    return {name: row[name] for name in names if name in row}
