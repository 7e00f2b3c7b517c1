"""Power, AUC and training loss as tables for people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from samemodel.report.content import Cell, Table
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import HONEST, PRECISIONS, Case, Estimate, Experiment, grouped
from samemodel.report.rank.measure import Measure, all_q, clear_winner, telling_q
from samemodel.report.rank.naming import Names, setting_of

_READING = "Brackets hold 95% intervals; bold marks one above all the other tests'."


def headline_tables(experiment: Experiment) -> list[Table]:
    """AUC; where that is blank, power at each q."""
    with_auc = [case for case in experiment.base if case.auc]
    without = [case for case in experiment.base if not case.auc]
    tables = [_auc_table(experiment, with_auc)] if with_auc else []
    return (
        [*tables, _power_table(f"{experiment.name}: power", without, all_q(without))] if without else tables
    )


def false_alarm_tables(experiment: Experiment) -> list[Table]:
    """Where the reference is served in another precision, each honest provider's rate of rejection."""
    cases = [
        case
        for case in experiment.base
        if set(case.subject.variant.split("+")) <= {HONEST, *PRECISIONS} and case.power_at(1)
    ]
    if all(case.subject.variant == HONEST for case in cases):
        return []
    names, tests = Names(case.subject for case in cases), _tests(cases)
    rows = [
        (names.cells(case.subject), [replace(each, strong=False) for each in _cells(case.power_at(1), tests)])
        for case in cases
    ]
    caption = (
        "The share of trials that reject a provider who serves the reference's weights to every query. "
        "Brackets hold 95% intervals, which allow for the luck of the pool."
    )
    title = f"{experiment.name}: false alarms"
    return [Table("false_alarms", title, caption, names.columns, _headings(tests), rows, setting_of(cases))]


def detail_tables(experiment: Experiment) -> list[Table]:
    """The numbers behind the curves."""
    tables = [_sweep_table(experiment, setting) for setting in experiment.sweeps]
    if cases := [case for case in experiment.base if case.auc]:
        tables.insert(0, _power_table(f"{experiment.name}: power by q", cases, telling_q(all_q(cases))))
    if experiment.loss:
        tables.append(_loss_table(experiment))
    return [replace(table, folded=True) for table in tables]


def cell(estimate: Estimate, strong: bool = False, digits: int = 2) -> Cell:
    return Cell(
        f"{estimate.value:.{digits}f}", f"[{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]", strong
    )


def _auc_table(experiment: Experiment, cases: Sequence[Case]) -> Table:
    names, tests = Names(case.subject for case in cases), _tests(cases)
    rows = [(names.cells(case.subject), _cells(case.auc, tests)) for case in cases]
    caption = f"The area under power over q, the share of queries substituted. {_READING}"
    title = f"{experiment.name}: AUC"
    return Table("auc", title, caption, names.columns, _headings(tests), rows, setting_of(cases))


def _power_table(title: str, cases: Sequence[Case], shown: Sequence[float]) -> Table:
    names, tests = Names(case.subject for case in cases), _tests(cases)
    rows = [
        ([*names.cells(case.subject), f"{q:g}"], _cells(case.power_at(q), tests))
        for case in cases
        for q in shown
        if case.power_at(q)
    ]
    caption = f"The share of trials that reject, when a share q of the queries is substituted. {_READING}"
    return Table("power", title, caption, [*names.columns, "q"], _headings(tests), rows, setting_of(cases))


def _sweep_table(experiment: Experiment, setting: str) -> Table:
    cases = [case for series in experiment.sweeps[setting] for case in series]
    names, tests, measure = Names(case.subject for case in cases), _tests(cases), Measure.of(cases)
    rows = [
        ([*names.cells(case.subject), f"{case.settings[setting]:g}"], _cells(measure(case), tests))
        for case in cases
    ]
    name, title = "auc" if measure.q is None else "power", f"{experiment.name}: {measure.name} by {setting}"
    return Table(name, title, _READING, [*names.columns, setting], _headings(tests), rows, setting_of(cases))


def _loss_table(experiment: Experiment) -> Table:
    names = Names(experiment.loss)
    rows = [
        ([*names.cells(subject), str(epoch)], [Cell(str(len(losses))), Cell(f"{fmean(losses):.3f}")])
        for subject, steps in experiment.loss.items()
        for epoch, losses in grouped((step["epoch"], step["loss"]) for step in steps).items()
    ]
    title, caption = f"{experiment.name}: training loss by epoch", "The mean over each epoch's steps."
    return Table("training_loss", title, caption, [*names.columns, "epoch"], ["steps", "loss"], rows)


def _tests(cases: Sequence[Case]) -> list[str]:
    return in_order(test for case in cases for test in case.power)


def _headings(tests: Sequence[str]) -> list[str]:
    return [look(test).label for test in tests]


def _cells(estimates: Mapping[str, Estimate], tests: Sequence[str]) -> list[Cell]:
    winner = clear_winner(estimates)
    return [cell(estimates[test], test == winner) if test in estimates else Cell("–") for test in tests]
