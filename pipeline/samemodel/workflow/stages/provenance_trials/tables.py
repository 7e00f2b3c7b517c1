"""The paper's figures and tables, as rows."""

import zlib
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd
from numpy.random import Generator

from samemodel.stats.provenance.agreement import Agreement
from samemodel.stats.provenance.guard import odd_share
from samemodel.stats.provenance.outcomes import Counts, count_pairs, count_verdicts, share
from samemodel.stats.provenance.trials import parent_ranks
from samemodel.stats.provenance.verdicts import NO_PARENT, Verdicts, stack
from samemodel.workflow.specs.provenance import Design
from samemodel.workflow.stages.provenance_trials.benchmark import Benchmark
from samemodel.workflow.stages.provenance_trials.siblings import Row, SiblingTrials

_SUBSET_SIZES = 12  # points on Figure 2's curve, at most
_CLOSEST_PAIRS = 5  # rows of Table 8


def tables(
    benchmark: Benchmark, design: Design, progress: Callable[[float], None] = lambda _: None
) -> dict[str, pd.DataFrame]:
    trials = _Trials(benchmark, design)
    testers = ("paper", *design.testers)
    rows = {
        "provenance": chain(*map(trials.by_prompts, testers), trials.known_parent(), trials.bandit()),
        "provenance_controls": chain(*map(trials.by_controls, testers)),
        "provenance_sets": chain(*map(trials.by_prompt_set, testers)),
        "provenance_pairs": trials.closest_pairs(),
        "provenance_ranks": trials.ranks(),
        "provenance_verdicts": trials.verdicts(),
        "provenance_similarity": trials.similarity(),
    }
    made = {}
    for name, table in rows.items():
        made[name] = pd.DataFrame(list(table))
        progress(0.6 * min(len(made) / 3, 1))  # The first three take nearly all the time.
    if design.testers:
        sizes = [size for size in trials.plain if size <= trials.size]
        siblings = SiblingTrials(benchmark, design, sizes, trials.stream("siblings"))
        made["provenance_siblings"] = pd.DataFrame(list(siblings.rates()))
        made["provenance_paired"] = pd.DataFrame(list(siblings.savings()))
    if benchmark.kinships:
        made["provenance_embeddings"] = pd.DataFrame(list(_correlations(benchmark)))
    return made


def _correlations(benchmark: Benchmark) -> Iterator[Row]:
    """Of each model's embeddings, be it a child or a known model, with each other known model's."""
    for child, kinship in benchmark.kinships.items():
        for model, correlation, p in zip(benchmark.known, kinship.correlations, kinship.pvalues, strict=True):
            if model != child:
                yield {"child": child, "model": model, "correlation": correlation, "p_value": p}


