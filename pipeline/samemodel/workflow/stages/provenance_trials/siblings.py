"""Recall against false parents, for each tester, family and origin of the children."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from samemodel.stats.intervals import Estimate
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.outcomes import mean_over_children, share
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import Indices
from samemodel.stats.provenance.verdicts import NO_PARENT, Verdicts, stack
from samemodel.workflow.specs.provenance import Design
from samemodel.workflow.stages.provenance_trials.benchmark import Benchmark, cases

Row = dict[str, Any]
Mask = NDArray[np.bool_]

ALL = "all"
_CURVE = (1e-8, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)  # alphas that trace out the trade-off


class SiblingTrials:
    """All testers and all sizes see the same draws of prompts."""

    def __init__(self, benchmark: Benchmark, design: Design, sizes: Sequence[int], rng: Generator):
        self.benchmark, self.design, self.sizes = benchmark, design, sizes
        self.testers = ("paper", *design.testers)
        self.cases = cases(benchmark, design.families)
        places = {name: index for index, name in enumerate(benchmark.known)}
        self.truth = np.array([places[case.parent] if case.parent else NO_PARENT for case in self.cases])
        self.derived = self.truth != NO_PARENT
        self.fewer = {size: 2 * size // 3 for size in sizes if size > 1 and "paired" in self.testers}
        self.verdicts = self._judge([benchmark.pool.draw(max(sizes), 1, rng) for _ in range(design.draws)])

    def rates(self) -> Iterator[Row]:
        """Every T at the run's alpha; and every alpha at the full T and at the middle one."""
        swept = {max(self.sizes), self.sizes[len(self.sizes) // 2]}
        for labels, group in self._groups():
            for tester in (*self.testers, *map(with_weights, self.design.with_weights)):
                for size in self.sizes:
                    curve = _CURVE if size in swept and labels["origin"] == ALL else ()
                    for alpha in sorted({self.design.alpha, *curve}):
                        right, wrong = self._outcomes(tester, size, alpha, group)
                        yield {
                            **labels,
                            "tester": tester,
                            "n_prompts": size,
                            "alpha": alpha,
                            **columns_of("recall", share(right.sum(1), (~right).sum(1))),
                            **columns_of("false_parents", share(wrong.sum(1), (~wrong).sum(1))),
                            "with_parent": right.shape[1],
                            "without_parent": wrong.shape[1],
                            "draws": len(right),
                        }

    def savings(self) -> Iterator[Row]:
        """The paired tester on two thirds of the prompts, beside the paper's on them all."""
        for labels, group in self._groups():
            for size, fewer in self.fewer.items() if (group & self.derived).any() else ():
                paper, paper_wrong = self._outcomes("paper", size, self.design.alpha, group)
                paired, paired_wrong = self._outcomes("paired", fewer, self.design.alpha, group)
                yield {
                    **labels,
                    "paper_prompts": size,
                    "paired_prompts": fewer,
                    "alpha": self.design.alpha,
                    "paper_recall": paper.mean(),
                    "paired_recall": paired.mean(),
                    **columns_of("gain", mean_over_children(paired.mean(0) - paper.mean(0))),
                    "paper_false_parents": paper_wrong.mean() if paper_wrong.size else np.nan,
                    "paired_false_parents": paired_wrong.mean() if paired_wrong.size else np.nan,
                    "with_parent": paper.shape[1],
                }

    def _outcomes(self, tester: str, size: int, alpha: float, group: Mask) -> tuple[Mask, Mask]:
        """Shaped (draws, cases): whether a listed parent is found; whether an orphan is given one."""
        named = self.verdicts[tester, size].named(alpha)
        return (named == self.truth)[:, group & self.derived], (named != NO_PARENT)[:, group & ~self.derived]

    def _groups(self) -> Iterator[tuple[Row, Mask]]:
        families = sorted({case.family for case in self.cases})
        for family in [*families, ALL] if len(families) > 1 else families:
            for origin in ("real", "made", ALL):
                group = np.array(
                    [family in (ALL, c.family) and origin in (ALL, c.origin) for c in self.cases]
                )
                if group.any():
                    yield {"family": family, "origin": origin}, group

    def _judge(self, draws: Sequence[NDArray]) -> dict[tuple[str, int], Verdicts]:
        settings = {size: ["paired"] for size in self.fewer.values()}
        settings |= {size: list(self.testers) for size in self.sizes}
        shape = len(draws), len(self.cases)
        verdicts: dict[tuple[str, int], Verdicts] = defaultdict(
            lambda: Verdicts(np.zeros(shape, int), np.ones(shape))
        )
        pool = self.benchmark.pool
        for hidden in dict.fromkeys(case.hidden for case in self.cases):
            places = [place for place, case in enumerate(self.cases) if case.hidden == hidden]
            kept = np.flatnonzero([name not in hidden for name in self.benchmark.known])
            models = np.stack([self.benchmark.codes(self.cases[place].model) for place in places])
            listed = replace(pool.among(kept), children=models)
            answers = [listed.answers(prompts) for prompts in draws]
            for size, testers in settings.items():
                for label, found in self._tested(Comparison(answers, size), testers, places, kept):
                    verdicts[label, size].best[:, places] = kept[found.best]
                    verdicts[label, size].pvalue[:, places] = found.of_candidates(listed.candidate).pvalue
        return dict(verdicts)

    def _tested(
        self, comparison: Comparison, testers: Sequence[str], places: Sequence[int], kept: Indices
    ) -> Iterator[tuple[str, Verdicts]]:
        """The verdicts on the cases at these places, with the known models that are `kept`."""
        for tester in testers:
            yield tester, (found := TESTERS[tester].judge(comparison))
            if tester in self.design.with_weights:
                kinships = [self.benchmark.kinships[self.cases[place].model].among(kept) for place in places]
                by_case = zip(kinships, found.best.T, found.pvalue.T, comparison.tally.remote.T, strict=True)
                decided = [kinship.decide(Verdicts(best, p), remote) for kinship, best, p, remote in by_case]
                yield with_weights(tester), stack(decided, 1)


def with_weights(tester: str) -> str:
    return f"{tester} + embeddings"


def columns_of(name: str, measured: Estimate) -> Row:
    return {name: measured.value, f"{name}_low": measured.low, f"{name}_high": measured.high}
