"""The testers by name, with what each needs of the models."""

from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import NDArray

from samemodel.stats.provenance.agreement import Tally
from samemodel.stats.provenance.comparison import Comparison
from samemodel.stats.provenance.guard import guarded_pvalue
from samemodel.stats.provenance.paired import paired_pvalue
from samemodel.stats.provenance.paper import paper_pvalue
from samemodel.stats.provenance.verdicts import Verdicts
from samemodel.stats.provenance.weighted import weighted_verdicts


@dataclass(frozen=True)
class Tester:
    judge: Callable[[Comparison], Verdicts]  # as if every known model were a candidate
    top: int = 1  # of each known model's likeliest first tokens
    prompts: int = 1000  # beyond which it gains nothing; the paper's precision even falls


def _of_most_similar(pvalue: Callable[[Tally], NDArray]) -> Tester:
    return Tester(lambda comparison: Verdicts(comparison.tally.winner, pvalue(comparison.tally)))


TESTERS = {
    "paper": _of_most_similar(paper_pvalue),
    "paired": _of_most_similar(paired_pvalue),
    "guarded": _of_most_similar(guarded_pvalue),
    "weighted": Tester(weighted_verdicts, top=16, prompts=3000),
}
