"""From an interval to a verdict. A wider interval can only turn a verdict into `inconclusive`."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from statistics import fmean

from samemodel.report.run import Row
from samemodel.stats.intervals import Estimate

AGREES, DIFFERS, INCONCLUSIVE, NOT_RUN = "agrees", "differs", "inconclusive", "not run"
MARGIN = 0.05  # by which a figure may miss the published range
UNPAIRED = ", unpaired"


@dataclass(frozen=True)
class Finding:
    text: str
    verdict: str
    as_published: bool  # the models, data and sizes are the paper's
    experiment: str | None = None  # if it is not the one that the claim names


def in_range(estimate: Estimate, claim: Row) -> str:
    """A test of equivalence: a figure beyond the margin agrees at most 2.5% of the time, at any size."""
    low, high = claim["low"] - MARGIN, claim["high"] + MARGIN
    if low <= estimate.low and estimate.high <= high:
        return AGREES
    return DIFFERS if estimate.high < low or estimate.low > high else INCONCLUSIVE


def is_positive(lead: Estimate) -> str:
    """A lead has no margin, since a tie is not a lead."""
    if lead.low > 0:
        return AGREES
    return DIFFERS if lead.high < 0 else INCONCLUSIVE


def share_of(verdicts: Sequence[str], share: float) -> str:
    """The verdict on a claim that holds if at least this share of its parts do."""
    needed = share * len(verdicts)
    if verdicts.count(AGREES) >= needed:
        return AGREES
    return DIFFERS if len(verdicts) - verdicts.count(DIFFERS) < needed else INCONCLUSIVE


def all_of(verdicts: Sequence[str]) -> str:
    return share_of(verdicts, 1)


def estimate_of(row: Row, column: str = "value", ends: str = "ci") -> Estimate:
    return Estimate(row[column], row[f"{ends}_low"], row[f"{ends}_high"])


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """The ends are averaged too, since the rows share their references and may err together."""
    return Estimate(*map(fmean, zip(*map(astuple, estimates), strict=True)))


def shown(estimate: Estimate, form: str = ".2f") -> str:
    return f"{estimate.value:{form}} [{estimate.low:{form}}, {estimate.high:{form}}]".replace("-", "−")
