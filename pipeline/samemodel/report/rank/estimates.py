"""Which suspect the lr test names and how well it estimates q; how much a score-aware provider serves."""

from samemodel.report.content import Cell, Note, Table, listed
from samemodel.report.rank.experiments import Estimate, Experiment
from samemodel.report.rank.measure import telling_q
from samemodel.report.rank.naming import Names, setting_of
from samemodel.report.rank.pivots import cell


def tables(experiment: Experiment) -> list[Table]:
    """The rows whose suspect is the variant: under another, the estimate is not of q."""
    right = {
        case: rows
        for case in experiment.final
        if (rows := [row for row in case.estimates if row["suspect"] == case.subject.variant])
    }
    if not right:
        return []
    names = Names(case.subject for case in right)
    body = [
        (
            [*names.cells(case.subject), f"{row['q']:g}"],
            [
                *(Cell(f"{row[name]:.2f}") for name in ("likeliest", "estimate", "width")),
                cell(Estimate(row["covered"], row["ci_low"], row["ci_high"])),
            ],
        )
        for case, rows in right.items()
        for row in rows
        if row["q"] in telling_q(sorted(each["q"] for each in rows))
    ]
    least = min(row["covered"] for rows in right.values() for row in rows)
    caption = (
        "The share of trials in which the variant is the likeliest suspect; the means of the estimate of q "
        "and of its 95% interval's width; and the share in which that interval holds q, with the trials' "
        f"own interval, which leaves out the luck of the pool. Over every q, coverage is {least:.2f} or more."
    )
    columns, title = ["named", "estimate", "width", "covered"], f"{experiment.name}: the estimate of q"
    return [Table("estimates", title, caption, [*names.columns, "q"], columns, body, setting_of(list(right)))]


def notes(experiment: Experiment) -> list[Note]:
    shares = [
        f"{case.served:.0%} of {case.subject.variant}'s under {case.subject.routing} routing"
        for case in experiment.final
        if case.served is not None
    ]
    return [Note(f"Of the substitute's responses, the provider serves {listed(shares)}.")] if shares else []
