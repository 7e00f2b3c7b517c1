"""The rank test's results as tables for people."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from samemodel.report.content import Cell, Slider, Table
from samemodel.report.pivots import BLANK, by_test, listing, with_interval
from samemodel.report.rank import derived
from samemodel.report.rank.experiments import HONEST, SUBJECT, Experiment, is_honest, last_epochs
from samemodel.report.rank.naming import labelled, setting_of
from samemodel.report.run import Row, distinct, grouped, where
from samemodel.stats.queries import TARGET_POWER

_TABULATED_Q = (0, 0.1, 0.25, 0.5, 1)  # as shares of the largest q
_READING = "Brackets hold 95% intervals; bold marks one above all the other tests'."
_POWER = f"The share of trials that reject, when a share q of the queries is substituted. {_READING}"
_AUC = f"The area under power over q, the share of queries substituted. {_READING}"


def main_tables(experiment: Experiment) -> list[Table]:
    """AUC or, where that is blank, power at each q; then whatever else the experiment measured."""
    name, (with_auc, without) = experiment.name, _split_by_auc(experiment)
    return [
        *_compared("auc", f"{name}: AUC", _AUC, experiment.measure(with_auc)[1], with_auc),
        *_power_at_each_q(name, without),
        *_false_alarms(experiment),
        *_estimates(experiment),
        *_served(experiment),
        *_scores(experiment),
    ]


def detail_tables(experiment: Experiment) -> list[Table]:
    """The numbers behind the curves."""
    name, (power, _) = experiment.name, _split_by_auc(experiment)
    tables = _compared("power", f"{name}: power by q", _POWER, _by_q(_at_few_q(power)), power, q="{q:g}")
    for setting, power in experiment.sweeps.items():
        measure, rows = experiment.measure(power)
        file, title = "auc" if measure == "AUC" else "power", f"{name}: {measure} by {setting}"
        tables += _compared(file, title, _READING, rows, power, **{setting: f"{{{setting}:g}}"})
    return [*tables, *queries_table(experiment), *_loss(experiment)]


def slider(experiment: Experiment) -> Slider | None:
    """Power at each q that every case has."""
    rows = last_epochs(experiment.power)
    by_q, cases = grouped(rows, "q"), len(grouped(rows, *SUBJECT, "test"))
    if len(q := sorted(share for (share,), own in by_q.items() if len(own) == cases)) < 2:
        return None
    return Slider(q, [table for share in q for table in _compared("", "Power", "", by_q[share,], rows)])


def _compared(
    name: str, title: str, caption: str, rows: Sequence[Row], power: Sequence[Row], **labels: str
) -> list[Table]:
    """The tests side by side. The setting is that of the `power` from which the rows come."""
    cell, setting = with_interval("value"), setting_of(power)
    return by_test(name, title, caption, *labelled(rows, **labels), cell, setting, mark_best=True)


def _power_at_each_q(name: str, power: Sequence[Row]) -> list[Table]:
    """A substitute's rows matter more than the control's, and a larger q more than a smaller."""
    rows = _by_q(power)
    importance = [row["q"] * (row["variant"] != HONEST) for row, *_ in grouped(rows, *SUBJECT, "q").values()]
    tables = _compared("power", f"{name}: power", _POWER, rows, power, q="{q:g}")
    return [replace(table, importance=importance) for table in tables]


def honest_rows(experiment: Experiment) -> list[Row]:
    """Where the reference is served in another precision, each honest provider's rate of rejection."""
    rows = [row for row in where(experiment.base, q=1) if is_honest(row)]
    return [] if distinct(rows, "variant") == [HONEST] else rows


def _false_alarms(experiment: Experiment) -> list[Table]:
    if not (rows := honest_rows(experiment)):
        return []
    caption = (
        "The share of trials that reject a provider who serves the reference's weights to every query. "
        "Brackets hold 95% intervals, which allow for the luck of the pool."
    )
    title = f"{experiment.name}: false alarms"
    return by_test("false_alarms", title, caption, *labelled(rows), with_interval("power"), setting_of(rows))


