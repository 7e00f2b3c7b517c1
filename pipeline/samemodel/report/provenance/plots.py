"""The paper's Figures 2 to 7."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samemodel.report.content import Figure, Panel, slug
from samemodel.report.provenance import published
from samemodel.report.provenance.benchmarks import METRICS, Benchmark, setting_of
from samemodel.report.run import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SAVING = 4  # Figure 5 gives selection this many times fewer prompts

_LOOKS = [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "^"), ("#CC79A7", "D"), ("#E69F00", "v")]
_BANDS = "Bands are 95% intervals over draws of prompts and over children."
_PROMPTS = "prompts put to the child, T"


@dataclass(frozen=True)
class Line:
    label: str
    rows: Sequence[Row]
    metric: str
    look: int
    x: str = "n_prompts"
    published: bool = False


Lines = Callable[[Benchmark, str], list[Line]]  # of one metric


def figures(experiment: str, benchmarks: Sequence[Benchmark]) -> list[Figure]:
    def figure(kind: str, title: str, caption: str, panels: list[Panel], xlabel: str = _PROMPTS) -> Figure:
        caption = f"{caption} {_BANDS} {setting_of(benchmarks)}"
        ylabel = "recall" if kind == "selection" else "precision and recall"
        return Figure(f"{slug(experiment)}_{kind}", f"{experiment}: {title}", caption, panels, xlabel, ylabel)

    views = [
        (f"{each.name}, {view.tester}" if len(each.by_tester()) > 1 else each.name, view)
        for each in benchmarks
        for view in each.by_tester()
    ]

    def together(lines: Lines) -> list[Panel]:
        drawn = [(name, [line for metric in METRICS for line in lines(each, metric)]) for name, each in views]
        return [Panel(name, partial(_draw, own)) for name, own in drawn if any(line.rows for line in own)]

    def compared(lines: Lines, metrics: Sequence[str] = METRICS) -> list[Panel]:
        drawn = [(f"{name}: {metric}", lines(each, metric)) for metric in metrics for name, each in views]
        return [Panel(name, partial(_draw, own)) for name, own in drawn if sum(bool(x.rows) for x in own) > 1]

    every = [
        figure(
            "prompts",
            "accuracy by number of prompts (Figure 3)",
            "Precision is the share of named parents that are right. Recall is right parents over right "
            "parents and misses: as in the authors' code, a wrong parent is not also a miss.",
            together(_by_prompts),
        ),
        figure(
            "controls",
            "accuracy by size of the control set (Figure 2)",
            "Each random subset of the known models serves as both parents and controls. Children whose "
            "parent it drops stay in, so they can only be missed or given a wrong parent.",
            together(_by_controls),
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
    ]
    return [each for each in every if each.panels]


def _by_prompts(benchmark: Benchmark, metric: str) -> list[Line]:
    look = METRICS.index(metric)
    theirs = published.points(benchmark, by_controls=False)
    return [
        Line(metric, benchmark.curve(), metric, look),
        Line(f"published {metric}", theirs, metric, look, published=True),
    ]


def _by_controls(benchmark: Benchmark, metric: str) -> list[Line]:
    look = METRICS.index(metric)
    theirs = published.points(benchmark, by_controls=True)
    return [
        Line(metric, benchmark.own(benchmark.controls), metric, look, "n_controls"),
        Line(f"published {metric}", theirs, metric, look, "n_controls", published=True),
    ]


def _by_k(benchmark: Benchmark, metric: str) -> list[Line]:
    return [Line(f"k = {k}", benchmark.curve(k=k), metric, look) for look, k in enumerate(benchmark.ks)]


def _with_saving(benchmark: Benchmark, metric: str) -> list[Line]:
    k = benchmark.ks[-1]
    shifted = [row | {"n_prompts": SAVING * row["n_prompts"]} for row in benchmark.curve(k=k) if k > 1]
    return [
        Line("k = 1", benchmark.curve(), metric, 0),
        Line(f"k = {k}, on 1/{SAVING} of the prompts", shifted, metric, len(benchmark.ks) - 1),
    ]


def _with_suspect(benchmark: Benchmark, metric: str) -> list[Line]:
    return [
        Line("any listed parent", benchmark.curve(), metric, 0),
        Line("one suspect", benchmark.curve("known") if benchmark.tester == "paper" else [], metric, 1),
    ]


def _by_alpha(benchmark: Benchmark, metric: str) -> list[Line]:
    alphas = sorted({row["alpha"] for row in benchmark.accuracy})
    return [Line(f"α = {a:g}", benchmark.curve(alpha=a), metric, look) for look, a in enumerate(alphas)]


def _draw(lines: Sequence[Line], axes: Axes) -> None:
    for line in lines:
        rows = [row for row in line.rows if row[line.metric] is not None]
        if not rows:
            continue
        colour, marker = _LOOKS[line.look % len(_LOOKS)]
        x, y = [row[line.x] for row in rows], [row[line.metric] for row in rows]
        if line.published:
            axes.plot(x, y, marker, color=colour, markerfacecolor="none", markersize=6, label=line.label)
            continue
        low, high = ([row[f"{line.metric}_{end}"] for row in rows] for end in ("low", "high"))
        axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
        axes.plot(x, y, color=colour, marker=marker, label=line.label)
    axes.set_xscale("log")
    axes.minorticks_off()
    ticks = _spaced(sorted({row[line.x] for line in lines for row in line.rows}))
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set_ylim(-0.03, 1.03)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
    axes.grid(axis="y", linewidth=0.3, color="#dddddd")


def _spaced(values: Sequence[int]) -> list[int]:
    """Values far enough apart on a log axis for their labels, the last among them."""
    gap, kept = np.log(values[-1] / values[0]) / 4.5, [values[-1]]
    for value in reversed(values[:-1]):
        if np.log(kept[-1] / value) >= gap:
            kept.append(value)
    return kept
