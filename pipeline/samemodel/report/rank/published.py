"""The paper's results, beside ours where the model and the setting match."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from samemodel.bundle import DATA
from samemodel.report.content import Cell, Note, Table
from samemodel.report.palette import look
from samemodel.report.rank.experiments import SWEEPS, Case, Estimate, Experiment
from samemodel.report.rank.naming import variant
from samemodel.report.rank.pivots import cell
from samemodel.report.run import Row
from samemodel.report.tables import read_table, records

_MUST_MATCH = ("reference_id", "prompts", "routing", "dtype", "rank", *SWEEPS)
_LABEL = "setting assumed"


@dataclass(frozen=True)
class Match:
    case: Case
    published: Row

    @property
    def ours(self) -> Estimate:
        return self.case.auc[self.published["test"]]

    @property
    def difference(self) -> float:
        return round(self.ours.value - self.published["auc"], 6)


def matches(experiments: Sequence[Experiment]) -> list[Match]:
    published = _read("rank_test")
    return [
        Match(case, row)
        for experiment in experiments
        for case in experiment.base
        for row in published
        if case.subject.variant in row["variants"].split()
        and row["test"] in case.auc
        and all(case.settings[name] == row[name] for name in _MUST_MATCH)
    ]


def frame(found: Sequence[Match]) -> pd.DataFrame:
    return pd.DataFrame(
        match.case.labels
        | {
            "test": match.published["test"],
            "auc": match.ours.value,
            "ci_low": match.ours.low,
            "ci_high": match.ours.high,
        }
        | {"published_auc": match.published["auc"], "difference": match.difference}
        | {name: match.published[name] for name in ("approximate", "source")}
        | {"comparison": _LABEL}
        for match in found
    )


def blocks(experiments: Sequence[Experiment], found: Sequence[Match]) -> list[Note | Table]:
    """The comparison, then what the paper says of the experiments that this run has."""
    names = {experiment.name for experiment in experiments}
    reported = [
        Note(f"For {row['experiment']}, on its own models, {row['source']} reports: {row['finding']}.")
        for row in _read("rank_test_findings")
        if row["experiment"] in names
    ]
    if found:
        return [_table(found), *reported]
    unmatched = Note(
        "No row of this run has the model and setting of a published AUC, so no numbers are compared."
    )
    return [unmatched, *reported] if experiments else []


def _table(found: Sequence[Match]) -> Table:
    rows = []
    for match in found:
        subject, row = match.case.subject, match.published
        labels = [
            match.case.settings["experiment"],
            subject.reference,
            variant(subject),
            look(row["test"]).label,
        ]
        if row["approximate"]:
            published, difference = f"≈ {row['auc']:g}", f"≈ {match.difference:+.2f}"
        else:
            published, difference = f"{row['auc']:.3f}", f"{match.difference:+.3f}"
        rows.append(
            (labels, [cell(match.ours, digits=3), Cell(published), Cell(difference.replace("-", "−"))])
        )
    caption = (
        f"Published values are those of Zhu et al. ({found[0].published['source']}), taken from a summary "
        "of the paper. Its checkpoints and their precision are assumed. Its 4-bit type is unknown, so nf4 "
        "and fp4 are both compared with it. The difference is ours minus theirs; brackets hold 95% intervals."
    )
    headings = ["experiment", "reference", "variant", "test"], ["ours", "published", "difference"]
    return Table("published", f"AUC beside the published values ({_LABEL})", caption, *headings, rows)


def _read(name: str) -> list[Row]:
    return records(read_table(DATA / "published" / f"{name}.csv"))
