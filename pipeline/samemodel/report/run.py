"""A run's folder, as the families of experiments read it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from samemodel.report.tables import Kind, read_table, records

Row = dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path
    experiments: Collection[str] | None = None  # those to report on; None for all

    def path(self, table: str) -> Path:
        return self.folder / "tables" / f"{table}.csv"

    def rows(self, table: str, columns: Mapping[str, Kind]) -> list[Row]:
        """The chosen experiments' rows of a table with these columns; none if the run has no such table."""
        if not self.path(table).exists():
            return []
        rows = records(read_table(self.path(table), columns))
        return [row for row in rows if self.experiments is None or row["experiment"] in self.experiments]
