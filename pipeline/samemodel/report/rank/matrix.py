"""AUC for each pair of models, where an experiment's variants are other models."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samemodel.report.content import Figure, Panel, printable, slug
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import Case, Experiment, grouped
from samemodel.report.rank.measure import Measure
from samemodel.report.rank.naming import Names, setting_of, variant

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def figures(experiment: Experiment, models: Collection[str]) -> list[Figure]:
    """A matrix for each test, if a variant is one of the run's reference `models`."""
    cases = experiment.final
    if not any(case.subject.variant in models for case in cases):
        return []
    measure = Measure.of(cases)
    groups = grouped(
        (replace(case.subject, reference="", variant="", stand_in=False, epoch=None, dtype=None), case)
        for case in cases
    )
    names = Names(groups)
    panels = [
        Panel(f"{look(test).label}\n{names.title(rest)}".strip(), partial(_draw, group, test, measure))
        for rest, group in groups.items()
        for test in in_order(test for case in group for test in measure(case))
    ]
    caption = (
        f"Each cell is the {measure.name} when the model of its column is served in place of the "
        "reference of its row. Darker is higher, on one scale for all panels; the table has the intervals. "
        + setting_of(cases)
    )
    rows, columns = (
        len({getattr(case.subject, name) for case in cases}) for name in ("reference", "variant")
    )
    labels = 0.4 * max(len(variant(case.subject)) for case in cases)  # the room that slanted names take
    return [
        Figure(
            f"{slug(experiment.name)}_matrix",
            f"{experiment.name}: {measure.name} for each pair of models",
            caption,
            panels,
            "model served",
            "reference",
            shared_y=len(groups) == 1,
            panel_height=2.4 * rows + labels,
            min_panel_width=2.9 * columns + labels,
        )
    ]


def _draw(cases: Sequence[Case], test: str, measure: Measure, axes: Axes) -> None:
    rows = list(dict.fromkeys(case.subject.reference for case in cases))
    served = dict.fromkeys(variant(case.subject) for case in cases)
    columns = [name for name in rows if name in served] + [name for name in served if name not in rows]
    values = np.full((len(rows), len(columns)), np.nan)
    for case in cases:
        if estimate := measure(case).get(test):
            row, column = rows.index(case.subject.reference), columns.index(variant(case.subject))
            values[row, column] = estimate.value
            colour = "white" if estimate.value > 0.55 else "black"
            axes.text(
                column, row, f"{estimate.value:.2f}", ha="center", va="center", color=colour, size="small"
            )
    # The scale starts above white, so that a low value differs from a pair that was not run.
    edges = (np.arange(count + 1) - 0.5 for count in (len(columns), len(rows)))
    axes.pcolormesh(*edges, values, cmap="Greys", vmin=-0.15, vmax=1.15, edgecolors="white", linewidth=1)
    axes.invert_yaxis()
    axes.set_xticks(
        range(len(columns)), map(printable, columns), rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(rows)), map(printable, rows))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
