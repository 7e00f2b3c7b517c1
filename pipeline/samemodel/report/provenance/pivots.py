"""The provenance results as tables for people."""

from collections.abc import Sequence
from functools import partial

from samemodel.report.content import Cell, Table
from samemodel.report.pivots import listing, with_interval
from samemodel.report.provenance.benchmarks import METRICS, RATES, Benchmark, setting_of
from samemodel.report.run import Row, distinct, grouped, where

_BRACKETS = "Brackets hold 95% intervals over draws of prompts and over children."
_OUTCOMES = {"fp": "wrong parent", "fn": "missed", "tp": "found", "tn": "rightly none"}
_METRICS = {metric: with_interval(metric, metric) for metric in METRICS}
_BENCHMARK = {"benchmark": "{benchmark}"}
_GROUP = {"family": "{family}", "origin": "{origin}"}


def tables(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Table]:
    together = [
        table for make in (accuracy, _bandit, _ranks, _sets) for table in make(experiment, benchmarks)
    ]
    apart = (_pairs, _verdicts, _siblings, _paired)
    return together + [table for benchmark in benchmarks for make in apart for table in make(benchmark)]


def accuracy(experiment: str, benchmarks: Sequence[Benchmark], first: int = 0) -> list[Table]:
    """Of each curve's values of T, those from the `first`."""
    rows = [
        row
        for benchmark in benchmarks
        for tester in benchmark.testers
        for row in benchmark.curve(tester)[first:]
    ]
    caption = (
        f"Precision: named parents that are right. Recall: true parents found and not missed. {_BRACKETS} "
        "The test finds the most similar model, and shared training data can look like descent."
    )
    title, labels = f"{experiment}: naming the parent", {"tester": "{tester}", "prompts": "{n_prompts:,}"}
    return listing("provenance", title, caption, rows, _BENCHMARK | labels, _METRICS, setting_of(benchmarks))


def left_out(benchmarks: Sequence[Benchmark]) -> list[Table]:
    rows = [row for benchmark in benchmarks for row in benchmark.left_out]
    caption = "Models that could not be queried. They are in no count above; the next run tries them again."
    labels = _BENCHMARK | {"model": "{model}", "role": "{role}"}
    return listing("provenance_left_out", "Models left out", caption, rows, labels, {"cause": "{cause}"})


def _bandit(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Table]:
    rows = [
        row | {"tester": name, "exhausted": row.get("out_of_prompts") or 0}
        for benchmark in benchmarks
        for budget in distinct(benchmark.curve("bai"), "n_prompts")
        for tester, name in (("paper", "base"), ("bai", "BAI"))
        for row in where(benchmark.curve(tester), n_prompts=budget)
    ]
    caption = (
        "Queries for each known model, allowed and used. Best-arm identification (BAI, Algorithm 4) drops "
        f"models that fall behind; a race that exhausts the pool first names nobody. {_BRACKETS}"
    )
    labels = _BENCHMARK | {"allowed": "{n_prompts:,}", "tester": "{tester}"}
    columns = {"used": "{mean_queries:,.0f}"} | _METRICS | {"pool exhausted": "{exhausted:.0%}"}
    return listing("provenance", f"{experiment}: base against BAI (Table 2)", caption, rows, labels, columns)


def _ranks(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Table]:
    rows = [row for benchmark in benchmarks for row in benchmark.ranks]
    title = f"{experiment}: the true parent's rank"
    caption = (
        "Where a child's true parent stands among the known models by similarity. A tie counts against it."
    )
    columns = {"children": "{children}", "first": "{first:.0%}", "top half": "{top_half:.0%}"}
    return listing("provenance_ranks", title, caption, rows, _BENCHMARK, columns)


def _sets(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Table]:
    rows = [row for benchmark in benchmarks for row in benchmark.sets]
    caption = "The sets share no prompt. Brackets hold 95% intervals over children."
    title = f"{experiment}: separate sets of prompts (Table 7)"
    labels = _BENCHMARK | {"tester": "{tester}", "set": "{prompt_set}", "prompts": "{n_prompts:,}"}
    return listing("provenance_sets", title, caption, rows, labels, _METRICS)


