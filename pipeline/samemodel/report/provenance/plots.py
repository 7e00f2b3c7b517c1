"""The paper's Figures 2 to 7, recall against false parents, and each child's similarity to each model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from samemodel.report.content import Axes, Figure, Panel, printable, slug
from samemodel.report.palette import NEUTRAL, TESTS
from samemodel.report.provenance import published
from samemodel.report.provenance.benchmarks import METRICS, RATES, Benchmark, setting_of
from samemodel.report.run import Row, distinct, grouped, where

SAVING = 4  # Figure 5 gives selection this many times fewer prompts

_STYLES = [TESTS[name] for name in ("rut", "mmd", "ks", "lr", "combined")]  # of a panel's lines, in turn
_TESTERS = {
    "paper": ("#000000", "o"),
    "paired": ("#E69F00", "s"),
    "guarded": (NEUTRAL, "^"),
    "weighted": ("#CC79A7", "D"),
}
_QUARTERS = [0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"]
_LABELLED_ROWS, _NUMBERED_COLUMNS = 60, 12  # of a heat map, at most
_BANDS = "Bands are 95% intervals over draws of prompts and over children."
_PROMPTS = "prompts put to the child, T"


@dataclass(frozen=True)
class Line:
    label: str
    rows: Sequence[Row]
    metric: str
    style: int
    x: str = "n_prompts"
    published: bool = False


Lines = Callable[[Benchmark, str, str], list[Line]]  # of one tester and one metric


def figures(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Figure]:
    def figure(kind: str, title: str, caption: str, panels: list[Panel], xlabel: str = _PROMPTS) -> Figure:
        caption = f"{caption} {_BANDS} {setting_of(benchmarks)}"
        ylabel = "recall" if kind == "selection" else "precision and recall"
        return Figure(f"{slug(experiment)}_{kind}", f"{experiment}: {title}", caption, panels, xlabel, ylabel)

    views = [
        (f"{benchmark.name}, {tester}" if len(benchmark.testers) > 1 else benchmark.name, benchmark, tester)
        for benchmark in benchmarks
        for tester in benchmark.testers
    ]

    def together(lines: Lines) -> list[Panel]:
        drawn = [
            (name, [y for x in METRICS for y in lines(benchmark, tester, x)])
            for name, benchmark, tester in views
        ]
        return [Panel(name, partial(_draw, own)) for name, own in drawn if any(line.rows for line in own)]

    def compared(lines: Lines, metrics: Sequence[str] = METRICS) -> list[Panel]:
        drawn = [
            (f"{name}: {x}", lines(benchmark, tester, x))
            for x in metrics
            for name, benchmark, tester in views
        ]
        return [Panel(name, partial(_draw, own)) for name, own in drawn if sum(bool(x.rows) for x in own) > 1]

    every = [
        figure(
            "prompts",
            "accuracy by number of prompts (Figure 3)",
            "Precision is the share of named parents that are right. Recall is right parents over right "
            "parents and misses: as in the authors' code, a wrong parent is not also a miss.",
            together(partial(_beside_published, "n_prompts")),
        ),
        figure(
            "controls",
            "accuracy by size of the control set (Figure 2)",
            "Each random subset of the known models serves as both parents and controls. Children whose "
            "parent it drops stay in, so they can only be missed or given a wrong parent.",
            together(partial(_beside_published, "n_controls")),
            "known models in the subset",
        ),
        figure(
            "selection",
            "recall with selected prompts (Figure 4)",
            "Each prompt is the one of k on which the known models disagree most (Algorithm 3). "
            "A line ends where T × k would exceed the pool.",
            compared(_by_k, ["recall"]),
        ),
        figure(
            "saving",
            f"selection with {SAVING} times fewer prompts (Figure 5)",
            f"The largest k is drawn at {SAVING} times its number of prompts, so lines that meet mean a "
            f"{SAVING}-fold saving of queries to the child.",
            compared(_with_saving),
            "prompts put to the child at k = 1",
        ),
        figure(
            "known_parent",
            "accuracy with a suspected parent (Figure 6)",
            "With a suspect (Algorithm 2), each derived child is tested against its true parent and against "
            "one other at random, so children without a listed parent take no part.",
            compared(_with_suspect),
        ),
        figure(
            "alpha", "accuracy by significance level (Figure 7)", "One line for each α.", compared(_by_alpha)
        ),
        _false_parents(experiment, benchmarks),
        *map(_heat_map, benchmarks),
    ]
    return [drawn for drawn in every if drawn.panels]


def _beside_published(x: str, benchmark: Benchmark, tester: str, metric: str) -> list[Line]:
    """Our line, and the values that the paper's text gives for its Figure 2 or 3."""
    by_controls, style = x == "n_controls", METRICS.index(metric)
    ours = where(benchmark.controls, tester=tester) if by_controls else benchmark.curve(tester)
    given = where(published.values("provenance", benchmark), tester=tester, prompt_set=None)
    theirs = [row for row in given if bool(row["n_controls"]) == by_controls]
    return [Line(metric, ours, metric, style, x), Line(f"published {metric}", theirs, metric, style, x, True)]