class _Trials:
    def __init__(self, benchmark: Benchmark, design: Design):
        self.benchmark, self.design = benchmark, design
        self.pool, self.truth = benchmark.pool, benchmark.truth
        self.size = min(design.n_prompts, self.pool.size)
        self.budgets = [budget for budget in design.budgets if budget <= self.pool.size]
        self.prompts = self.pool.draw(self.size, 1, self.stream("verdicts"))
        self.hits = self.pool.agreement(self.prompts).tally(self.size).hits
        self._judge = cache(self._draw_verdicts)
        self.plain = self._judge(1, "paper")

    def by_prompts(self, tester: str) -> Iterator[Row]:
        """Figures 3, 4, 5 and 7."""
        for k in sorted({1, *self.design.ks}):
            alphas = sorted({self.design.alpha, *(self.design.alphas if k == 1 else ())})
            for size, verdicts in self._judge(k, tester).items():
                for alpha in alphas:
                    counts = count_verdicts(verdicts.named(alpha), self.truth)
                    yield self._row(tester, size, counts) | {"k": k, "alpha": alpha, "mean_queries": size}

    def known_parent(self) -> Iterator[Row]:
        """Figure 6."""
        if self.pool.parents < 2 or not (self.truth >= 0).any():
            return
        for size, verdicts in self.plain.items():
            named = verdicts.named(self.design.alpha)
            counts = count_pairs(named, self.truth, self.pool.parents, self.stream("pairs"))
            yield self._row("known", size, counts) | {"mean_queries": size}

    def bandit(self) -> Iterator[Row]:
        """Table 2."""
        if not self.budgets:
            return
        rng, alpha = self.stream("bandit"), self.design.alpha
        races = [self.pool.eliminate(max(self.budgets), alpha, rng) for _ in range(self.design.draws)]
        for budget in self.budgets:
            named = np.stack([race.named(budget, self.pool.candidate) for race in races])
            yield self._row("bai", budget, count_verdicts(named, self.truth)) | {
                "mean_queries": np.mean([race.mean_queries(budget) for race in races]),
                "out_of_prompts": np.mean([race.starved(budget) for race in races]),
            }

    def by_controls(self, tester: str) -> Iterator[Row]:
        """Figure 2."""
        rng, known = self.stream("subsets"), len(self.pool.known)
        counts = np.unique(np.geomspace(2, known, 2 * _SUBSET_SIZES).round().astype(int))
        counts = counts if len(counts) <= _SUBSET_SIZES else np.union1d(counts[::2], [known])
        subsets = [
            self.pool.judge_subsets(self.size, counts.tolist(), rng, tester)
            for _ in range(self.design.subsets)
        ]
        for count, named in zip(counts, stack(subsets, 1).named(self.design.alpha), strict=True):
            yield {"n_controls": count} | self._row(tester, self.size, count_verdicts(named, self.truth))

    def by_prompt_set(self, tester: str) -> Iterator[Row]:
        """Table 7. The sets share no prompt."""
        sets = min(self.design.sets, self.pool.size)
        size = min(self.design.set_size, self.pool.size // sets)
        drawn = self.pool.draw(sets * size, 1, self.stream("sets")).reshape(sets, -1)
        for number, prompts in enumerate(drawn, 1):
            named = self.pool.judge(prompts, [size], tester).named(self.design.alpha)
            yield {"prompt_set": number} | self._row(tester, size, count_verdicts(named, self.truth))

    def closest_pairs(self) -> Iterator[Row]:
        """Table 8. A row without names is the average over all pairs of known models."""
        first, second = np.triu_indices(len(self.pool.known), 1)
        closest = None
        for k in sorted({1, *self.design.ks}):
            size, rng = min(self.design.set_size, self.pool.size // k), self.stream(f"closest {k}")
            if size == 0:
                return
            draws = [self.pool.known.take(self.pool.draw(size, k, rng), 1) for _ in range(self.design.sets)]
            shares = np.mean([Agreement.of(x, x).tally(size).hits[first, second] for x in draws], 0) / size
            closest = np.argsort(-shares, kind="stable")[:_CLOSEST_PAIRS] if closest is None else closest
            row = {"model_1": None, "model_2": None, "k": k, "n_prompts": size, "similarity": shares.mean()}
            for pair in closest:
                one, other = self.benchmark.known[first[pair]], self.benchmark.known[second[pair]]
                yield row | {"model_1": one, "model_2": other, "similarity": shares[pair]}
            yield row

    def ranks(self) -> Iterator[Row]:
        """Section 4.3."""
        ranks = parent_ranks(self.hits, self.truth)
        if len(ranks):
            yield {
                "n_prompts": self.size,
                "children": len(ranks),
                "first": (ranks == 1).mean(),
                "top_half": (ranks <= len(self.pool.known) / 2).mean(),
            }

    def verdicts(self) -> Iterator[Row]:
        """Each child's verdict on one draw of prompts."""
        verdicts, known = self.pool.judge(self.prompts, [self.size]), self.benchmark.known
        ranks = iter(parent_ranks(self.hits, self.truth))
        named, order = verdicts.named(self.design.alpha)[0], np.argsort(-self.hits, kind="stable")
        further = self._further_verdicts()
        for index, (child, truth) in enumerate(zip(self.benchmark.children, self.truth, strict=True)):
            best, second = order[index, :2]
            yield {
                "child": child.name,
                "origin": child.origin,
                "true_parent": child.parent,
                "named_parent": None if named[index] == NO_PARENT else known[named[index]],
                "outcome": _outcome(named[index], truth),
                "p_value": verdicts.pvalue[0, index],
                "closest": known[best],
                "similarity": self.hits[index, best] / self.size,
                "runner_up": known[second],
                "runner_up_similarity": self.hits[index, second] / self.size,
                "parent_rank": next(ranks) if truth >= 0 else None,
                "note": child.note or None,
                "n_prompts": self.size,
                "alpha": self.design.alpha,
            } | {column: values[index] for column, values in further.items()}

    def similarity(self) -> Iterator[Row]:
        shares = {child.name: self.hits[row] / self.size for row, child in enumerate(self.benchmark.children)}
        for child, own in shares.items():
            for model, similarity in zip(self.benchmark.known, own, strict=True):
                yield {"child": child, "model": model, "similarity": similarity, "n_prompts": self.size}

    def _further_verdicts(self) -> dict[str, list]:
        """The other testers' columns of the verdict table."""
        columns: dict[str, list] = {}
        for tester in self.design.testers:
            verdicts = self.pool.judge(self.prompts, [self.size], tester)
            named = verdicts.named(self.design.alpha)[0]
            columns[f"{tester}_outcome"] = list(map(_outcome, named, self.truth))
            columns[f"{tester}_p_value"] = list(verdicts.pvalue[0])
        if "guarded" in self.design.testers:
            columns["odd_share"] = list(odd_share(self.pool.agreement(self.prompts).tally(self.size)))
        return columns

    def _draw_verdicts(self, k: int, tester: str) -> dict[int, Verdicts]:
        """For each T that the pool allows, verdicts shaped (draws, children). Testers share the draws."""
        wanted = {*self.design.sizes, *([self.size, *self.budgets] if k == 1 else [])}
        # Selection exists to save prompts, so it is tried only below the full T.
        sizes = sorted(size for size in wanted if size * k <= self.pool.size and (k == 1 or size < self.size))
        if not sizes:
            return {}
        rng = self.stream(f"draws {k}")
        prompts = (self.pool.draw(sizes[-1], k, rng) for _ in range(self.design.draws))
        draws = stack([self.pool.judge(drawn, sizes, tester) for drawn in prompts], 1)
        return {size: Verdicts(draws.best[i], draws.pvalue[i]) for i, size in enumerate(sizes)}

    def stream(self, name: str) -> Generator:
        return np.random.default_rng([self.design.seed, zlib.crc32(name.encode())])

    def _row(self, tester: str, size: int, counts: Counts) -> Row:
        precision, recall = share(counts.tp, counts.fp), share(counts.tp, counts.fn)
        return {
            "tester": tester,
            "n_prompts": size,
            "k": 1,
            "alpha": self.design.alpha,
            "precision": precision.value,
            "recall": recall.value,
            **{name: count.mean() for name, count in vars(counts).items()},
            "precision_low": precision.low,
            "precision_high": precision.high,
            "recall_low": recall.low,
            "recall_high": recall.high,
            "draws": len(counts.tp),
        }


def _outcome(named: int, truth: int) -> str:
    if named == NO_PARENT:
        return "tn" if truth == NO_PARENT else "fn"
    return "tp" if named == truth else "fp"
