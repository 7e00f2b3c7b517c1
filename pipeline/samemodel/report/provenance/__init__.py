"""The experiments of model provenance testing."""

from collections.abc import Sequence

import pandas as pd

from samemodel.report.content import Content, Note, Section, Table
from samemodel.report.provenance import pivots, plots, published
from samemodel.report.provenance.benchmarks import Benchmark, read_experiments
from samemodel.report.run import Run


def content(run: Run) -> Content:
    experiments = read_experiments(run)
    benchmarks = [benchmark for group in experiments.values() for benchmark in group]
    compared = published.compare(benchmarks)
    return Content(
        sections=[
            Section(name, _left_out(group), plots.figures(name, group), pivots.tables(name, group))
            for name, group in experiments.items()
        ],
        published=published.blocks(compared) if benchmarks else [],
        left_out=pivots.left_out(benchmarks),
        derived={published.TABLE: pd.DataFrame(compared)},
    )


def summary(run: Run) -> list[Note | Table]:
    blocks: list[Note | Table] = []
    for name, group in read_experiments(run).items():
        blocks += [*pivots.accuracy(name, group, -1), *_left_out(group)]
    return blocks


def _left_out(benchmarks: Sequence[Benchmark]) -> list[Note]:
    text = "Models left out of {}: {}. tables/provenance_left_out.csv gives each cause."
    return [
        Note(text.format(benchmark.name, len(benchmark.left_out)), True)
        for benchmark in benchmarks
        if benchmark.left_out
    ]
