"""The kinds of audit that have no reference, and the table of providers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from samemodel.report.content import Cell, Table, printable
from samemodel.stats.dissimilarity import UNKNOWN

if TYPE_CHECKING:
    from samemodel.auditing.result import Verdict, Watch
    from samemodel.stats.outliers import OutlierResult

CAPTION = "The dissimilarity of every two providers' wording, from 0 to 1. A star marks two that differ."


def providers_of(audit: Verdict) -> OutlierResult | None:
    return audit.details.providers if audit.details else None


def drift_of(audit: Verdict) -> Watch | None:
    return audit.series if audit.series and audit.series.tolerance is not None else None


def matrix(found: OutlierResult) -> Table:
    cells = {}
    for pair in found.pairs:
        effect, star = pair.effect, "*" * pair.differs
        cell = Cell(
            f"{effect.value:.3f}{star}", f"[{effect.low:.3f}, {max(effect.high, 0.001):.3f}]", pair.differs
        )
        cells[frozenset([pair.first, pair.second])] = Cell(f"?{star}") if effect == UNKNOWN else cell
    numbers = [str(number) for number in range(1, len(found.providers) + 1)]
    rows = [
        ([number, name], [cells.get(frozenset([name, other]), Cell("-")) for other in found.providers])
        for number, name in zip(numbers, found.providers, strict=True)
    ]
    return Table("", "Distances", CAPTION, ["", "provider"], numbers, rows)


def matrix_lines(found: OutlierResult) -> list[str]:
    """The names come last, since they may be long."""
    table = matrix(found)
    head = " " * 4 + "".join(f"{number:<8}" for number in table.columns)
    rows = (
        f"{number:<4}{''.join(f'{cell.text:<8}' for cell in cells)}{printable(name)}"
        for (number, name), cells in table.rows
    )
    return [head.rstrip(), *rows]
