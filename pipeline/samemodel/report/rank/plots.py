"""The rank test's figures. The shape of an experiment's rows decides which it gets, never its name."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samemodel.report.content import Figure, Panel, slug
from samemodel.report.palette import GUIDE, NEUTRAL, in_order, look
from samemodel.report.rank.experiments import SWEEPS, Case, Estimate, Experiment, grouped
from samemodel.report.rank.measure import Measure, largest_q
from samemodel.report.rank.naming import STAND_IN, Names, setting_of
from samemodel.report.run import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = Mapping[str, Mapping[float, Estimate]]  # by test, then x


def power_figures(experiment: Experiment) -> list[Figure]:
    cases = experiment.final
    if not cases:
        return []
    names = Names(case.subject for case in experiment.base)
    caption = (
        "The share of trials in which each test rejects, when the variant answers a share q of the queries. "
        "Bands are 95% intervals. The dashed line is α, the rate allowed for an honest target. "
        + setting_of(cases)
    )
    panels = [Panel(names.title(case.subject), partial(_draw_power, case)) for case in cases]
    name, title = f"{slug(experiment.name)}_power", f"{experiment.name}: power"
    return [Figure(name, title, caption, panels, "share of queries substituted, q", "power")]


def epoch_figures(experiment: Experiment) -> list[Figure]:
    trained = [cases for cases in experiment.by_epoch if cases[0].subject.epoch is not None]
    return [_series_figure(experiment, "epochs", trained, "epoch", "epochs of training")] if trained else []


def sweep_figures(experiment: Experiment) -> list[Figure]:
    return [
        _series_figure(experiment, f"sweep_{setting}", series, setting, SWEEPS[setting])
        for setting, series in experiment.sweeps.items()
    ]


def loss_figures(experiment: Experiment) -> list[Figure]:
    if not experiment.loss:
        return []
    names = Names(experiment.loss)
    caption = "Loss on the response tokens at each step. Dotted lines mark the end of each epoch."
    if any(subject.stand_in for subject in experiment.loss):
        caption += f" {STAND_IN}"
    panels = [
        Panel(names.title(subject), partial(_draw_loss, rows)) for subject, rows in experiment.loss.items()
    ]
    name, title = f"{slug(experiment.name)}_loss", f"{experiment.name}: training loss"
    return [Figure(name, title, caption, panels, "step", "training loss", shared_y=False)]


def _series_figure(
    experiment: Experiment, kind: str, series: Sequence[Sequence[Case]], setting: str, xlabel: str
) -> Figure:
    cases = [case for each in series for case in each]
    measure = Measure.of(cases)
    subjects = [
        replace(each[0].subject, epoch=None) if setting == "epoch" else each[0].subject for each in series
    ]
    names = Names(subjects)
    panels = [
        Panel(names.title(subject), partial(_draw_series, each, setting, measure))
        for subject, each in zip(subjects, series, strict=True)
    ]
    caption = (
        f"Bands are 95% intervals. The dashed line is α, which a blind test would score. {setting_of(cases)}"
    )
    title = f"{experiment.name}: {measure.name} by {setting}"
    return Figure(f"{slug(experiment.name)}_{kind}", title, caption, panels, xlabel, measure.name)


def _draw_power(case: Case, axes: Axes) -> None:
    _draw_curves(axes, case.power)
    axes.axhline(case.settings["alpha"], color=GUIDE, linestyle="--", linewidth=0.7, label="α")
    largest = largest_q(case) or 1
    axes.set_xlim(-0.03 * largest, 1.03 * largest)
    _set_x(axes, [0, largest / 2, largest])


def _draw_series(cases: Sequence[Case], setting: str, measure: Measure, axes: Axes) -> None:
    x = [case.settings[setting] for case in cases]
    points = grouped(
        (test, (at, y)) for at, case in zip(x, cases, strict=True) for test, y in measure(case).items()
    )
    _draw_curves(axes, {test: dict(pairs) for test, pairs in points.items()})
    alphas = [case.settings["alpha"] for case in cases]
    axes.plot(x, alphas, color=GUIDE, linestyle="--", linewidth=0.7, label="α")
    if setting in ("n", "m", "alpha", "max_new_tokens") and x[0] > 0:
        axes.set_xscale("log")
        axes.minorticks_off()
    _set_x(axes, x[:: -(-len(x) // 6)])


def _draw_curves(axes: Axes, curves: Curves) -> None:
    for rank, test in enumerate(in_order(curves)):
        x = sorted(curves[test])
        value, low, high = np.array([astuple(curves[test][at]) for at in x]).T
        style = look(test)
        if len(x) > 1:
            axes.fill_between(x, low, high, color=style.colour, alpha=0.16, linewidth=0)
        else:
            axes.vlines(x, low, high, color=style.colour, alpha=0.3, linewidth=5)
        # Staggered markers keep every test in sight where the curves coincide.
        step = max(1, len(x) // 5)
        marked = (rank % step, step)
        axes.plot(
            x,
            value,
            color=style.colour,
            marker=style.marker,
            markevery=marked,
            label=style.label,
            zorder=3 - rank / 99,
        )
    axes.set_ylim(-0.03, 1.03)
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])


def _draw_loss(rows: Sequence[Row], axes: Axes) -> None:
    rows = sorted(rows, key=lambda row: (row["epoch"], row["step"]))
    axes.plot([row["step"] for row in rows], [row["loss"] for row in rows], color=NEUTRAL)
    for end in {row["epoch"]: row["step"] for row in rows}.values():
        axes.axvline(end, color=GUIDE, linestyle=":", linewidth=0.6)
    axes.locator_params(axis="x", nbins=4, integer=True)
    axes.locator_params(axis="y", nbins=4)


def _set_x(axes: Axes, ticks: Collection[float]) -> None:
    axes.set_xticks(list(ticks), [f"{tick:g}" for tick in ticks])
