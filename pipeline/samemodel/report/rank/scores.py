"""Score selection: how well each score tells a variant's responses from the reference's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from samemodel.report.content import Cell, Figure, Note, Panel, Table, listed, printable, slug
from samemodel.report.palette import GUIDE, NEUTRAL
from samemodel.report.rank.experiments import Case, Experiment
from samemodel.report.rank.naming import Names, setting_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Spread:
    """One score's AUROC over the trials. They share a pool, so their spread is given, not an interval."""

    score: str
    mean: float
    low: float  # 2.5th percentile
    high: float  # 97.5th percentile
    distance: float  # of the mean from 0.5
    trials: int

    @property
    def nearest(self) -> float:
        """How near to 0.5 the middle 95% of trials come."""
        return max(self.low - 0.5, 0.5 - self.high, 0)

    @property
    def furthest(self) -> float:
        return max(self.high - 0.5, 0.5 - self.low)


def spreads(case: Case) -> list[Spread]:
    """Each score's, furthest from 0.5 first."""
    found = []
    for score, values in case.auroc.items():
        mean, (low, high) = float(np.mean(values)), np.quantile(values, [0.025, 0.975])
        found.append(Spread(score, mean, low, high, abs(mean - 0.5), len(values)))
    return sorted(found, key=lambda spread: -spread.distance)


def frame(experiments: Sequence[Experiment]) -> pd.DataFrame:
    return pd.DataFrame(
        case.labels | asdict(spread) | case.base_settings
        for experiment in experiments
        for case in _cases(experiment)
        for spread in spreads(case)
    )


def findings(experiment: Experiment) -> list[Note]:
    cases = _cases(experiment)
    names = Names(case.subject for case in cases)
    return [Note(f"{names.phrase(case.subject)}: {_finding(spreads(case))}") for case in cases]


def tables(experiment: Experiment) -> list[Table]:
    cases = _cases(experiment)
    if not cases:
        return []
    names = Names(case.subject for case in cases)
    rows = [
        (
            [*names.cells(case.subject), each.score],
            [Cell(f"{each.mean:.3f}", f"[{each.low:.3f}, {each.high:.3f}]"), Cell(f"{each.distance:.3f}")],
        )
        for case in cases
        for each in spreads(case)
    ]
    caption = "The mean over trials; brackets hold the middle 95% of trials."
    headings = [*names.columns, "score"], ["AUROC", "distance from 0.5"]
    title = f"{experiment.name}: AUROC of each score"
    return [Table("scores", title, caption, *headings, rows, setting_of(cases))]


def figures(experiment: Experiment) -> list[Figure]:
    cases = _cases(experiment)
    if not cases:
        return []
    names = Names(case.subject for case in cases)
    caption = (
        "Each score's AUROC over the trials, with its mean and the middle 95% marked. A score that cannot "
        "tell the variant from the reference lies on the dashed line; either side of it is useful. "
        + setting_of(cases)
    )
    panels = [Panel(names.title(case.subject), partial(_draw, case)) for case in cases]
    name, title = f"{slug(experiment.name)}_auroc", f"{experiment.name}: distribution of AUROC"
    return [Figure(name, title, caption, panels, "AUROC", "score", shared_y=False, min_panel_width=26)]


def _cases(experiment: Experiment) -> list[Case]:
    return [case for case in experiment.cases if case.auroc and not case.sweep]


def _finding(ranked: Sequence[Spread]) -> str:
    best, *others = ranked
    text = f"{best.score} lies furthest from an AUROC of 0.5, with a mean of {best.mean:.3f}"
    if not best.nearest:
        return f"{text}, but the middle 95% of its trials include 0.5."
    if close := [other.score for other in others if other.furthest >= best.nearest]:
        return f"{text}. From trial to trial, its distance overlaps that of {listed(close)}."
    return f"{text}. The middle 95% of its trials lie further out than those of any other score."


def _draw(case: Case, axes: Axes) -> None:
    ranked = spreads(case)[::-1]
    for row, spread in enumerate(ranked):
        counts, edges = np.histogram(case.auroc[spread.score], 24, _extent(case.auroc[spread.score]))
        axes.stairs(row + 0.75 * counts / counts.max(), edges, baseline=row, fill=True, color=NEUTRAL)
        axes.plot([spread.low, spread.mean, spread.high], [row] * 3, color="black", marker="o", markevery=[1])
    axes.axvline(0.5, color=GUIDE, linestyle="--", linewidth=0.7)
    axes.set_yticks(range(len(ranked)), [printable(spread.score) for spread in ranked])
    axes.set_ylim(-0.3, len(ranked) - 0.1)
    axes.use_sticky_edges = False


def _extent(values: Sequence[float]) -> tuple[float, float]:
    return min(values) - 1e-3, max(values) + 1e-3  # equal values still need a bin with a width
