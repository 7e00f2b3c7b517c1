"""Tables as Markdown and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from samemodel.report.content import Cell, Table, printable, slug

_ROWS_A_PAGE = 36
_COLUMN_CHARACTERS = 70  # A wider table spans both columns of a paper, and is not shrunk to one.
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after \\, these would be its arguments
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "α": r"$\alpha$",
        "²": r"$^2$",
        "×": r"$\times$",
        "≈": r"$\approx$",
        "≤": r"$\leq$",
        "−": "$-$",
        "–": "--",
    }
)


def markdown(tables: Sequence[Table]) -> str:
    return "\n".join(map(_markdown_table, tables))


def latex(tables: Sequence[Table]) -> str:
    floats = [_latex_table(part) for table in tables for part in _pages(table)]
    return "\n".join(["% Needs \\usepackage{booktabs,graphicx}\n", *floats])


def latex_files(groups: Mapping[str, Sequence[Table]]) -> dict[str, str]:
    """A file for each float, by its stem: the group's name if that has one float, and else its title."""
    files: dict[str, str] = {}
    for name, tables in groups.items():
        parts = [part for table in tables for part in _pages(table)]
        for part in parts:
            stem = name if len(parts) == 1 else slug("-".join(re.findall(r"\w+", part.title.lower())))
            files[f"{stem}-{len(files)}" if stem in files else stem] = latex([part])
    return files


def _pages(table: Table) -> list[Table]:
    parts = [table.rows[start : start + _ROWS_A_PAGE] for start in range(0, len(table.rows), _ROWS_A_PAGE)]
    if len(parts) == 1:
        return [table]
    return [
        replace(table, title=f"{table.title}, part {number}", rows=rows)
        for number, rows in enumerate(parts, 1)
    ]


def _markdown_table(table: Table) -> str:
    rows = [
        [_markdown_text(heading) for heading in (*table.labels, *table.columns)],
        [":--"] * len(table.labels) + ["--:"] * len(table.columns),
        *([*map(_markdown_text, labels), *map(_markdown_cell, cells)] for labels, cells in table.rows),
    ]
    grid = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"## {_markdown_text(table.title)}\n\n{grid}\n{_markdown_text(table.full_caption)}\n"


def _markdown_cell(cell: Cell) -> str:
    text = _markdown_text(cell.text)
    return f"{f'**{text}**' if cell.strong else text} {cell.interval}".strip()


def _markdown_text(text: str) -> str:
    # The last alternatives keep addresses from turning into links.
    return re.sub(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))


def _width(table: Table) -> int:
    """In characters."""
    rows = [[*labels, *(cell.text + cell.interval for cell in cells)] for labels, cells in table.rows]
    return sum(
        max(map(len, column)) + 2 for column in zip([*table.labels, *table.columns], *rows, strict=True)
    )


def _latex_table(table: Table) -> str:
    rows = [[*map(_latex_text, labels), *map(_latex_cell, cells)] for labels, cells in table.rows]
    caption = f"{table.title}. {table.full_caption}"
    environment = "table*" if _width(table) > _COLUMN_CHARACTERS else "table"
    lines = [
        rf"\begin{{{environment}}}[htbp]",
        r"\centering\small",
        rf"\caption{{{_latex_text(caption)}}}",
        rf"\label{{tab:{slug(table.title)}}}",
        r"\smallskip",  # Standard classes leave no room under a caption.
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.labels)}{'r' * len(table.columns)}}}",
        r"\toprule",
        " & ".join(map(_latex_text, (*table.labels, *table.columns))) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{_latex_text(cell.text)}}}" if cell.strong else _latex_text(cell.text)
    return rf"{text} {{\scriptsize {_latex_text(cell.interval)}}}" if cell.interval else text


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text)).translate(_LATEX)