def _by_k(benchmark: Benchmark, tester: str, metric: str) -> list[Line]:
    ks = sorted(distinct(benchmark.accuracy, "k"))
    return [Line(f"k = {k}", benchmark.curve(tester, k), metric, style) for style, k in enumerate(ks)]


def _with_saving(benchmark: Benchmark, tester: str, metric: str) -> list[Line]:
    plain, *selected = _by_k(benchmark, tester, metric)
    if not selected:
        return []
    shifted = [row | {"n_prompts": SAVING * row["n_prompts"]} for row in selected[-1].rows]
    return [
        plain,
        Line(f"{selected[-1].label}, on 1/{SAVING} of the prompts", shifted, metric, len(selected)),
    ]


def _with_suspect(benchmark: Benchmark, tester: str, metric: str) -> list[Line]:
    return [
        Line("any listed parent", benchmark.curve(tester), metric, 0),
        Line("one suspect", benchmark.curve("known") if tester == "paper" else [], metric, 1),
    ]


def _by_alpha(benchmark: Benchmark, tester: str, metric: str) -> list[Line]:
    alphas = enumerate(sorted(distinct(benchmark.accuracy, "alpha")))
    return [Line(f"α = {a:g}", benchmark.curve(tester, alpha=a), metric, style) for style, a in alphas]


def _draw(lines: Sequence[Line], axes: Axes) -> None:
    for line in lines:
        rows = [row for row in line.rows if row[line.metric] is not None]
        if not rows:
            continue
        style = _STYLES[line.style % len(_STYLES)]
        x, y = [row[line.x] for row in rows], [row[line.metric] for row in rows]
        if line.published:
            axes.plot(x, y, **vars(style), linestyle="none", mfc="none", markersize=6, label=line.label)
            continue
        low, high = ([row[f"{line.metric}_{end}"] for row in rows] for end in ("low", "high"))
        axes.fill_between(x, low, high, color=style.color, alpha=0.12, linewidth=0)
        axes.plot(x, y, **vars(style), label=line.label)
    axes.set_xscale("log")
    axes.minorticks_off()
    ticks = _spaced(sorted({row[line.x] for line in lines for row in line.rows}))
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_ylim(-0.03, 1.03)
    axes.set_yticks(*_QUARTERS)
    axes.grid(axis="y", linewidth=0.3, color="#dddddd")


def _spaced(values: Sequence[int]) -> list[int]:
    """Values far enough apart on a log axis for their labels, the last among them."""
    gap, kept = np.log(values[-1] / values[0]) / 4.5, [values[-1]]
    for value in reversed(values[:-1]):
        if np.log(kept[-1] / value) >= gap:
            kept.append(value)
    return kept


