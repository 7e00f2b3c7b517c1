"""Tables as Markdown and LaTeX."""

import re
from collections.abc import Sequence

from samemodel.report.content import Cell, Table, printable, slug

_ROWS_A_PAGE = 36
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
    floats = [
        _latex_table(table, start) for table in tables for start in range(0, len(table.rows), _ROWS_A_PAGE)
    ]
    return "\n".join(["% Needs \\usepackage{booktabs,graphicx}\n", *floats])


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


def _latex_table(table: Table, start: int) -> str:
    rows = [
        [*map(_latex_text, labels), *map(_latex_cell, cells)]
        for labels, cells in table.rows[start : start + _ROWS_A_PAGE]
    ]
    caption = f"{table.title}, continued." if start else f"{table.title}. {table.full_caption}"
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{_latex_text(caption)}}}",
        *([] if start else [rf"\label{{tab:{slug(table.title)}}}"]),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(table.labels)}{'r' * len(table.columns)}}}",
        r"\toprule",
        " & ".join(map(_latex_text, (*table.labels, *table.columns))) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{_latex_text(cell.text)}}}" if cell.strong else _latex_text(cell.text)
    return rf"{text} {{\scriptsize {_latex_text(cell.interval)}}}" if cell.interval else text


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text)).translate(_LATEX)
