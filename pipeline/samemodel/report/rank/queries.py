"""The queries that a test needs for 80% power, read from a sweep of n."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from samemodel.report.content import Cell, Table
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import HONEST, Case, Experiment, grouped
from samemodel.report.rank.measure import GOOD_POWER, all_q, telling_q
from samemodel.report.rank.naming import Names, setting_of


@dataclass(frozen=True)
class Need:
    """The smallest n tried from which power stays at 80% or more; None if the largest n falls short."""

    case: Case
    test: str
    q: float
    queries: int | None
    low: int | None  # the same, by the upper end of power's interval
    high: int | None  # by its lower end
    tried: Sequence[int]


def needs(experiment: Experiment) -> list[Need]:
    found = []
    for cases in experiment.sweeps.get("n", []):
        if cases[0].subject.variant == HONEST:
            continue
        for q in (q for q in all_q(cases) if q > 0):
            by_test = grouped(
                (test, (int(case.settings["n"]), power))
                for case in cases
                for test, power in case.power_at(q).items()
            )
            for test, powers in by_test.items():
                queries = _enough({n: power.value for n, power in powers})
                low = _enough({n: power.high for n, power in powers})
                high = _enough({n: power.low for n, power in powers})
                found.append(Need(cases[0], test, q, queries, low, high, [n for n, _ in powers]))
    return found


def frame(experiments: Sequence[Experiment]) -> pd.DataFrame:
    return pd.DataFrame(
        need.case.labels
        | {"test": need.test, "q": need.q, "queries": need.queries, "ci_low": need.low, "ci_high": need.high}
        | {"target_power": GOOD_POWER, "smallest_n": need.tried[0], "largest_n": need.tried[-1]}
        | {name: value for name, value in need.case.base_settings.items() if name != "n"}
        for experiment in experiments
        for need in needs(experiment)
    )


def tables(experiment: Experiment) -> list[Table]:
    found = needs(experiment)
    if not found:
        return []
    names, tests = Names(need.case.subject for need in found), in_order(need.test for need in found)
    shown = telling_q(sorted({0.0} | {need.q for need in found}))
    rows = []
    for (subject, q), group in grouped(((need.case.subject, need.q), need) for need in found).items():
        if q in shown:
            cells = {need.test: _cell(need) for need in group}
            rows.append(([*names.cells(subject), f"{q:g}"], [cells.get(test, Cell("–")) for test in tests]))
    tried = ", ".join(map(str, sorted({n for need in found for n in need.tried})))
    caption = (
        f"The smallest n tried ({tried}) from which power stays at {GOOD_POWER:.0%} or more, when a share "
        "q of the queries is substituted. Brackets apply the same rule to the ends of power's 95% interval."
    )
    setting = setting_of([need.case for need in found], without=["n"])
    title = f"{experiment.name}: queries needed for {GOOD_POWER:.0%} power"
    return [
        Table(
            "queries",
            title,
            caption,
            [*names.columns, "q"],
            [look(test).label for test in tests],
            rows,
            setting,
        )
    ]


def _enough(power: Mapping[int, float]) -> int | None:
    return min(
        (n for n in power if all(power[more] >= GOOD_POWER for more in power if more >= n)), default=None
    )


def _cell(need: Need) -> Cell:
    def text(n: int | None) -> str:
        return f">{need.tried[-1]}" if n is None else f"≤{n}" if n == need.tried[0] else str(n)

    return Cell(text(need.queries), "" if need.low == need.high else f"[{text(need.low)}, {text(need.high)}]")
