"""The one number by which cases and tests are compared."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from samemodel.report.palette import in_order
from samemodel.report.rank.experiments import Case, Estimate

GOOD_POWER = 0.8
_TELLING_Q = (0, 0.1, 0.25, 0.5, 1)  # as shares of the largest q


@dataclass(frozen=True)
class Measure:
    """AUC, or power at one q where q does not span 0 to 1 and AUC is blank."""

    q: float | None = None

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Measure":
        return cls() if all(case.auc for case in cases) else cls(min(map(largest_q, cases)))

    @property
    def name(self) -> str:
        return "AUC" if self.q is None else f"power at q = {self.q:g}"

    def __call__(self, case: Case) -> dict[str, Estimate]:
        """Each test's estimate."""
        return (
            {test: case.auc[test] for test in in_order(case.auc)} if self.q is None else case.power_at(self.q)
        )


def all_q(cases: Iterable[Case]) -> list[float]:
    return sorted({q for case in cases for curve in case.power.values() for q in curve})


def largest_q(case: Case) -> float:
    return all_q([case])[-1]


def telling_q(values: Sequence[float]) -> list[float]:
    """Few enough of the values for the columns of a table."""
    if len(values) <= len(_TELLING_Q) + 1:
        return list(values)
    return sorted({min(values, key=lambda q: abs(q - share * values[-1])) for share in _TELLING_Q})


def clear_winner(estimates: Mapping[str, Estimate]) -> str | None:
    """The test whose interval lies wholly above every other test's, if there is one."""
    for test, estimate in estimates.items():
        others = [other.high for name, other in estimates.items() if name != test]
        if others and estimate.low > max(others):
            return test
    return None
