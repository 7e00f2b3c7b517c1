"""The rank test's figures. The shape of an experiment's rows decides which it gets, never its name."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import numpy as np

from samemodel.report.content import Axes, Figure, Panel, printable, slug
from samemodel.report.palette import GUIDE, NEUTRAL, TESTS, Palette, in_order, label
from samemodel.report.rank import derived
from samemodel.report.rank.experiments import HONEST, SUBJECT, SWEEPS, Experiment, largest_q, last_epochs
from samemodel.report.rank.naming import STAND_IN, details, label_columns, setting_of, subject, variant
from samemodel.report.run import Row, distinct, grouped, where
from samemodel.stats.queries import TARGET_POWER

_POWER = (
    "The share of trials in which each test rejects, when the variant answers a share q of the queries. "
    "Bands are 95% intervals. The dashed line is α, the rate allowed for an honest target."
)
_STOPPING = (
    "The median over the trials, and their middle half. The dashed line is n, at which a trial gives up."
)
_QUERIES = (
    f"The queries at which power reaches {TARGET_POWER:.0%}. Bands come from power's 95% intervals. "
    "Above the largest n tried, lines are dotted: there they extrapolate, taking n to grow as 1 / q². "
    "A line ends where the smallest n tried is enough. Marks with no line are lower bounds, for a test "
    "whose power cannot be told from α."
)
_SERIES = "Bands are 95% intervals. The dashed line is α, which a blind test would score."
_LOSS = "Loss on the response tokens at each step. Dotted lines mark the end of each epoch."
_AUROC = (
    "Each score's AUROC over the trials, with its mean and the middle 95% marked. A score that cannot "
    "tell the variant from the reference lies on the dashed line; either side of it is useful."
)


def figures(experiment: Experiment, models: Collection[str], palette: Palette) -> Iterator[Figure]:
    """`models` are the run's references: if a variant is one of them, there is a matrix of pairs."""
    name, file, final = experiment.name, slug(experiment.name), last_epochs(experiment.power)
    if any(row["variant"] in models for row in final):
        yield _matrix(experiment, final)
    if final:
        panels = _panels(final, partial(_draw_power, palette), among=experiment.base)
        caption, xlabel = f"{_POWER} {setting_of(final)}", "share of queries substituted, q"
        yield Figure(f"{file}_power", f"{name}: power", caption, panels, xlabel, "power")
    if needed := last_epochs(derived.queries(experiment)):
        title, caption = f"{name}: queries needed", f"{_QUERIES} {setting_of(needed)}"
        limits = (
            min(distinct(needed, "smallest_n")),
            max(row["queries"] or row["ci_low"] or 1 for row in needed),
        )
        panels = _panels(needed, partial(_draw_queries, palette, limits), among=experiment.base)
        yield Figure(f"{file}_queries", title, caption, panels, "share of queries substituted, q", "queries")
    if stopped := [row for row in last_epochs(experiment.stopping) if row["variant"] != HONEST]:
        title = f"{name}: queries until the sequential test stops"
        panels = _panels(stopped, partial(_draw_stopping, palette))
        caption = f"{_STOPPING} {setting_of(stopped)}"
        yield Figure(f"{file}_stopping", title, caption, panels, "share of queries substituted, q", "queries")
    if trained := [row for row in experiment.base if row["epoch"] is not None]:
        yield _series(experiment, "epochs", trained, "epoch", palette)
    if steps := experiment.training_loss:
        caption = f"{_LOSS} {STAND_IN}" if where(steps, stand_in=True) else _LOSS
        title, panels = f"{name}: training loss", _panels(steps, _draw_loss, over="epoch")
        yield Figure(f"{file}_loss", title, caption, panels, "step", "training loss", shared_y=False)
    for setting, power in experiment.sweeps.items():
        yield _series(experiment, f"sweep_{setting}", power, setting, palette)
    if trials := experiment.auroc:
        title, caption = f"{name}: distribution of AUROC", f"{_AUROC} {setting_of(trials)}"
        panels = _panels(trials, partial(_draw_auroc, palette))
        yield Figure(
            f"{file}_auroc", title, caption, panels, "AUROC", "score", shared_y=False, min_panel_width=26
        )


def _panels(
    rows: Sequence[Row], draw: Callable[[list[Row], Axes], None], over: str = "", among: Sequence[Row] = ()
) -> list[Panel]:
    """A panel for each subject, which spans the setting `over`. Titles tell apart the subjects `among`."""
    columns = [name for name in label_columns(among or rows) if name != over]
    subjects = grouped(rows, *(name for name in SUBJECT if name != over)).values()
    return [Panel(subject(own[0], columns), partial(draw, own)) for own in subjects]


