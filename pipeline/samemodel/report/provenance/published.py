"""The provenance paper's results, beside ours where the benchmark and the setting match."""

from collections.abc import Sequence

from samemodel.report.content import Table
from samemodel.report.pivots import listing
from samemodel.report.provenance.benchmarks import METRICS, Benchmark
from samemodel.report.run import Row, where
from samemodel.report.tables import read_published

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


def values(table: str, benchmark: Benchmark) -> list[Row]:
    """What the paper gives for this benchmark, if the run has the paper's alpha."""
    return where(read_published(table), benchmark=benchmark.name) if benchmark.alpha == _ALPHA else []


def compare(benchmarks: Sequence[Benchmark]) -> list[Row]:
    return [
        {
            "experiment": benchmark.experiment,
            "benchmark": benchmark.name,
            "source": theirs["source"],
            "setting": _describe(theirs),
            "measure": measure,
            "ours": ours[measure],
            "published": theirs[measure],
            "left_out": len(benchmark.left_out),
        }
        for benchmark in benchmarks
        for table, own in (
            (
                "provenance",
                [*benchmark.curve("paper"), *benchmark.curve("bai"), *benchmark.controls, *benchmark.sets],
            ),
            ("provenance_ranks", benchmark.ranks),
            ("provenance_pairs", benchmark.pairs),
        )
        for theirs in values(table, benchmark)
        for ours in own
        if _matches(ours, theirs)
        for measure in _VALUES
        if theirs.get(measure) is not None and ours[measure] is not None
    ]


def blocks(compared: Sequence[Row]) -> list[Table]:
    rows = [
        row | {"measure": row["measure"].replace("_", " "), "digits": 2 * (row["measure"] != "mean_queries")}
        for row in compared
    ]
    caption = (
        "Published values are those of arXiv:2502.00706. Models that are left out here make the benchmarks "
        "differ from the paper's, and its sets of prompts are other draws than ours. "
        "Its two BAI rows at T = 2,000 are identical, probably by a slip."
    )
    labels = {name: f"{{{name}}}" for name in ("benchmark", "source", "setting", "measure")}
    columns = {"ours": "{ours:,.{digits}f}", "published": "{published:,.{digits}f}"}
    return listing(TABLE, "Provenance beside the published values", caption, rows, labels, columns)


def _matches(ours: Row, theirs: Row) -> bool:
    return _pair(ours) == _pair(theirs) and all(
        ours.get(key) == theirs[key] for key in _SETTINGS if key in theirs
    )


def _pair(row: Row) -> list[str]:
    return sorted(filter(None, [row.get("model_1"), row.get("model_2")]))


def _describe(row: Row) -> str:
    pair = [" and ".join(_pair(row)) or "average"] if "model_1" in row else []
    return ", ".join([*pair, *(form.format(row[key]) for key, form in _SETTINGS.items() if row.get(key))])
