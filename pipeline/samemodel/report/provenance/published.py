"""The provenance paper's results, beside ours where the benchmark and the setting match."""

from collections.abc import Sequence

import pandas as pd

from samemodel.bundle import DATA
from samemodel.report.content import Cell, Note, Table
from samemodel.report.provenance.benchmarks import METRICS, Benchmark
from samemodel.report.run import Row
from samemodel.report.tables import read_table, records

TABLE = "provenance_published"

_ALPHA = 0.05
_SETTINGS = {
    "tester": "{}",
    "n_prompts": "T = {}",
    "k": "k = {}",
    "n_controls": "{} controls",
    "prompt_set": "set {}",
}
_VALUES = (*METRICS, "mean_queries", "first", "top_half", "similarity")


def points(benchmark: Benchmark, *, by_controls: bool) -> list[Row]:
    """The values that the paper's text gives for its Figure 2 or 3."""
    return [
        row
        for row in _read("provenance", benchmark)
        if row["tester"] == benchmark.tester
        and not row["prompt_set"]
        and bool(row["n_controls"]) == by_controls
    ]


def compare(benchmarks: Sequence[Benchmark]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "experiment": each.experiment,
            "benchmark": each.name,
            "source": theirs["source"],
            "setting": _describe(theirs),
            "measure": measure,
            "ours": ours[measure],
            "published": theirs[measure],
            "left_out": len(each.left_out),
        }
        for each in benchmarks
        for table, own in (
            ("provenance", [*each.curve(), *each.curve("bai"), *each.own([*each.controls, *each.sets])]),
            ("provenance_ranks", each.ranks),
            ("provenance_pairs", each.pairs),
        )
        for theirs in _read(table, each)
        for ours in own
        if _matches(ours, theirs)
        for measure in _VALUES
        if theirs.get(measure) is not None and ours[measure] is not None
    )


def blocks(compared: pd.DataFrame) -> list[Note | Table]:
    if compared.empty:
        return [
            Note(
                "No provenance row of this run has the paper's benchmarks and settings, so none is compared."
            )
        ]
    rows = [
        (
            [row["benchmark"], row["source"], row["setting"], row["measure"].replace("_", " ")],
            [
                Cell(f"{row[side]:,.{0 if row['measure'] == 'mean_queries' else 2}f}")
                for side in ("ours", "published")
            ],
        )
        for row in records(compared)
    ]
    caption = (
        "Published values are those of arXiv:2502.00706. Models that are left out here make the benchmarks "
        "differ from the paper's, and its sets of prompts are other draws than ours. "
        "Its two BAI rows at T = 2,000 are identical, probably by a slip."
    )
    labels = ["benchmark", "source", "setting", "measure"]
    return [
        Table(TABLE, "Provenance beside the published values", caption, labels, ["ours", "published"], rows)
    ]


def _read(table: str, benchmark: Benchmark) -> list[Row]:
    rows = records(read_table(DATA / "published" / f"{table}.csv"))
    return [row for row in rows if row["benchmark"] == benchmark.name and benchmark.alpha == _ALPHA]


def _matches(ours: Row, theirs: Row) -> bool:
    return _pair(ours) == _pair(theirs) and all(
        ours.get(key) == theirs[key] for key in _SETTINGS if key in theirs
    )


def _pair(row: Row) -> list[str]:
    return sorted(filter(None, [row.get("model_1"), row.get("model_2")]))


def _describe(row: Row) -> str:
    pair = [" and ".join(_pair(row)) or "average"] if "model_1" in row else []
    return ", ".join([*pair, *(form.format(row[key]) for key, form in _SETTINGS.items() if row.get(key))])
