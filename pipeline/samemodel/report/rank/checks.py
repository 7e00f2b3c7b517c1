"""Whether an experiment's numbers can be trusted: calibration, false alarms and the prompts left out."""

from collections.abc import Sequence

from samemodel.report.content import Cell, Note, Table, listed
from samemodel.report.palette import look
from samemodel.report.rank.experiments import HONEST, REASONS, Case, Experiment
from samemodel.report.rank.measure import largest_q
from samemodel.report.rank.naming import Names, phrase, setting_of
from samemodel.report.run import Row


def calibration_notes(experiment: Experiment) -> list[Note]:
    checks = _calibrations(experiment)
    names = Names(case.subject for case, _ in checks)
    if failed := [(case, row) for case, row in checks if not row["passed"]]:
        which = listed(f"{_describe(names, case)} (p = {row['p_value']:.2g})" for case, row in failed)
        text = (
            f"The calibration check FAILED for {which}. The same weights were told apart from the reference, "
            "so the power reported here may be false alarms."
        )
        return [Note(text, warning=True)]
    if len(checks) == 1:
        row = checks[0][1]
        return [
            Note(f"honest passes the calibration check (p = {row['p_value']:.2g}, {row['ranks']} ranks).")
        ]
    if checks:
        smallest = min(row["p_value"] for _, row in checks)
        return [Note(f"honest passes all {len(checks)} calibration checks (smallest p = {smallest:.2g}).")]
    return []


def calibration_tables(experiment: Experiment) -> list[Table]:
    checks = _calibrations(experiment)
    if not checks:
        return []
    names = Names(case.subject for case, _ in checks)
    swept = any(case.sweep for case, _ in checks)
    rows = [
        (
            names.cells(case.subject) + ([_departure(case) or "base"] if swept else []),
            [
                Cell(str(row["ranks"])),
                Cell(str(row["references_per_rank"])),
                Cell(f"{row['p_value']:.2g}"),
                Cell("passed") if row["passed"] else Cell("FAILED", strong=True),
            ],
        )
        for case, row in checks
    ]
    caption = (
        "The honest variant has the reference's weights, sampled apart from it. One test of uniformity on "
        "all its independent ranks checks the whole chain, from sampling to scores. "
        + setting_of([case for case, _ in checks], without=("n", "m", "alpha", "rank", "trials"))
    )
    labels = names.columns + (["setting"] if swept else [])
    columns = ["ranks", "references a rank", "p-value", "verdict"]
    return [Table("calibration", f"{experiment.name}: calibration", caption, labels, columns, rows)]


def false_alarm_notes(experiment: Experiment) -> list[Note]:
    """A warning if a test rejects an honest target more often than alpha, by its whole interval."""
    nulls = [
        (case, test, estimate)
        for case in experiment.cases
        if case.power
        for test, estimate in case.power_at(largest_q(case) if case.subject.variant == HONEST else 0).items()
    ]
    high = [(case, test, estimate) for case, test, estimate in nulls if estimate.low > case.settings["alpha"]]
    if not high:
        return []
    case, test, worst = max(high, key=lambda null: null[2].low - null[0].settings["alpha"])
    where = _describe(Names(each.subject for each in experiment.cases), case)
    text = (
        f"With an honest target, {len(high)} of {len(nulls)} rejection rates have an interval above α; "
        f"chance alone gives up to 1 in 40. The clearest is {look(test).label}'s, {worst.value:.2f}, "
        f"in the trials of {where}."
    )
    return [Note(text, warning=True)]


def prompt_notes(experiments: Sequence[Experiment]) -> list[Note]:
    """A line for each prompt set that lost prompts, however many experiments use it."""
    notes = []
    for row in (row for experiment in experiments for row in experiment.prompts):
        if reasons := [_reason(row, reason) for reason in REASONS if row[reason]]:
            text = (
                f"Left out of the {row['read']} {row['prompts']} prompts read for {row['reference']}: "
                f"{listed(reasons)}. {row['used']} were used."
            )
            notes.append(Note(text))
    return list(dict.fromkeys(notes))


def prompt_tables(experiments: Sequence[Experiment]) -> list[Table]:
    labels, counts = ["experiment", "reference", "prompts"], ["read", *REASONS, "max_tokens", "used"]
    rows = [
        (
            [row[name] for name in labels],
            [Cell("–" if row[name] is None else str(row[name])) for name in counts],
        )
        for experiment in experiments
        for row in experiment.prompts
    ]
    caption = (
        "A prompt of more than max tokens is left out, never cut. "
        "The pool is drawn from the prompts that remain, so it may not use them all."
    )
    columns = [name.replace("_", " ") for name in counts]
    return [Table("prompts", "Prompts read and left out", caption, labels, columns, rows)] if rows else []


def _calibrations(experiment: Experiment) -> list[tuple[Case, Row]]:
    return [(case, row) for case in experiment.cases for row in case.calibration]


def _departure(case: Case) -> str:
    return phrase(case.sweep, case.settings[case.sweep]) if case.sweep else ""


def _describe(names: Names, case: Case) -> str:
    return names.phrase(case.subject) + (f" at {_departure(case)}" if case.sweep else "")


def _reason(row: Row, reason: str) -> str:
    limit = f" (over {row['max_tokens']} tokens)" if reason == "too_long" and row["max_tokens"] else ""
    return f"{row[reason]} {reason.replace('_', ' ')}{limit}"
