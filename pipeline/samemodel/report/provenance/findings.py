"""What the provenance tables say, in sentences."""

from collections.abc import Iterator, Sequence

from samemodel.report.content import Note, listed
from samemodel.report.provenance import siblings
from samemodel.report.provenance.benchmarks import Benchmark, short_names
from samemodel.report.provenance.pivots import share
from samemodel.report.run import Row

_EXAMPLES = 3


def findings(benchmarks: Sequence[Benchmark]) -> list[Note]:
    return [
        note
        for each in benchmarks
        for note in (
            *_accuracy(each),
            *errors([each]),
            *siblings.findings(each),
            *_selection(each),
            *_bandit(each),
            *left_out([each]),
        )
    ]


def errors(benchmarks: Sequence[Benchmark]) -> Iterator[Note]:
    for each in benchmarks:
        wrong = [row for row in each.verdicts if row["outcome"] == "fp"]
        if wrong:
            names = short_names([*each.known, *(row["child"] for row in wrong)])
            examples = [f"{names[row['closest']]} for {names[row['child']]}" for row in wrong[:_EXAMPLES]]
            yield Note(
                f"On {each.name}, the paper's tester names a wrong parent for {len(wrong)} of "
                f"{len(each.verdicts)} children at {each.n_prompts:,} prompts "
                f"({'such as ' * (len(wrong) > _EXAMPLES)}{listed(examples)}). "
                "The test finds the most similar model, and shared training data can look like descent."
            )


def left_out(benchmarks: Sequence[Benchmark]) -> Iterator[Note]:
    for each in benchmarks:
        if each.left_out:
            yield Note(
                f"Models left out of {each.name}: {len(each.left_out)}. "
                "tables/provenance_left_out.csv gives each cause.",
                warning=True,
            )


def _accuracy(benchmark: Benchmark) -> Iterator[Note]:
    if row := benchmark.at(benchmark.n_prompts):
        ranks = "".join(
            f" The true parent is the most similar for {r['first']:.0%}." for r in benchmark.ranks
        )
        yield Note(
            f"On {benchmark.name} ({len(benchmark.verdicts)} children), {benchmark.n_prompts:,} prompts give "
            f"the paper's tester precision {_worded(row, 'precision')} and recall {_worded(row, 'recall')}."
            f"{ranks}"
        )


def _selection(benchmark: Benchmark) -> Iterator[Note]:
    k = benchmark.ks[-1]
    for row in benchmark.curve(k=k)[-1:] if k > 1 else []:
        if plain := benchmark.at(row["n_prompts"]):
            yield Note(
                f"At {row['n_prompts']:,} prompts, selecting each as the best of {k} takes recall from "
                f"{_change(plain, row, 'recall')}, and precision from {_change(plain, row, 'precision')}."
            )


def _bandit(benchmark: Benchmark) -> Iterator[Note]:
    for row in benchmark.curve("bai")[-1:]:
        if plain := benchmark.at(row["n_prompts"]):
            yield Note(
                f"Best-arm identification uses {row['mean_queries']:,.0f} of {row['n_prompts']:,} queries a "
                f"known model, and takes recall from {_change(plain, row, 'recall')}."
            )


def _worded(row: Row, metric: str) -> str:
    cell = share(row, metric)
    return f"{cell.text} {cell.interval}" if cell.interval else "undefined"


def _change(before: Row, after: Row, metric: str) -> str:
    return f"{share(before, metric).text} to {share(after, metric).text}"