def _pairs(benchmark: Benchmark) -> list[Table]:
    names = benchmark.short_names
    rows = [
        {"one": names.get(one, "average"), "other": names.get(other, "")}
        | {f"k{row['k']}": row["similarity"] for row in by_k}
        for (one, other), by_k in grouped(benchmark.pairs, "model_1", "model_2").items()
    ]
    title = f"{benchmark.experiment}: the most similar known models of {benchmark.name} (Table 8)"
    caption = (
        "Similarity on prompts that are each the best of k. The average is over all pairs of known models."
    )
    columns = {f"k = {k}": f"{{k{k}:.2f}}" for k in distinct(benchmark.pairs, "k")}
    return listing(
        "provenance_pairs", title, caption, rows, {"model": "{one}", "other model": "{other}"}, columns
    )


def _verdicts(benchmark: Benchmark) -> list[Table]:
    names = benchmark.short_names
    rows = [
        row
        | {column: names[row[column]] for column in ("child", "closest", "runner_up")}
        | {"origin": "; ".join(filter(None, [row["origin"], row["note"]]))}
        | {"true_parent": names.get(row["true_parent"], row["true_parent"] or "none listed")}
        | {"p": "< 0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}"}
        for outcome in _OUTCOMES
        for row in where(benchmark.verdicts, outcome=outcome)
    ]
    title = f"{benchmark.experiment}: each child's verdict on {benchmark.name}"
    caption = (
        f"One draw of {benchmark.n_prompts:,} prompts, with the paper's tester's outcome and p, its errors "
        "first. Made children come from the pipeline."
    )
    labels = {"child": "{child}", "origin": "{origin}", "true parent": "{true_parent}"}
    nearest = {"closest": "{closest} {similarity:.2f}", "runner-up": "{runner_up} {runner_up_similarity:.2f}"}
    further = {tester: partial(_outcome, f"{tester}_outcome") for tester in benchmark.testers[1:]}
    columns = {"outcome": partial(_outcome, "outcome")} | nearest | {"p": "{p}"} | further
    return listing("provenance_verdicts", title, caption, rows, labels, columns)


def _outcome(column: str, row: Row) -> Cell:
    return Cell(_OUTCOMES.get(row.get(column, ""), "–"), strong=row.get(column) in ("fp", "fn"))


def _siblings(benchmark: Benchmark) -> list[Table]:
    """Each family's real and made children, and then all of them together."""
    rows = where(benchmark.siblings, n_prompts=benchmark.n_prompts, alpha=benchmark.alpha)
    whole = where(rows, family="all", origin="all") or where(rows, origin="all")
    rows = [row for row in rows if row["origin"] != "all"] + whole
    title = f"{benchmark.experiment}: parents and siblings in {benchmark.name}"
    caption = f"At {benchmark.n_prompts:,} prompts. {RATES} Brackets hold 95% intervals."
    found = {"recall": _METRICS["recall"], "children": "{with_parent}"}
    false = {"false parents": with_interval("false_parents", "false_parents"), "cases": "{without_parent}"}
    return listing(
        "provenance_siblings", title, caption, rows, _GROUP | {"tester": "{tester}"}, found | false
    )


def _paired(benchmark: Benchmark) -> list[Table]:
    rows = [row for row in benchmark.paired if row["origin"] != "all"]
    title = f"{benchmark.experiment}: paired on two thirds of the prompts, in {benchmark.name}"
    caption = (
        "Each pair of values is the paper's tester, then the paired one. The gain in recall has a 95% "
        "interval over children, where there are two or more."
    )
    labels = _GROUP | {"prompts": "{paper_prompts:,} / {paired_prompts:,}"}
    recall = {
        "recall": "{paper_recall:.2f} / {paired_recall:.2f}",
        "gain": with_interval("gain", "gain", "+.2f"),
    }
    columns = recall | {"false parents": "{paper_false_parents:.2f} / {paired_false_parents:.2f}"}
    return listing("provenance_paired", title, caption, rows, labels, columns)
