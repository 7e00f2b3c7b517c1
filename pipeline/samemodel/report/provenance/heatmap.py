"""Each child's similarity to each known model."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samemodel.report.content import Figure, Panel, printable, slug
from samemodel.report.provenance.benchmarks import Benchmark, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELLED_ROWS = 60
_NUMBERED_COLUMNS = 12


def figure(benchmark: Benchmark) -> Figure:
    caption = (
        f"The share of {benchmark.n_prompts:,} prompts on which a child and a known model give the same "
        "first token. Children are grouped by true parent, which is outlined; those without one come last."
    )
    return Figure(
        f"{slug(benchmark.experiment)}_similarity_{slug(benchmark.name)}",
        f"{benchmark.experiment}: similarity on {benchmark.name}",
        caption,
        [Panel(benchmark.name, partial(_draw, benchmark))],
        "known model",
        "child",
        panel_height=1.4 * min(len(benchmark.verdicts), 45) + 6,
    )


def _draw(benchmark: Benchmark, axes: Axes) -> None:
    known = benchmark.known
    place = {model: column for column, model in enumerate(known)}
    children = sorted(benchmark.verdicts, key=lambda row: place.get(row["true_parent"], len(known)))
    similarity = {(row["child"], row["model"]): row["similarity"] for row in benchmark.similarity}
    values = np.array(
        [[similarity.get((row["child"], model), np.nan) for model in known] for row in children]
    )
    image = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    axes.figure.colorbar(image, ax=axes, label="similarity", fraction=0.03, pad=0.02)

    labelled = len(children) <= _LABELLED_ROWS
    columns = [place.get(row["true_parent"]) for row in children]
    for column in sorted({column for column in columns if column is not None}):
        top, rows = columns.index(column) - 0.5, columns.count(column)
        axes.bar(column, rows, 1, top, fill=False, edgecolor="#D55E00", linewidth=1 if labelled else 0.4)
    if labelled and len(known) <= _NUMBERED_COLUMNS:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size="small")

    names = short_names([*known, *(row["child"] for row in children)])
    turned = {"rotation": 90, "size": "x-small"} if len(known) > _NUMBERED_COLUMNS else {"rotation": 30}
    axes.set_xticks(range(len(known)), [printable(names[model]) for model in known])
    for label in axes.get_xticklabels():
        label.set(ha="right", rotation_mode="anchor", **turned)
    labels = [printable(names[row["child"]])[-45:] for row in children] if labelled else []
    axes.set_yticks(range(len(labels)), labels, size="small")
    axes.set(xlim=(-0.5, len(known) - 0.5), ylim=(len(children) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
