"""Power and AUC as tables for people."""

from collections.abc import Mapping, Sequence

from samemodel.report.content import Cell, Table
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import Case, Estimate, Experiment
from samemodel.report.rank.measure import Measure, all_q, clear_winner, telling_q
from samemodel.report.rank.naming import Names, setting_of

_READING = "Brackets hold 95% intervals; bold marks a test whose interval is above all the others'."
_AUC = "AUC is the area under power over q, the share of queries that the variant answers."


def auc_table(experiment: Experiment) -> Table:
    cases = experiment.base
    names, tests = Names(case.subject for case in cases), _tests(cases)
    rows = [(names.cells(case.subject), _cells(Measure()(case), tests)) for case in cases]
    caption = f"{_AUC} {_READING} {setting_of(cases)}"
    return Table("auc", f"{experiment.name}: AUC", caption, names.columns, _headings(tests), rows)


def power_table(experiment: Experiment, *, every_q: bool) -> Table:
    cases = experiment.base if every_q else experiment.final
    names, tests = Names(case.subject for case in cases), _tests(cases)
    shown = all_q(cases) if every_q else telling_q(all_q(cases))
    rows = [
        ([*names.cells(case.subject), f"{q:g}"], _cells(case.power_at(q), tests))
        for case in cases
        for q in shown
        if case.power_at(q)
    ]
    caption = (
        "Power is the share of trials that reject, when the variant answers a share q of the queries. "
        f"{_READING} {setting_of(cases)}"
    )
    return Table("power", f"{experiment.name}: power", caption, [*names.columns, "q"], _headings(tests), rows)


def sweep_table(experiment: Experiment, setting: str) -> Table:
    cases = [case for series in experiment.sweeps[setting] for case in series]
    names, tests, measure = Names(case.subject for case in cases), _tests(cases), Measure.of(cases)
    rows = [
        ([*names.cells(case.subject), f"{case.settings[setting]:g}"], _cells(measure(case), tests))
        for case in cases
    ]
    return Table(
        "auc" if measure.q is None else "power",
        f"{experiment.name}: {measure.name} by {setting}",
        f"{_READING} {setting_of(cases)}",
        [*names.columns, setting],
        _headings(tests),
        rows,
    )


def _tests(cases: Sequence[Case]) -> list[str]:
    return in_order(test for case in cases for test in case.power)


def _headings(tests: Sequence[str]) -> list[str]:
    return [look(test).label for test in tests]


def _cells(estimates: Mapping[str, Estimate], tests: Sequence[str]) -> list[Cell]:
    winner = clear_winner(estimates)
    return [cell(estimates[test], test == winner) if test in estimates else Cell("–") for test in tests]


def cell(estimate: Estimate, strong: bool = False, digits: int = 2) -> Cell:
    return Cell(
        f"{estimate.value:.{digits}f}", f"[{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]", strong
    )
