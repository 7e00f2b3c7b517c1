"""The experiments of model provenance testing."""

from samemodel.report.content import Content, Note, Section, Table
from samemodel.report.provenance import findings, heatmap, pivots, plots, published, siblings
from samemodel.report.provenance.benchmarks import Benchmark, read_experiments
from samemodel.report.run import Run


def content(run: Run) -> Content:
    experiments = read_experiments(run)
    benchmarks = [benchmark for group in experiments.values() for benchmark in group]
    compared = published.compare(benchmarks)
    return Content(
        sections=[_section(name, group) for name, group in experiments.items()],
        published=published.blocks(compared) if benchmarks else [],
        left_out=[*findings.left_out(benchmarks), *pivots.left_out(benchmarks)],
        derived={published.TABLE: compared},
    )


def summary(run: Run) -> list[Note | Table]:
    blocks: list[Note | Table] = []
    for name, group in read_experiments(run).items():
        blocks += [pivots.accuracy(name, group), *findings.errors(group), *findings.left_out(group)]
    return blocks


def _section(name: str, benchmarks: list[Benchmark]) -> Section:
    return Section(
        name,
        findings=findings.findings(benchmarks),
        figures=[
            *plots.figures(name, benchmarks),
            *siblings.figures(name, benchmarks),
            *map(heatmap.figure, benchmarks),
        ],
        tables=[
            *pivots.tables(name, benchmarks),
            *(table for each in benchmarks for table in siblings.tables(each) if table.rows),
        ],
    )
