import shutil
import string
import subprocess

import pytest
from markdown_it import MarkdownIt

from samemodel.report.content import Cell, Table
from samemodel.report.markup import latex, markdown

NAMES = [string.punctuation, "[x](y) **b** `c` <i>&amp;", r"\input{x}", "*a--b", "[1]", "α × ≤ ≈ − – é"]


def table(names):
    rows = [([name], [Cell("0.50", "[0.40, 0.60]", strong=True)]) for name in names]
    return Table("auc", names[0], " ".join(names), ["variant"], ["RUT"], rows)


def test_a_markdown_parser_reads_the_names_as_plain_text():
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown([table([*NAMES, "two\nlines"])]))
    inlines = [token.children for token in tokens if token.type == "inline"]
    plain = [children[0].content for children in inlines if [child.type for child in children] == ["text"]]
    assert plain[:-1] == [NAMES[0], "variant", "RUT", *NAMES, "two lines"]


def test_latex_gets_no_command_from_a_name():
    text = latex([table([r"\input{x} 5%_a"])])
    assert r"\textbackslash{}input\{x\} 5\%\_a & \textbf{0.50}" in text
    assert r"\input" not in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_and_a_long_table_fits_its_pages(tmp_path):
    body = latex([table(NAMES), table([f"v{number}" for number in range(100)])])
    document = (
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "t.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert b"too large" not in done.stdout