def _estimates(experiment: Experiment) -> list[Table]:
    """The rows whose suspect is the variant: under another, the estimate is not of q."""
    rows = [row for row in last_epochs(experiment.estimates) if row["suspect"] == row["variant"]]
    caption = (
        "The share of trials in which the variant is the likeliest suspect; the means of the estimate of q "
        "and of its 95% interval's width; and the share in which that interval holds q, with the trials' "
        "own interval, which leaves out the luck of the pool. "
        f"Over every q, coverage is {min(distinct(rows, 'covered'), default=0):.2f} or more."
    )
    means = {"named": "{likeliest:.2f}", "estimate": "{estimate:.2f}", "width": "{width:.2f}"}
    title, columns = f"{experiment.name}: the estimate of q", means | {"covered": with_interval("covered")}
    return listing(
        "estimates", title, caption, *labelled(_at_few_q(rows), q="{q:g}"), columns, setting_of(rows)
    )


def _served(experiment: Experiment) -> list[Table]:
    rows, title = last_epochs(experiment.ordinary), f"{experiment.name}: responses served"
    caption = "The share of the substitute's responses that a score-aware provider serves."
    return listing("ordinary", title, caption, *labelled(rows), {"served": "{served:.0%}"}, setting_of(rows))


def queries_table(experiment: Experiment) -> list[Table]:
    rows, target = last_epochs(derived.queries(experiment)), f"{TARGET_POWER:.0%}"
    caption = (
        f"The n at which power reaches {target}, when a share q of the queries is substituted. "
        "The sign ≈ marks an extrapolation past the largest n tried, which takes n to grow as 1 / q². "
        "Brackets apply the same rule to the ends of power's 95% interval. "
        "Where power cannot be told from α, only the extrapolated lower end is given."
    )
    title, shown = f"{experiment.name}: queries needed for {target} power", _at_few_q(rows)
    return by_test("queries", title, caption, *labelled(shown, q="{q:g}"), _needed, setting_of(rows))


def _needed(row: Row) -> Cell:
    def shown(n: int) -> str:
        if n > row["largest_n"]:
            return f"≈{float(f'{n:.2g}'):,.0f}"
        return f"≤{n}" if n == row["smallest_n"] else str(n)

    if row["queries"] is None:
        least = row["ci_low"] or row["largest_n"]
        return BLANK if row["ci_low"] == row["smallest_n"] else Cell(f">{shown(least).lstrip('≤≈')}")
    low, high = (shown(row[end]).lstrip("≈") for end in ("ci_low", "ci_high"))
    return Cell(shown(row["queries"]), "" if low == high else f"[{low}, {high}]")


def _scores(experiment: Experiment) -> list[Table]:
    rows = [row | {"ci_low": row["low"], "ci_high": row["high"]} for row in derived.scores(experiment.auroc)]
    caption = "The mean over trials; brackets hold the middle 95% of trials."
    columns = {"AUROC": with_interval("mean", form=".3f"), "distance from 0.5": "{distance:.3f}"}
    title, setting = f"{experiment.name}: AUROC of each score", setting_of(experiment.auroc)
    return listing("scores", title, caption, *labelled(rows, score="{score}"), columns, setting)


def _loss(experiment: Experiment) -> list[Table]:
    rows = [
        steps[0] | {"steps": len(steps), "loss": fmean(step["loss"] for step in steps)}
        for steps in grouped(experiment.training_loss, *SUBJECT).values()
    ]
    title, caption = f"{experiment.name}: training loss by epoch", "The mean over each epoch's steps."
    columns = {"steps": "{steps}", "loss": "{loss:.3f}"}
    return listing("training_loss", title, caption, *labelled(rows, epoch="{epoch}"), columns)


def _split_by_auc(experiment: Experiment) -> tuple[list[Row], list[Row]]:
    """The base power of the subjects that have an AUC, and of the rest."""
    have, base = grouped(where(experiment.auc, sweep=None), *SUBJECT), grouped(experiment.base, *SUBJECT)
    with_auc = [row for subject, rows in base.items() if subject in have for row in rows]
    return with_auc, [row for subject, rows in base.items() if subject not in have for row in rows]


def _by_q(rows: Sequence[Row]) -> list[Row]:
    return [row for own in grouped(rows, *SUBJECT).values() for row in sorted(own, key=lambda row: row["q"])]


def _at_few_q(rows: Sequence[Row]) -> list[Row]:
    """The rows at few enough values of q for a table."""
    values = sorted(distinct(rows, "q"))
    if len(values) > len(_TABULATED_Q) + 1:
        values = [min(values, key=lambda q: abs(q - share * values[-1])) for share in _TABULATED_Q]
    return [row for row in rows if row["q"] in values]
