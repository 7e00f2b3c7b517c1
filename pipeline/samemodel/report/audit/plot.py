"""The plot of an audit's evidence."""

from __future__ import annotations

from datetime import date
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from samemodel.config.style import Style
from samemodel.report.audit import mutual
from samemodel.report.audit.facts import histogram, worded_p
from samemodel.report.audit.known_pairs import known_sizes
from samemodel.report.content import Figure, Panel, printable
from samemodel.report.palette import GUIDE, TESTS
from samemodel.stats.comparison import UNIT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from samemodel.auditing.result import Verdict, Watch
    from samemodel.stats.outliers import OutlierResult

_GROUPS = 12
_NUMBERED = 10  # providers, up to which the cells have room for their numbers
_NAME = 32  # characters


def ranks_plot(audit: Verdict) -> bytes:
    """A PNG file of the evidence: the ranks, a series over time, distances, or the effect in each group."""
    from samemodel.report import canvas

    title = f"{audit.target}\nagainst {audit.settings.reference}: n = {audit.n}, {worded_p(audit.p_value)}"
    draw, ylabel = partial(_draw, audit), "responses"
    xlabel = "rank among the references (0: likeliest under the reference, 1: least likely)"
    if providers := mutual.providers_of(audit):
        title = f"{len(providers.providers)} providers: n = {audit.n}, {worded_p(audit.p_value)}"
        draw, ylabel = partial(_draw_distances, providers), ""
        xlabel = "dissimilarity of wording, from 0 to 1 (a star marks two that differ)"
    elif watch := mutual.drift_of(audit):
        title, draw = f"{watch.name}: {audit.target}", partial(_draw_drift, watch)
        xlabel, ylabel = "day", "dissimilarity from the first days"
    elif audit.series:
        title, draw = f"{audit.series.name}: {audit.target}", partial(_draw_series, audit)
        xlabel, ylabel = "day", "evidence of a change, log10"
    elif audit.effect and (not audit.ranks or (audit.details and audit.details.groups)):
        draw, xlabel, ylabel = partial(_draw_effects, audit), f"{audit.effect.unit}\n(with 95% intervals)", ""
    elif audit.settings.trusted:
        xlabel = "rank among the trusted endpoint's replies (0: most usual, 1: least)"
    figure = Figure("ranks", title, "", [Panel(title, draw)], xlabel, ylabel)
    with canvas.styled(style := Style()):
        return canvas.save(canvas.draw(figure, style), ["png"])["png"]


def _draw_series(audit: Verdict, axes: Axes) -> None:
    assert audit.series
    days, step = audit.series.days, -(-len(audit.series.days) // 6)
    axes.plot(audit.series.evidence, **vars(TESTS["sequential"]))
    axes.axhline(-np.log10(audit.settings.alpha), color=GUIDE, linestyle="--", linewidth=0.8, label="alarm")
    if audit.series.change:
        axes.axvline(days.index(audit.series.change), color=GUIDE, linestyle=":", label="likeliest change")
    axes.set_xticks(range(0, len(days), step), map(printable, days[::step]))


def _draw_drift(watch: Watch, axes: Axes) -> None:
    start, style = date.fromisoformat(watch.days[0]) if watch.days else date.min, TESTS["sequential"]
    places = {day: (date.fromisoformat(day) - start).days for day in watch.days}
    first = len(watch.days) - len(watch.sizes)
    measured = [
        (places[day], size)
        for day, size in zip(watch.days[first:], watch.sizes, strict=True)
        if size.responses
    ]
    days, sizes = [day for day, _ in measured], [size for _, size in measured]
    axes.axvspan(
        -0.5,
        max([0, *places.values()][: first + 1]) + 0.5,
        color=GUIDE,
        alpha=0.15,
        linewidth=0,
        label="reference",
    )
    axes.update_datalim([(0, 0)])
    axes.axhline(watch.tolerance or 0, color=GUIDE, linestyle="--", linewidth=0.8, label="tolerance")
    axes.vlines(
        days,
        [size.low for size in sizes],
        [size.high for size in sizes],
        color=style.color,
        alpha=0.4,
        label="95% interval",
    )
    axes.plot(days, [size.value for size in sizes], **vars(style))
    if watch.change:
        axes.axvline(places[watch.change], color=GUIDE, linestyle=":", label=f"change, {watch.change}")
    shown = watch.days[:: max(1, -(-len(watch.days) // 5))]
    axes.set_xticks([places[day] for day in shown], shown)


def _draw_distances(found: OutlierResult, axes: Axes) -> None:
    """White stands for no difference. The darkest is at least as far as the nearest two models known."""
    distances, places = found.distances, range(len(found.providers))
    darkest = max(np.nanmax(distances), min(known_sizes()["two models"]))
    axes.imshow(distances, cmap="Blues", vmin=0, vmax=darkest, aspect="auto")
    for row, (_, cells) in enumerate(mutual.matrix(found).rows):
        for column, cell in enumerate(cells):
            text = cell.text if len(places) <= _NUMBERED else cell.text.strip("0123456789.")
            colour = "white" if distances[row, column] > darkest / 2 else "black"
            axes.text(column, row, text, color=colour, ha="center", va="center", fontsize="small")
    names = [
        name if len(name) <= _NAME else f"…{name[1 - _NAME :]}" for name in map(printable, found.providers)
    ]
    axes.set_xticks(places, [str(place + 1) for place in places])
    axes.set_yticks(places, [f"{name}  {place + 1}" for place, name in enumerate(names)])


def _draw_effects(audit: Verdict, axes: Axes) -> None:
    """Those in the unit of the verdict's own."""
    assert audit.effect
    groups = sorted(
        audit.details.groups[:_GROUPS] if audit.details else (), key=lambda x: (x.column, x.value)
    )
    named = [("this audit, all rows" if groups else "this audit", audit.effect)]
    named += [
        (printable(f"{x.column} {x.value}")[:40], x.effect)
        for x in groups
        if x.effect.unit == audit.effect.unit
    ]
    effects, places = [effect for _, effect in named], range(len(named))
    if any(tolerances := [getattr(effect, "band", 0) for effect in effects]):
        axes.barh(places, tolerances, 1, color=GUIDE, alpha=0.25, label="honest rounding")
    axes.axvline(0, color=GUIDE, linestyle="--", linewidth=0.8, label="no difference")
    spread = np.transpose([(x.value - x.low, x.high - x.value) for x in effects])
    axes.errorbar([x.value for x in effects], places, xerr=spread, linestyle="none", **vars(TESTS["rut"]))
    known = known_sizes() if audit.effect.unit == UNIT else {}
    for place, sizes in enumerate(known.values(), start=len(named)):
        axes.plot(sizes, [place] * len(sizes), "|", color=GUIDE, markersize=8, label="public pairs")
    axes.set_yticks(range(len(named) + len(known)), [*(name for name, _ in named), *known])
    axes.use_sticky_edges = False
    axes.invert_yaxis()


def _draw(audit: Verdict, axes: Axes) -> None:
    from scipy.stats import binom

    n, counts = len(audit.ranks), histogram(audit)
    bins = len(counts)
    centres = (np.arange(bins) + 0.5) / bins
    axes.bar(centres, counts, 0.94 / bins, color=TESTS["rut"].color)
    axes.axhline(n / bins, color=GUIDE, linestyle="--", linewidth=0.8, label="same model")
    axes.axhspan(
        *binom.interval(0.95, n, 1 / bins), color=GUIDE, alpha=0.15, label="where 95% of honest bars end"
    )
    axes.set_xlim(0, 1)
    axes.locator_params(axis="y", integer=True)