def _series(
    experiment: Experiment, kind: str, power: Sequence[Row], setting: str, palette: Palette
) -> Figure:
    measure, rows = experiment.measure(power)
    panels = _panels(rows, partial(_draw_series, palette, setting), over=setting)
    name, title = f"{slug(experiment.name)}_{kind}", f"{experiment.name}: {measure} by {setting}"
    xlabel = SWEEPS.get(setting, "epochs of training")
    return Figure(name, title, f"{_SERIES} {setting_of(power)}", panels, xlabel, measure)


def _matrix(experiment: Experiment, power: Sequence[Row]) -> Figure:
    measure, rows = experiment.measure(power)
    groups = grouped(rows, "prompts", "routing").values()
    columns = [name for name in label_columns(rows) if name in ("prompts", "routing")]
    panels = [
        Panel(f"{label(test)}\n{details(own[0], columns)}".strip(), partial(_draw_matrix, own, test))
        for own in groups
        for test in in_order(distinct(own, "test"))
    ]
    caption = (
        f"Each cell is the {measure} when the model of its column is served in place of the "
        "reference of its row. Darker is higher, on one scale for all panels; the table has the intervals. "
        + setting_of(power)
    )
    margin = 0.4 * max(len(variant(row)) for row in rows)  # the room that slanted names take
    return Figure(
        f"{slug(experiment.name)}_matrix",
        f"{experiment.name}: {measure} for each pair of models",
        caption,
        panels,
        "model served",
        "reference",
        shared_y=len(groups) == 1,
        panel_height=2.4 * len(distinct(rows, "reference")) + margin,
        min_panel_width=2.9 * len(distinct(rows, "variant")) + margin,
    )


def _draw_power(palette: Palette, rows: Sequence[Row], axes: Axes) -> None:
    _draw_curves(palette, "q", rows, axes)
    axes.axhline(rows[0]["alpha"], color=GUIDE, linestyle="--", linewidth=0.7, label="α")
    largest = largest_q(rows) or 1
    axes.set_xlim(-0.03 * largest, 1.03 * largest)
    _set_x(axes, [0, largest / 2, largest])


