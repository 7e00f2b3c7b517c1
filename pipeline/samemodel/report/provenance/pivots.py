"""The provenance results as tables for people."""

from collections.abc import Sequence

from samemodel.report.content import Cell, Table
from samemodel.report.provenance.benchmarks import METRICS, Benchmark, setting_of, short_names
from samemodel.report.run import Row

_BRACKETS = "Brackets hold 95% intervals over draws of prompts and over children."
_OUTCOMES = {"fp": "wrong parent", "fn": "missed", "tp": "found", "tn": "rightly none"}


def tables(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Table]:
    every = [
        accuracy(experiment, benchmarks),
        _bandit(experiment, benchmarks),
        _ranks(experiment, benchmarks),
        _sets(experiment, benchmarks),
        *map(_pairs, benchmarks),
        *map(_verdicts, benchmarks),
    ]
    return [table for table in every if table.rows]


def accuracy(experiment: str, benchmarks: Sequence[Benchmark]) -> Table:
    rows = [
        ([each.name, view.tester, f"{row['n_prompts']:,}"], _metrics(row))
        for each in benchmarks
        for view in each.by_tester()
        for row in view.curve()
    ]
    caption = (
        f"Precision: named parents that are right. Recall: true parents found and not missed. {_BRACKETS}"
    )
    title = f"{experiment}: naming the parent"
    labels = ["benchmark", "tester", "prompts"]
    return Table("provenance", title, caption, labels, METRICS, rows, setting_of(benchmarks))


def left_out(benchmarks: Sequence[Benchmark]) -> list[Table]:
    rows = [
        ([each.name, row["model"], row["role"]], [Cell(row["cause"])])
        for each in benchmarks
        for row in each.left_out
    ]
    caption = "Models that could not be queried. They are in no count above; the next run tries them again."
    labels = ["benchmark", "model", "role"]
    return [Table("provenance_left_out", "Models left out", caption, labels, ["cause"], rows)] if rows else []


def share(row: Row, metric: str) -> Cell:
    if row[metric] is None:
        return Cell("–")
    return Cell(f"{row[metric]:.2f}", f"[{row[f'{metric}_low']:.2f}, {row[f'{metric}_high']:.2f}]")


def _outcome(outcome: str | None) -> Cell:
    return Cell(_OUTCOMES.get(outcome or "", "–"), strong=outcome in ("fp", "fn"))


def _metrics(row: Row) -> list[Cell]:
    return [share(row, metric) for metric in METRICS]


def _bandit(experiment: str, benchmarks: Sequence[Benchmark]) -> Table:
    rows = [
        (
            [each.name, f"{row['n_prompts']:,}", tester],
            [
                Cell(f"{row['mean_queries']:,.0f}"),
                *_metrics(row),
                Cell(f"{row.get('out_of_prompts') or 0:.0%}"),
            ],
        )
        for each in benchmarks
        for bandit in each.curve("bai")
        for tester, row in (("base", each.at(bandit["n_prompts"])), ("BAI", bandit))
        if row
    ]
    caption = (
        "Queries for each known model, allowed and used. Best-arm identification (BAI, Algorithm 4) drops "
        f"models that fall behind; a race that exhausts the pool first names nobody. {_BRACKETS}"
    )
    labels, columns = ["benchmark", "allowed", "tester"], ["used", *METRICS, "pool exhausted"]
    return Table("provenance", f"{experiment}: base against BAI (Table 2)", caption, labels, columns, rows)


def _ranks(experiment: str, benchmarks: Sequence[Benchmark]) -> Table:
    rows = [
        (
            [each.name],
            [Cell(str(row["children"])), Cell(f"{row['first']:.0%}"), Cell(f"{row['top_half']:.0%}")],
        )
        for each in benchmarks
        for row in each.ranks
    ]
    caption = (
        "Where a child's true parent stands among the known models by similarity. A tie counts against it."
    )
    title, columns = f"{experiment}: the true parent's rank", ["children", "first", "top half"]
    return Table("provenance_ranks", title, caption, ["benchmark"], columns, rows)


def _sets(experiment: str, benchmarks: Sequence[Benchmark]) -> Table:
    rows = [
        ([each.name, row["tester"], str(row["prompt_set"]), f"{row['n_prompts']:,}"], _metrics(row))
        for each in benchmarks
        for row in each.sets
    ]
    caption = "The sets share no prompt. Brackets hold 95% intervals over children."
    title = f"{experiment}: separate sets of prompts (Table 7)"
    return Table("provenance_sets", title, caption, ["benchmark", "tester", "set", "prompts"], METRICS, rows)


def _pairs(benchmark: Benchmark) -> Table:
    names = short_names(benchmark.known)
    pairs: dict[tuple[str, str], list[Cell]] = {}
    for row in benchmark.pairs:
        pair = names.get(row["model_1"], "average"), names.get(row["model_2"], "")
        pairs.setdefault(pair, []).append(Cell(f"{row['similarity']:.2f}"))
    return Table(
        "provenance_pairs",
        f"{benchmark.experiment}: the most similar known models of {benchmark.name} (Table 8)",
        "Similarity on prompts that are each the best of k. The average is over all pairs of known models.",
        ["model", "other model"],
        list(dict.fromkeys(f"k = {row['k']}" for row in benchmark.pairs)),
        list(pairs.items()),
    )


def _verdicts(benchmark: Benchmark) -> Table:
    names = short_names([*benchmark.known, *(row["child"] for row in benchmark.verdicts)])
    further = [view.tester for view in benchmark.by_tester()[1:]]
    rows = [
        (
            [
                names[row["child"]],
                "; ".join(filter(None, [row["origin"], row["note"]])),
                names.get(row["true_parent"], row["true_parent"] or "none listed"),
            ],
            [
                _outcome(outcome),
                Cell(f"{names[row['closest']]} {row['similarity']:.2f}"),
                Cell(f"{names[row['runner_up']]} {row['runner_up_similarity']:.2f}"),
                Cell("< 0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"),
                *(_outcome(row.get(f"{tester}_outcome")) for tester in further),
            ],
        )
        for outcome in _OUTCOMES
        for row in benchmark.verdicts
        if row["outcome"] == outcome
    ]
    return Table(
        "provenance_verdicts",
        f"{benchmark.experiment}: each child's verdict on {benchmark.name}",
        f"One draw of {benchmark.n_prompts:,} prompts, with the paper's tester's outcome and p, its errors "
        "first. Made children come from the pipeline.",
        ["child", "origin", "true parent"],
        ["outcome", "closest", "runner-up", "p", *further],
        rows,
        folded=len(rows) > 50,
    )