def _false_parents(experiment: str, benchmarks: Sequence[Benchmark]) -> Figure:
    """A panel for each family, at each T for which α was swept."""
    panels = []
    for benchmark in benchmarks:
        rows = sorted(where(benchmark.siblings, origin="all"), key=lambda row: row["n_prompts"])
        rows = [row for row in rows if None not in (row["recall"], row["false_parents"])]
        for (size, family), own in grouped(rows, "n_prompts", "family").items():
            if family != "all" and distinct(own, "alpha") != [benchmark.alpha]:
                title = f"{benchmark.name}: " * (len(benchmarks) > 1) + f"{family}, T = {size:,}"
                panels.append(Panel(title, partial(_draw_trade_off, own, benchmark.alpha)))
    caption = (
        f"{RATES} Each line follows α from 10⁻⁸ to 0.5. Its marker is the run's α, with 95% intervals over "
        f"draws of prompts and over children. {setting_of(benchmarks)}"
    )
    name, title = f"{slug(experiment)}_false_parents", f"{experiment}: recall against false parents"
    return Figure(name, title, caption, panels, "false parents", "recall")


def _draw_trade_off(rows: Sequence[Row], alpha: float, axes: Axes) -> None:
    for tester in distinct(rows, "tester"):
        name, _, further_evidence = tester.partition(" + ")
        colour, marker = _TESTERS[name]
        linestyle, face = ("--", "white") if further_evidence else ("-", colour)
        style: dict[str, Any] = {"color": colour, "linestyle": linestyle, "mfc": face}
        own = sorted(where(rows, tester=tester), key=lambda row: row["alpha"])
        axes.plot([row["false_parents"] for row in own], [row["recall"] for row in own], **style)
        for row in where(own, alpha=alpha):
            x, y = row["false_parents"], row["recall"]
            axes.hlines(y, row["false_parents_low"], row["false_parents_high"], colour, alpha=0.35, lw=0.7)
            axes.vlines(x, row["recall_low"], row["recall_high"], colour, alpha=0.35, lw=0.7)
            axes.plot([x], [y], **style, marker=marker, markersize=5, label=tester, zorder=3)
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    axes.set_xticks(*_QUARTERS)
    axes.set_yticks(*_QUARTERS)


def _heat_map(benchmark: Benchmark) -> Figure:
    caption = (
        f"The share of {benchmark.n_prompts:,} prompts on which a child and a known model give the same "
        "first token. Children are grouped by true parent, which is outlined; those without one come last."
    )
    return Figure(
        f"{slug(benchmark.experiment)}_similarity_{slug(benchmark.name)}",
        f"{benchmark.experiment}: similarity on {benchmark.name}",
        caption,
        [Panel(benchmark.name, partial(_draw_heat_map, benchmark))],
        "known model",
        "child",
        panel_height=1.4 * min(len(benchmark.verdicts), 45) + 6,
    )


def _draw_heat_map(benchmark: Benchmark, axes: Axes) -> None:
    known, names = benchmark.known, benchmark.short_names
    place = {model: column for column, model in enumerate(known)}
    children = sorted(benchmark.verdicts, key=lambda row: place.get(row["true_parent"], len(known)))
    similarity = {(row["child"], row["model"]): row["similarity"] for row in benchmark.similarity}
    values = np.array(
        [[similarity.get((row["child"], model), np.nan) for model in known] for row in children]
    )
    image = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    bar = axes.figure.colorbar(image, ax=axes, label="similarity", fraction=0.03, pad=0.02)
    assert bar.solids
    bar.solids.set(rasterized=False, edgecolor="face")  # A raster slips from its frame in a narrow figure.

    labelled = len(children) <= _LABELLED_ROWS
    columns = [place.get(row["true_parent"]) for row in children]
    for column in sorted({column for column in columns if column is not None}):
        top, rows = columns.index(column) - 0.5, columns.count(column)
        axes.bar(column, rows, 1, top, fill=False, edgecolor="#D55E00", linewidth=1 if labelled else 0.4)
    if labelled and len(known) <= _NUMBERED_COLUMNS:
        for (row, column), value in np.ndenumerate(values):
            colour = "white" if value > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size="small")

    turned = {"rotation": 90, "size": "x-small"} if len(known) > _NUMBERED_COLUMNS else {"rotation": 30}
    axes.set_xticks(range(len(known)), [printable(names[model]) for model in known])
    for label in axes.get_xticklabels():
        label.set(ha="right", rotation_mode="anchor", **turned)
    labels = [printable(names[row["child"]])[-45:] for row in children] if labelled else []
    axes.set_yticks(range(len(labels)), labels, size="small")
    axes.set(xlim=(-0.5, len(known) - 0.5), ylim=(len(children) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
