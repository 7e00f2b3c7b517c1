"""The experiment on hosted endpoints: how often each test rejects each provider."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from samemodel.report.content import Cell, Content, Figure, Note, Panel, Section, Table, printable, slug
from samemodel.report.palette import GUIDE, in_order, look
from samemodel.report.rank.experiments import Estimate, grouped
from samemodel.report.rank.naming import phrase
from samemodel.report.rank.pivots import cell
from samemodel.report.run import Row, Run
from samemodel.report.tables import FLAG, INTEGER, NUMBER, SHARE, TEXT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RAW = "mmd_raw"
_LABELS = dict.fromkeys(["experiment", "reference", "provider", "prompts"], TEXT) | {
    "epoch": INTEGER.or_blank
}
_SETTINGS = ("n", "m", "alpha", "temperature", "max_new_tokens", "trials", "pool_prompts", "pool_responses")
_POWER = (
    _LABELS
    | dict.fromkeys(["power", "ci_low", "ci_high"], SHARE.or_blank)
    | dict.fromkeys(["endpoint", "first_reply", "last_reply"], TEXT.or_blank)
    | dict.fromkeys(_SETTINGS, NUMBER)
    | {"test": TEXT, "queries": INTEGER, "missing": INTEGER}
)
_FINDINGS = _LABELS | {"text": TEXT, "explains": FLAG}


@dataclass(frozen=True)
class Provider:
    """An endpoint or a local baseline, on one set of prompts."""

    row: Row
    power: dict[str, Estimate]  # by test
    findings: Sequence[Row]

    @property
    def name(self) -> str:
        epoch = f", epoch {self.row['epoch']}" if self.row["epoch"] else ""
        return self.row["provider"] if self.row["endpoint"] else f"{self.row['provider']} (local{epoch})"

    @property
    def group(self) -> str:
        return f"{self.row['reference']}, {self.row['prompts']} prompts"


def content(run: Run) -> Content:
    return Content(
        sections=[
            Section(name, _notes(providers), [_figure(name, providers)], [_table(name, providers)])
            for name, providers in _read(run).items()
        ]
    )


def summary(run: Run) -> list[Note | Table]:
    blocks: list[Note | Table] = []
    for name, providers in _read(run).items():
        blocks += [_table(name, providers), *_notes(providers)]
    return blocks


def _read(run: Run) -> dict[str, list[Provider]]:
    powers, findings = (
        grouped((tuple(row[name] for name in _LABELS), row) for row in run.rows(table, columns))
        for table, columns in [("providers", _POWER), ("provider_findings", _FINDINGS)]
    )
    return grouped((key[0], _provider(rows, findings.get(key, []))) for key, rows in powers.items())


def _provider(rows: Sequence[Row], findings: Sequence[Row]) -> Provider:
    numbers = {row["test"]: (row["power"], row["ci_low"], row["ci_high"]) for row in rows}
    power = {test: Estimate(*each) for test, each in numbers.items() if None not in each}
    return Provider(rows[0], power, findings)


def _label(test: str) -> str:
    return "MMD, raw text" if test == RAW else look(test).label


def _tests(providers: Sequence[Provider]) -> list[str]:
    return in_order(test for provider in providers for test in provider.power)


def _notes(providers: Sequence[Provider]) -> list[Note]:
    notes, several = [], len({provider.group for provider in providers}) > 1
    for provider in providers:
        name = f"{provider.name} ({provider.group})" if several else provider.name
        if provider.row["endpoint"] and "rut" in provider.power:
            notes.append(Note(f"{name} {_conclusion(provider)}"))
        raw, normalised = provider.power.get(RAW), provider.power.get("mmd")
        if raw and normalised and raw.low > normalised.high:
            text = (
                f"MMD rejects {name} in {raw.value:.0%} of trials on raw text, and in {normalised.value:.0%} "
                "on normalised text. The gap comes from whitespace or special tokens, not from the model."
            )
            notes.append(Note(text))
        notes += [Note(f"{name}: {row['text']}", warning=row["explains"]) for row in provider.findings]
    return notes


def _conclusion(provider: Provider) -> str:
    power, row = provider.power["rut"], provider.row
    days = " to ".join(dict.fromkeys((row[end] or "?")[:10] for end in ("first_reply", "last_reply")))
    start = f"is rejected by RUT in {power.value:.0%} of trials, on responses of {days}"
    if power.low <= row["alpha"]:
        return f"{start}: not shown to be more often than α, which is no proof that the model is the same."
    if any(finding["explains"] for finding in provider.findings):
        return f"{start}, but its set-up could explain that."
    return f"{start}: more often than α."


def _setting(providers: Sequence[Provider]) -> str:
    return f"Setting: {', '.join(phrase(name, providers[0].row[name]) for name in _SETTINGS)}."


def _table(experiment: str, providers: Sequence[Provider]) -> Table:
    tests = _tests(providers)
    rows = [
        (
            [each.row["reference"], each.name, each.row["prompts"]],
            [
                *(cell(each.power[test]) if test in each.power else Cell("–") for test in tests),
                Cell(f"{each.row['missing']} of {each.row['queries']}"),
            ],
        )
        for each in providers
    ]
    caption = "The share of trials in which each test rejects, with 95% intervals."
    headings = ["reference", "provider", "prompts"], [*map(_label, tests), "missing"]
    return Table("providers", f"{experiment}: power", caption, *headings, rows, _setting(providers))


def _figure(experiment: str, providers: Sequence[Provider]) -> Figure:
    groups = grouped((provider.group, provider) for provider in providers)
    caption = (
        "How often each test rejects each provider, with 95% intervals. Raw text keeps its outer whitespace; "
        f"every other test sees normalised text. {_setting(providers)}"
    )
    most = max(map(len, groups.values()))
    return Figure(
        f"{slug(experiment)}_power",
        f"{experiment}: power by provider",
        caption,
        [Panel(title, partial(_draw, group, _tests(providers))) for title, group in groups.items()],
        "provider",
        "power",
        min_panel_width=max(13.5, most * (1 + 0.55 * max(len(each.name) for each in providers))),
    )


def _draw(providers: Sequence[Provider], tests: Sequence[str], axes: Axes) -> None:
    for index, test in enumerate(tests):
        style, shift = look(test.removesuffix("_raw")), 0.6 * ((index + 0.5) / len(tests) - 0.5)
        shown = {
            place + shift: each.power[test] for place, each in enumerate(providers) if test in each.power
        }
        axes.errorbar(
            list(shown),
            [each.value for each in shown.values()],
            [
                [max(0, each.value - each.low) for each in shown.values()],
                [max(0, each.high - each.value) for each in shown.values()],
            ],
            fmt=style.marker,
            color=style.colour,
            markerfacecolor="white" if test == RAW else style.colour,
            markersize=5,
            label=_label(test),
        )
    axes.axhline(providers[0].row["alpha"], color=GUIDE, linestyle="--", linewidth=0.8, label="α")
    names = [printable(each.name) + ("" if each.power else "\n(too many missing)") for each in providers]
    axes.set_xticks(range(len(providers)), names)
    axes.set(xlim=(-0.5, len(providers) - 0.5), ylim=(-0.03, 1.03))
