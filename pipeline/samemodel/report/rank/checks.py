"""Whether an experiment's numbers can be trusted: calibration, false alarms and the prompts left out."""

from collections.abc import Sequence

from samemodel.report.content import Cell, Note, Table, listed
from samemodel.report.palette import label
from samemodel.report.pivots import listing
from samemodel.report.rank.experiments import CASE, HONEST, REASONS, Experiment, largest_q
from samemodel.report.rank.naming import label_columns, labelled, phrase, setting_of, subject
from samemodel.report.run import Row, distinct, grouped, where
from samemodel.stats.calibration import LEVEL


def calibration_notes(experiment: Experiment) -> list[Note]:
    checks = experiment.calibration
    if failed := where(checks, passed=False):
        which = listed(f"{_case(row, checks)} (p = {row['p_value']:.2g})" for row in failed)
        text = (
            f"The calibration check FAILED for {which}. The same weights were told apart from the reference, "
            "so the power reported here may be false alarms."
        )
        return [Note(text, warning=True)]
    pvalues = ", ".join(f"{row['p_value']:.2g}" for row in checks)
    text = f"honest passes the calibration check (p = {pvalues}), which fails under {LEVEL:g}."
    return [Note(text)] if checks else []


def calibration_table(experiment: Experiment) -> list[Table]:
    swept = {"setting": "{setting}"} if any(distinct(experiment.calibration, "sweep")) else {}
    rows = [row | {"setting": _departure(row) or "base"} for row in experiment.calibration]
    caption = (
        "The honest variant has the reference's weights, sampled apart from it. One test of uniformity on "
        "all its independent ranks checks the whole chain, from sampling to scores."
    )
    columns = {"ranks": "{ranks}", "references a rank": "{references_per_rank}", "p-value": "{p_value:.2g}"}
    title, setting = f"{experiment.name}: calibration", setting_of(rows, without=("n", "m", "alpha", "rank"))
    return listing(
        "calibration", title, caption, *labelled(rows, **swept), columns | {"verdict": _verdict}, setting
    )


def false_alarm_notes(experiment: Experiment) -> list[Note]:
    """A warning if a test rejects an honest target more often than alpha, by its whole interval."""
    nulls = [
        row
        for case in grouped(experiment.power, *CASE).values()
        for row in where(case, q=largest_q(case) if case[0]["variant"] == HONEST else 0)
    ]
    high = [row for row in nulls if row["ci_low"] > row["alpha"]]
    if not high:
        return []
    worst = max(high, key=lambda row: row["ci_low"] - row["alpha"])
    text = (
        f"With an honest target, {len(high)} of {len(nulls)} rejection rates have an interval above α; "
        f"chance alone gives up to 1 in 40. The clearest is {label(worst['test'])}'s, {worst['power']:.2f}, "
        f"in the trials of {_case(worst, experiment.power)}."
    )
    return [Note(text, warning=True)]


def prompt_notes(rows: Sequence[Row]) -> list[Note]:
    """For the terminal, a line for each prompt set that lost prompts, however many experiments use it."""
    lines = (
        f"Left out of the {row['read']} {row['prompts']} prompts read for {row['reference']}: "
        f"{listed(reasons)}. {row['used']} were used."
        for row in rows
        if (reasons := [_reason(row, reason) for reason in REASONS if row[reason]])
    )
    return [Note(line) for line in dict.fromkeys(lines)]


def prompt_table(rows: Sequence[Row]) -> list[Table]:
    caption = (
        "A prompt of more than max tokens is left out, never cut. "
        "The pool is drawn from the prompts that remain, so it may not use them all."
    )
    labels = {name: f"{{{name}}}" for name in ("experiment", "reference", "prompts")}
    counts = {name.replace("_", " "): f"{{{name}}}" for name in ("read", *REASONS, "max_tokens", "used")}
    return listing("prompts", "Prompts read and left out", caption, rows, labels, counts)


def _verdict(row: Row) -> Cell:
    return Cell("passed") if row["passed"] else Cell("FAILED", strong=True)


def _departure(row: Row) -> str:
    return phrase(row["sweep"], row[row["sweep"]]) if row["sweep"] else ""


def _case(row: Row, among: Sequence[Row]) -> str:
    return subject(row, label_columns(among), ", ") + (f" at {_departure(row)}" if row["sweep"] else "")


def _reason(row: Row, reason: str) -> str:
    limit = f" (over {row['max_tokens']} tokens)" if reason == "too_long" and row["max_tokens"] else ""
    return f"{row[reason]} {reason.replace('_', ' ')}{limit}"