def _draw_series(palette: Palette, setting: str, rows: Sequence[Row], axes: Axes) -> None:
    _draw_curves(palette, setting, rows, axes)
    x, alphas = zip(*sorted(grouped(rows, setting, "alpha")), strict=True)
    axes.plot(x, alphas, color=GUIDE, linestyle="--", linewidth=0.7, label="α")
    if setting in ("n", "m", "alpha", "max_new_tokens") and x[0] > 0:
        axes.set_xscale("log")
        axes.minorticks_off()
    _set_x(axes, x[:: -(-len(x) // 6)])


def _draw_curves(palette: Palette, over: str, rows: Sequence[Row], axes: Axes) -> None:
    for rank, test in enumerate(in_order(distinct(rows, "test"))):
        points = {row[over]: (row["value"], row["ci_low"], row["ci_high"]) for row in where(rows, test=test)}
        x, style = sorted(points), palette[test]
        y, low, high = np.array([points[at] for at in x]).T
        if len(x) > 1:
            axes.fill_between(x, low, high, color=style.color, alpha=0.16, linewidth=0)
        else:
            axes.vlines(x, low, high, color=style.color, alpha=0.3, linewidth=5)
        # Staggered markers keep every test in sight where the curves coincide.
        step = max(1, len(x) // 5)
        axes.plot(x, y, **vars(style), markevery=(rank % step, step), label=label(test), zorder=3 - rank / 99)
    axes.set_ylim(-0.03, 1.03)
    axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])


def _draw_queries(palette: Palette, limits: tuple[int, int], rows: Sequence[Row], axes: Axes) -> None:
    for test in in_order(distinct(rows, "test")):
        own, style = where(rows, test=test), palette[test]
        q, n, low, high = np.array(
            [[row[x] for row in own] for x in ("q", "queries", "ci_low", "ci_high")], float
        )
        is_bound = np.isnan(n)
        # The line reaches the smallest n tried, but does not run along it.
        n[1:][(n[1:] == own[0]["smallest_n"]) & (n[:-1] == n[1:])] = np.nan
        measured = np.where([row["extrapolated"] for row in own], np.nan, n)
        axes.fill_between(q, low, high, color=style.color, alpha=0.16, linewidth=0)
        axes.plot(q, n, **vars(style), linestyle=":", markerfacecolor="white", markeredgewidth=0.6)
        axes.plot(q, measured, **vars(style), label=label(test))
        axes.plot(q[is_bound], low[is_bound], color=style.color, marker="2", linestyle="none")
    if not all(row["queries"] for row in rows):
        axes.plot([], [], color=GUIDE, marker="2", linestyle="none", label="lower bound")
    largest = max(distinct(rows, "largest_n"))
    axes.axhline(largest, color=GUIDE, linestyle="--", linewidth=0.7, label="largest n tried")
    axes.set(yscale="log", ylim=(limits[0] / 1.5, 2 * max(limits[1], largest)))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.set_xlim(0, 1.03 * largest_q(rows))
    _set_x(axes, [0, largest_q(rows) / 2, largest_q(rows)])


def _draw_stopping(palette: Palette, rows: Sequence[Row], axes: Axes) -> None:
    rows = sorted(rows, key=lambda row: row["q"])
    style, n = palette.get("sequential", TESTS["sequential"]), rows[0]["n"]
    q, (low, high) = [row["q"] for row in rows], ([row[end] or n for row in rows] for end in ("low", "high"))
    axes.fill_between(q, low, high, color=style.color, alpha=0.16, linewidth=0)
    axes.plot(q, [row["median"] or np.nan for row in rows], **vars(style))
    axes.axhline(n, color=GUIDE, linestyle="--", linewidth=0.7)
    axes.set_ylim(0, 1.05 * n)
    _set_x(axes, [0, q[-1] / 2, q[-1]])


def _draw_loss(rows: Sequence[Row], axes: Axes) -> None:
    rows = sorted(rows, key=lambda row: (row["epoch"], row["step"]))
    axes.plot([row["step"] for row in rows], [row["loss"] for row in rows], color=NEUTRAL)
    for end in {row["epoch"]: row["step"] for row in rows}.values():
        axes.axvline(end, color=GUIDE, linestyle=":", linewidth=0.6)
    axes.locator_params(axis="x", nbins=4, integer=True)
    axes.locator_params(axis="y", nbins=4)


def _draw_auroc(palette: Palette, rows: Sequence[Row], axes: Axes) -> None:
    ranked = derived.scores(rows)[::-1]
    for y, spread in enumerate(ranked):
        values = [row["auroc"] for row in where(rows, score=spread["score"])]
        # Equal values still need a bin with a width.
        counts, edges = np.histogram(values, 24, (min(values) - 1e-3, max(values) + 1e-3))
        style = palette.get(spread["score"])
        colour, marker = (style.color, style.marker) if style else (NEUTRAL, "o")
        axes.stairs(y + 0.75 * counts / counts.max(), edges, baseline=y, fill=True, color=colour)
        x = [spread["low"], spread["mean"], spread["high"]]
        axes.plot(x, [y] * 3, color="black", marker=marker, markevery=[1])
    axes.axvline(0.5, color=GUIDE, linestyle="--", linewidth=0.7)
    axes.set_yticks(range(len(ranked)), [printable(spread["score"]) for spread in ranked])
    axes.set_ylim(-0.3, len(ranked) - 0.1)
    axes.use_sticky_edges = False


def _draw_matrix(rows: Sequence[Row], test: str, axes: Axes) -> None:
    references, served = distinct(rows, "reference"), dict.fromkeys(map(variant, rows))
    columns = list(dict.fromkeys([*(name for name in references if name in served), *served]))
    values = np.full((len(references), len(columns)), np.nan)
    for row in where(rows, test=test):
        y, x = references.index(row["reference"]), columns.index(variant(row))
        values[y, x], colour = row["value"], "white" if row["value"] > 0.55 else "black"
        axes.text(x, y, f"{row['value']:.2f}", ha="center", va="center", color=colour, size="small")
    # The scale starts above white, so that a low value differs from a pair that was not run.
    edges = (np.arange(count + 1) - 0.5 for count in (len(columns), len(references)))
    axes.pcolormesh(*edges, values, cmap="Greys", vmin=-0.15, vmax=1.15, edgecolors="white", linewidth=1)
    axes.invert_yaxis()
    axes.set_xticks(
        range(len(columns)), map(printable, columns), rotation=40, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(len(references)), map(printable, references))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _set_x(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xticks(list(ticks), [f"{tick:g}" for tick in ticks])
