"""What a report says, apart from how it is shown. All text here is plain: each writer escapes it."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes as Axes
else:
    Axes = object  # so that what only describes a figure need not import matplotlib


@dataclass(frozen=True)
class Note:
    """A sentence or two."""

    text: str
    warning: bool = False  # it casts doubt on the results


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    strong: bool = False


@dataclass(frozen=True)
class Table:
    """A table for people to read. All tables of one name share the file tables/NAME.md."""

    name: str  # that of the CSV file that it presents
    title: str
    caption: str
    labels: Sequence[str]  # headings of the columns that name a row
    columns: Sequence[str]  # headings of the columns of values
    rows: Sequence[tuple[Sequence[str], Sequence[Cell]]]  # each row's labels and values
    setting: str = ""  # the end of the caption, which the terminal leaves out
    importance: Sequence[float] = ()  # of each row; where the terminal has no room, the least go first

    @property
    def full_caption(self) -> str:
        return f"{self.caption} {self.setting}".strip()


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], None]  # whatever it labels goes in the figure's legend


@dataclass(frozen=True)
class Figure:
    """A grid of panels, drawn only when the run is rendered."""

    name: str  # of its files; see `slug`
    title: str
    caption: str
    panels: Sequence[Panel]
    xlabel: str
    ylabel: str
    shared_y: bool = True  # all panels have the same y axis, so only the first of a row labels it
    min_panel_width: float = 13.5  # in multiples of the font size
    panel_height: float | None = None  # in multiples of the font size; None to follow the width


@dataclass(frozen=True)
class Slider:
    """One table at each value of q."""

    q: Sequence[float]
    tables: Sequence[Table]  # with the same rows and columns


@dataclass(frozen=True)
class Section:
    """One experiment's part of the page."""

    experiment: str
    findings: Sequence[Note]  # warnings and checks: what no table says
    figures: Sequence[Figure]
    tables: Sequence[Table]
    slider: Slider | None = None


@dataclass(frozen=True)
class Content:
    """All that a family of experiments adds to a run's report."""

    sections: Sequence[Section] = ()
    published: Sequence[Note | Table] = ()
    left_out: Sequence[Note | Table] = ()
    derived: dict[str, pd.DataFrame] = field(default_factory=dict)  # each is saved as tables/NAME.csv


def slug(name: str) -> str:
    """A user's name as part of a file name. Different names stay different, even where case is ignored."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", name):
        return name
    words = re.findall(r"[a-z0-9_]+", name.lower()[:80])
    return "-".join([*words, f"{zlib.crc32(name.encode()):08x}"])


def printable(text: str) -> str:
    """The text on one line, without characters that would steer a terminal or break a file."""
    return "".join(character if character.isprintable() else " " for character in text)


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """'a, b and c'."""
    *others, last = items
    return f"{', '.join(others)} {conjunction} {last}" if others else last
