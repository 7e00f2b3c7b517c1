"""What the terminal shows at the end of a run."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as RichTable
from rich.text import Text

from samemodel.report import audits, hosted, left_out, provenance, providers, rank, seeds
from samemodel.report.content import Cell, Note, Table, printable
from samemodel.report.run import Run
from samemodel.report.scorecard import scorecard, tally

# Each has `content(run)` for the page and `summary(run)` for the terminal, and never imports matplotlib.
FAMILIES = [seeds, rank, audits, providers, hosted, provenance, left_out]
_LINES, _FRAME, _NOTES = 24, 4, 8  # of tables at the end of a run; around each table; of notes


def summary(run_dir: Path, experiments: Sequence[str] | None = None) -> RenderableType:
    """The experiments' headline tables, their calibration, and the prompts that were left out."""
    run = Run(run_dir, experiments)
    blocks = [block for family in FAMILIES for block in family.summary(run)]
    return Group(*(_note(block) if isinstance(block, Note) else _table(block) for block in blocks))


def ending(run_dir: Path, experiments: Sequence[str]) -> RenderableType:
    """One screen: the headline tables if they fit, and else the claims that were run; then the warnings."""
    run = Run(run_dir, experiments)
    blocks, claims = [block for family in FAMILIES for block in family.summary(run)], scorecard(run)
    tables, notes = [x for x in blocks if isinstance(x, Table)], [x for x in blocks if isinstance(x, Note)]
    judged = [([x["claim"], x["ours"], x["setting"]], [Cell(x["verdict"])]) for x in claims if x["ours"]]
    if sum(len(table.rows) + _FRAME for table in tables) > _LINES:
        card = Table("", "The papers' claims", "", ["claim", "ours", "setting"], [""], judged)
        tables = [card] if len(experiments) > 2 and judged else _shortened(tables[:2])
        notes = [note for note in notes if note.warning]
    key = Note("AUC is power averaged over q: alpha if a variant passes, and 1 if any share of it is caught.")
    lines = [
        *[key] * any("AUC" in table.title for table in tables),
        *notes[:_NOTES],
        *([Note(tally(claims))] if judged else []),
    ]
    return Group(*(_table(replace(table, caption="")) for table in tables), Text(), *map(_note, lines))


def _shortened(tables: Sequence[Table]) -> list[Table]:
    """One or two tables on a screen. Each has half of it, and what the other leaves."""
    room = _LINES - _FRAME * len(tables)
    spare = room - sum(min(len(table.rows), room // 2) for table in tables)
    return [_most_important(table, room // 2 + spare) for table in tables]


def _most_important(table: Table, count: int) -> Table:
    if len(table.rows) <= count:
        return table
    importance = dict(enumerate(table.importance))
    kept = sorted(range(len(table.rows)), key=lambda index: -importance.get(index, 0))[:count]
    title = f"{table.title} ({count} of the report's {len(table.rows)} rows)"
    return replace(table, title=title, rows=[table.rows[index] for index in sorted(kept)])


def recorded(run_dir: Path) -> Console:
    """The summary, ready to be exported as text or HTML."""
    console = Console(file=io.StringIO(), record=True, width=110, force_jupyter=False)
    console.print(summary(run_dir))
    return console


def _note(note: Note) -> Text:
    return Text(printable(note.text), style="bold red" if note.warning else "")


def _table(table: Table) -> Group:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in (*table.labels, *table.columns):
        grid.add_column(Text(printable(heading)), overflow="fold")
    for labels, cells in table.rows:
        grid.add_row(*(Text(printable(label)) for label in labels), *map(_cell, cells))
    title, caption = Text(printable(table.title), style="bold"), Text(printable(table.caption), style="dim")
    return Group(Text(), title, grid, *([caption] if table.caption else []))


def _cell(cell: Cell) -> Text:
    # Without its inner space, an interval moves to the next line whole when the terminal is narrow.
    interval = f" {cell.interval.replace(' ', '')}" if cell.interval else ""
    return Text.assemble((printable(cell.text), "bold" if cell.strong else ""), (interval, "dim"))
