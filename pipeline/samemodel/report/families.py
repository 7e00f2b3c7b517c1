"""The families of experiments that a report covers. A new family is one module and one line here."""

from typing import Protocol

from samemodel.report import provenance, providers, rank
from samemodel.report.content import Content, Note, Table
from samemodel.report.run import Run


class Family(Protocol):
    """A module that reads its own tables, and returns nothing for a run without them.

    It draws on the axes that a `Panel` is given. It never imports matplotlib, so the summary stays quick.
    """

    def content(self, run: Run) -> Content:
        """Its findings, figures and tables."""

    def summary(self, run: Run) -> list[Note | Table]:
        """What the terminal shows at the end of a run."""


FAMILIES: list[Family] = [
    rank,
    providers,
    provenance,
]
