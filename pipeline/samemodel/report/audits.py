"""The experiments that run whole audits: how often each verdict was given."""

from collections.abc import Sequence

import pandas as pd
import scipy

from samemodel.report.content import Cell, Content, Note, Section, Table
from samemodel.report.pivots import ToCell, listing
from samemodel.report.run import Row, Run, grouped
from samemodel.report.tables import INTEGER, TEXT

_CASE = dict.fromkeys(["experiment", "case", "reference", "prompts"], TEXT)
_SIZE = dict.fromkeys(["queries", "max_tokens"], INTEGER)
_VERDICTS = {"different": "DIFFERENT", "no-evidence": "NO EVIDENCE", "no-verdict": "NO VERDICT"}
_READING = (
    "How many audits gave each verdict, with a 95% interval for their share. Each audit in a row has prompts "
    "of its own. tables/audits.csv has every audit, with its options."
)


def content(run: Run) -> Content:
    counts = _counts(run)
    sections = [
        Section(name, [], [], _table(name, own)) for (name,), own in grouped(counts, "experiment").items()
    ]
    return Content(sections=sections, derived={"verdicts": pd.DataFrame(counts)})


def summary(run: Run) -> list[Note | Table]:
    return [table for section in content(run).sections for table in section.tables]


def _counts(run: Run) -> list[Row]:
    """Each seed has its own, since seeds share prompts."""
    rows = run.all_seeds("audits", _CASE | _SIZE | {"verdict": TEXT})
    named = [x | {"case": f"{x['case']}, seed {x['seed']}"} if x.get("seed") is not None else x for x in rows]
    cases = grouped(named, *_CASE, *_SIZE)
    return [
        dict(zip([*_CASE, *_SIZE], case, strict=True))
        | {"audits": len(audits)}
        | {verdict: sum(row["verdict"] == verdict for row in audits) for verdict in _VERDICTS}
        for case, audits in cases.items()
    ]


def _table(experiment: str, counts: Sequence[Row]) -> list[Table]:
    labels = {"case": "{case}", "reference": "{reference}", "queries × tokens": "{queries} × {max_tokens}"}
    columns = {"audits": "{audits}"} | {heading: _count_of(name) for name, heading in _VERDICTS.items()}
    return listing("verdicts", f"{experiment}: verdicts", _READING, counts, labels, columns)


def _count_of(verdict: str) -> ToCell:
    def cell(row: Row) -> Cell:
        low, high = scipy.stats.binomtest(row[verdict], row["audits"]).proportion_ci()  # Clopper-Pearson
        return Cell(str(row[verdict]), f"[{low:.2f}, {high:.2f}]")

    return cell
