"""The experiment on hosted endpoints: how often each test rejects each provider."""

from collections.abc import Sequence
from functools import partial

from samemodel.report.content import Axes, Content, Figure, Note, Panel, Section, Table, printable, slug
from samemodel.report.palette import GUIDE, RAW_MMD, Palette, in_order, label, palette_of
from samemodel.report.pivots import by_test, with_interval
from samemodel.report.rank.naming import setting_of
from samemodel.report.run import Row, Run, distinct, grouped, where
from samemodel.report.tables import FLAG, INTEGER, NUMBER, SHARE, TEXT

_LABELS = dict.fromkeys(["experiment", "reference", "provider", "prompts"], TEXT)
_SETTINGS = ("n", "m", "alpha", "temperature", "max_new_tokens", "trials", "pool_prompts", "pool_responses")
_POWER = (
    dict.fromkeys(["power", "ci_low", "ci_high"], SHARE.or_blank)
    | dict.fromkeys(["endpoint", "first_reply", "last_reply"], TEXT.or_blank)
    | dict.fromkeys(_SETTINGS, NUMBER)
    | {"epoch": INTEGER.or_blank, "test": TEXT, "queries": INTEGER, "missing": INTEGER}
)
_READING = (
    "The share of trials in which each test rejects, with 95% intervals. A share near α is no proof that "
    "the model is the same. Every test but one sees normalised text, so where MMD rejects more on raw text, "
    "the gap comes from whitespace or special tokens, not from the model."
)


def content(run: Run) -> Content:
    return Content(
        sections=[
            Section(name, _notes(run, rows), [_figure(name, rows, palette_of(run))], _table(name, rows))
            for (name,), rows in _read(run).items()
        ]
    )


def summary(run: Run) -> list[Note | Table]:
    blocks: list[Note | Table] = []
    for (name,), rows in _read(run).items():
        blocks += [*_table(name, rows), *_notes(run, rows)]
    return blocks


def _read(run: Run) -> dict[tuple, list[Row]]:
    rows = run.rows("providers", _LABELS | _POWER)
    for row in rows:
        epoch = f", epoch {row['epoch']}" if row["epoch"] else ""
        row["name"] = row["provider"] if row["endpoint"] else f"{row['provider']} (local{epoch})"
        row["group"] = f"{row['reference']}, {row['prompts']} prompts"
        days = dict.fromkeys(row[end][:10] for end in ("first_reply", "last_reply") if row[end])
        row["days"] = " to ".join(days) or None
    return grouped(rows, "experiment")


def _notes(run: Run, rows: Sequence[Row]) -> list[Note]:
    """The signs of an endpoint's serving configuration. One that could explain a rejection is a warning."""
    findings = grouped(run.rows("provider_findings", _LABELS | {"text": TEXT, "explains": FLAG}), *_LABELS)
    source = "{name} ({group})" if len(distinct(rows, "group")) > 1 else "{name}"
    return [
        Note(f"{source.format_map(own[0])}: {finding['text']}", warning=finding["explains"])
        for provider, own in grouped(rows, *_LABELS).items()
        for finding in findings.get(provider, [])
    ]


def _table(experiment: str, rows: Sequence[Row]) -> list[Table]:
    labels = {"reference": "{reference}", "provider": "{name}", "prompts": "{prompts}"}
    labels |= {"replied": "{days}", "missing": "{missing} of {queries}"}
    title = f"{experiment}: power"
    return by_test("providers", title, _READING, rows, labels, with_interval("power"), setting_of(rows))


def _figure(experiment: str, rows: Sequence[Row], palette: Palette) -> Figure:
    groups = grouped(rows, "group")
    tests = in_order(row["test"] for row in rows if row["power"] is not None)
    most = max(len(distinct(own, "name")) for own in groups.values())
    return Figure(
        f"{slug(experiment)}_power",
        f"{experiment}: power by provider",
        f"{_READING} {setting_of(rows)}",
        [Panel(title, partial(_draw, own, tests, palette)) for (title,), own in groups.items()],
        "provider",
        "power",
        min_panel_width=max(13.5, most * (1 + 0.55 * max(len(row["name"]) for row in rows))),
    )


def _draw(rows: Sequence[Row], tests: Sequence[str], palette: Palette, axes: Axes) -> None:
    names = distinct(rows, "name")
    measured = [row for row in rows if None not in (row["power"], row["ci_low"], row["ci_high"])]
    for index, test in enumerate(tests):
        shown, shift = where(measured, test=test), 0.6 * ((index + 0.5) / len(tests) - 0.5)
        axes.errorbar(
            [names.index(row["name"]) + shift for row in shown],
            [row["power"] for row in shown],
            [[abs(row[end] - row["power"]) for row in shown] for end in ("ci_low", "ci_high")],
            linestyle="none",
            **vars(palette[test]),
            markerfacecolor="white" if test == RAW_MMD else palette[test].color,
            markersize=5,
            label=label(test),
        )
    axes.axhline(rows[0]["alpha"], color=GUIDE, linestyle="--", linewidth=0.8, label="α")
    ticks = [
        printable(name) + ("" if where(measured, name=name) else "\n(too many missing)") for name in names
    ]
    axes.set_xticks(range(len(names)), ticks)
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(-0.03, 1.03))
