"""The testers side by side: recall against false parents, and the prompts that pairing saves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from samemodel.report.content import Cell, Figure, Note, Panel, Table, slug
from samemodel.report.provenance.benchmarks import Benchmark, setting_of
from samemodel.report.provenance.pivots import share
from samemodel.report.run import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOOKS = {"paper": ("#000000", "o"), "paired": ("#E69F00", "s"), "guarded": ("#56B4E9", "^")}
_RATES = (
    "Recall is the share of children with a listed parent that are given it. False parents is the share "
    "that are given any parent when their own lineage is off the list, and siblings and strangers remain."
)


def figures(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Figure]:
    panels = [panel for each in benchmarks for panel in _panels(each, named=len(benchmarks) > 1)]
    caption = (
        f"{_RATES} Each line follows α from 10⁻⁸ to 0.5. Its marker is the run's α, with 95% intervals over "
        f"draws of prompts and over children. {setting_of(benchmarks)}"
    )
    name, title = f"{slug(experiment)}_false_parents", f"{experiment}: recall against false parents"
    return [Figure(name, title, caption, panels, "false parents", "recall")] if panels else []


def tables(benchmark: Benchmark) -> list[Table]:
    return [_rates(benchmark), _savings(benchmark)]


def findings(benchmark: Benchmark) -> Iterator[Note]:
    rows = [row for row in _at_full_size(benchmark) if row["origin"] == "all"]
    whole = [row for row in rows if row["family"] == "all"] or rows
    if whole:
        rates = "; ".join(
            f"{row['tester']}, {share(row, 'recall').text} and {share(row, 'false_parents').text}"
            for row in whole
        )
        yield Note(
            f"Each tester's recall at {benchmark.n_prompts:,} prompts, and its rate of false parents when a "
            f"child's lineage is off the list: {rates}."
        )


def _at_full_size(benchmark: Benchmark) -> list[Row]:
    wanted = (benchmark.n_prompts, benchmark.alpha)
    return [row for row in benchmark.siblings if (row["n_prompts"], row["alpha"]) == wanted]


def _rates(benchmark: Benchmark) -> Table:
    rows = [
        (
            [row["family"], row["origin"], row["tester"]],
            [
                share(row, "recall"),
                Cell(str(row["with_parent"])),
                share(row, "false_parents"),
                Cell(str(row["without_parent"])),
            ],
        )
        for row in _at_full_size(benchmark)
        if row["origin"] != "all"
    ]
    return Table(
        "provenance_siblings",
        f"{benchmark.experiment}: parents and siblings in {benchmark.name}",
        f"At {benchmark.n_prompts:,} prompts. {_RATES} Brackets hold 95% intervals.",
        ["family", "origin", "tester"],
        ["recall", "children", "false parents", "cases"],
        rows,
    )


def _savings(benchmark: Benchmark) -> Table:
    rows = [
        (
            [row["family"], row["origin"], f"{row['paper_prompts']:,} / {row['paired_prompts']:,}"],
            [_both(row, "recall"), _gain(row), _both(row, "false_parents")],
        )
        for row in benchmark.paired
        if row["origin"] != "all"
    ]
    return Table(
        "provenance_paired",
        f"{benchmark.experiment}: paired on two thirds of the prompts, in {benchmark.name}",
        "Each pair of values is the paper's tester, then the paired one. The gain in recall has a 95% "
        "interval over children, where there are two or more.",
        ["family", "origin", "prompts"],
        ["recall", "gain", "false parents"],
        rows,
        folded=len(rows) > 30,
    )


def _both(row: Row, metric: str) -> Cell:
    values = (row[f"{tester}_{metric}"] for tester in ("paper", "paired"))
    return Cell(" / ".join("–" if value is None else f"{value:.2f}" for value in values))


def _gain(row: Row) -> Cell:
    interval = "" if row["gain_low"] is None else f"[{row['gain_low']:.2f}, {row['gain_high']:.2f}]"
    return Cell(f"{row['gain']:+.2f}", interval)


def _panels(benchmark: Benchmark, *, named: bool) -> Iterator[Panel]:
    rows = [row for row in benchmark.siblings if row["recall"] is not None]
    rows = [row for row in rows if row["origin"] == "all" and row["false_parents"] is not None]
    families = list(dict.fromkeys(row["family"] for row in rows))
    for size in sorted({row["n_prompts"] for row in rows if row["alpha"] != benchmark.alpha}):
        for family in [name for name in families if name != "all"]:
            own = [row for row in rows if (row["family"], row["n_prompts"]) == (family, size)]
            title = f"{benchmark.name}: " * named + f"{family}, T = {size:,}"
            yield Panel(title, partial(_draw, own, benchmark.alpha))


def _draw(rows: Sequence[Row], alpha: float, axes: Axes) -> None:
    for tester, (colour, marker) in _LOOKS.items():
        own = sorted((row for row in rows if row["tester"] == tester), key=lambda row: row["alpha"])
        axes.plot([row["false_parents"] for row in own], [row["recall"] for row in own], color=colour)
        for row in (row for row in own if row["alpha"] == alpha):
            x, y = row["false_parents"], row["recall"]
            axes.hlines(y, row["false_parents_low"], row["false_parents_high"], colour, alpha=0.35, lw=0.7)
            axes.vlines(x, row["recall_low"], row["recall_high"], colour, alpha=0.35, lw=0.7)
            axes.plot([x], [y], color=colour, marker=marker, markersize=5, label=tester, zorder=3)
    ticks = [0, 0.25, 0.5, 0.75, 1]
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
