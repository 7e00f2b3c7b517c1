"""Each test's name, colour and marker, the same in every figure of a run.

The colours are Okabe and Ito's, which colour-blind readers can tell apart. Markers serve in greyscale.
"""

import colorsys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from samemodel.report.run import Run
from samemodel.report.tables import TEXT, read_table
from samemodel.stats.scores import PAPER_SCORES

GUIDE = "#555555"  # reference lines, such as alpha
NEUTRAL = "#56B4E9"  # whatever is not a test
RAW_MMD = "mmd_raw"


@dataclass(frozen=True)
class LineStyle:
    color: str
    marker: Any  # as matplotlib takes it


Palette = Mapping[str, LineStyle]  # by the name of a test, or of a plug-in score

TESTS = {
    "rut": LineStyle("#0072B2", "o"),
    "mmd": LineStyle("#D55E00", "s"),
    "ks": LineStyle("#009E73", "^"),
    "combined": LineStyle("#E69F00", "v"),
    "pit": LineStyle("#56B4E9", "p"),
    "lr": LineStyle("#CC79A7", "D"),
    "tokens": LineStyle("#000000", "X"),
    "near_ties": LineStyle("#117733", "d"),
    "sequential": LineStyle("#882255", "P"),
    "wording": LineStyle("#AA4499", "h"),
}
_LABELS = {"rut": "RUT", "mmd": "MMD", "ks": "KS", "lr": "LR", "pit": "PIT", RAW_MMD: "MMD, raw text"}
_LABELS |= {"mmd_long": "MMD, long", "wording_short": "wording, short", "near_ties": "near ties"}
_SPARE = [("#999933", "*"), ("#332288", "<"), ("#44AA99", ">")]


def palette_of(*runs: Run) -> Palette:
    """Plug-ins take the spare styles in order of name, over all the runs' experiments, so that none clash."""
    names: set[str] = set()
    columns = {"power": "test", "providers": "test", "auroc": "score"}
    for run, (table, column) in product(runs, columns.items()):
        if run.path(table).exists():
            found = set(read_table(run.path(table), {column: TEXT})[column])
            names |= found - set(PAPER_SCORES) if column == "score" else found
    styles = TESTS | {RAW_MMD: TESTS["mmd"]}
    return styles | {name: _spare(index) for index, name in enumerate(sorted(names - set(styles)))}


def label(test: str) -> str:
    if test in (*_LABELS.values(), "α"):
        return f"{test} (plug-in)"
    # A legend leaves out a label that starts with an underscore.
    return f" {test}" if test.startswith("_") else _LABELS.get(test, test)


def in_order(tests: Iterable[str]) -> list[str]:
    present = set(tests)
    return [test for test in TESTS if test in present] + sorted(present - set(TESTS))


def _spare(index: int) -> LineStyle:
    """Past the list, hues a golden angle apart, and stars of ever more points."""
    if index < len(_SPARE):
        return LineStyle(*_SPARE[index])
    colour = bytes(round(255 * part) for part in colorsys.hsv_to_rgb(0.382 * index % 1, 0.8, 0.6))
    return LineStyle(f"#{colour.hex()}", (index + 1, 1, 0))
