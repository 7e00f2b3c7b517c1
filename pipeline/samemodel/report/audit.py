"""An audit's verdict, for people and for programs, and the plot of its ranks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from samemodel.config.style import Style
from samemodel.report.content import Figure, Panel, printable
from samemodel.report.palette import GUIDE, look
from samemodel.store.replies import ERRORS, Reply

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIFFERENT, NO_EVIDENCE = "different", "no-evidence"
_BINS = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Finding:
    """Something about the set-up that a reader of the verdict should know."""

    name: str
    text: str
    explains: bool = False  # it could make the reference's own weights fail the test


@dataclass(frozen=True)
class Settings:
    reference: str
    revision: str  # a commit, or the digest of a folder
    dtype: str
    api: str
    temperature: float
    max_new_tokens: int
    system_prompt: str | None
    template_date: str
    m: int
    alpha: float
    seed: int
    suspects: Sequence[str]
    precisions: Sequence[str]  # that the lr test takes for honest


@dataclass(frozen=True)
class Part:
    """One of the tests behind a verdict."""

    p_value: float
    share_of_alpha: float


@dataclass(frozen=True)
class Share:
    """The share of queries that the likeliest suspect answers, if any does, with a 95% interval."""

    suspect: str
    q: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class Usage:
    """The counts of tokens are the endpoint's own."""

    queries: int
    prompt_tokens: int
    completion_tokens: int
    first_reply: str | None
    last_reply: str | None

    @classmethod
    def of(cls, replies: Sequence[Reply]) -> Usage:
        times = [reply.received for reply in replies if reply.received]
        return cls(
            queries=len(replies),
            prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies),
            completion_tokens=sum(reply.completion_tokens or 0 for reply in replies),
            first_reply=min(times, default=None),
            last_reply=max(times, default=None),
        )


@dataclass(frozen=True)
class Traffic:
    """What this command sent."""

    collection: str
    requests: int  # retries included
    faults: Mapping[str, int]
    fields: Mapping[str, Any]  # beside the prompt


@dataclass(frozen=True)
class Audit:
    target: str
    p_value: float  # the largest that the missing responses allow
    least_p_value: float
    tests: Mapping[str, Part]
    share: Share | None
    ranks: Sequence[float]
    missing: Mapping[str, int]  # by key of ERRORS
    findings: Sequence[Finding]
    settings: Settings
    usage: Usage
    traffic: Traffic | None = None

    @property
    def rejects(self) -> bool:
        return self.p_value <= self.settings.alpha

    @property
    def verdict(self) -> str | None:
        if self.rejects:
            return None if any(finding.explains for finding in self.findings) else DIFFERENT
        return NO_EVIDENCE if self.least_p_value > self.settings.alpha and len(self.ranks) > 1 else None


def as_json(audit: Audit) -> dict[str, Any]:
    head = {"verdict": audit.verdict, "p_value": audit.p_value, "n": len(audit.ranks)}
    return head | {"summary": " ".join(_conclusion(audit))} | asdict(audit)


def as_lines(audit: Audit) -> list[str]:
    """The verdict comes first."""
    settings, usage, traffic = audit.settings, audit.usage, audit.traffic
    counts = _histogram(audit)
    bars = "".join(2 * _BLOCKS[int(np.ceil(8 * count / max(*counts, 1)))] for count in counts)
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"
    facts = {
        "Target": audit.target,
        "Reference": f"{settings.reference} at {settings.revision[:12]}, in {settings.dtype}",
        "Settings": f"{settings.api} API, temperature {settings.temperature:g}, {settings.max_new_tokens} "
        f"tokens, {settings.m} references a prompt, seed {settings.seed}",
        "System": settings.system_prompt,
        "Tests": "; ".join(
            f"{name} {_p(part.p_value)}, at alpha {part.share_of_alpha * settings.alpha:g}"
            for name, part in audit.tests.items()
        ),
        "Suspects": settings.suspects
        and f"{', '.join(settings.suspects)}, against {' and '.join(settings.precisions)}",
        "Share": _share(audit),
        "Queries": f"{usage.queries}, for {tokens if usage.prompt_tokens else 'an unknown number of tokens'}",
        "Missing": "; ".join(f"{count} {ERRORS[name]}" for name, count in audit.missing.items()),
        "Received": usage.first_reply and f"{usage.first_reply[:19]} to {(usage.last_reply or '')[:19]}",
        "Sent now": traffic and f"{traffic.requests} requests, for the collection {traffic.collection}",
        "Faults": traffic and "; ".join(f"{count} × {fault}" for fault, count in traffic.faults.items()),
        "Ranks": f"likelier |{bars}| less likely than the references (level if the models are the same)",
    }
    lines = [*_conclusion(audit), "", *(f"{name + ':':<11}{fact}" for name, fact in facts.items() if fact)]
    lines += [f"{'Set-up:' if each.explains else 'Note:':<11}{each.text}" for each in audit.findings]
    return [printable(line) for line in lines]


def ranks_plot(audit: Audit) -> bytes:
    """A PNG file."""
    from samemodel.report import canvas

    title = f"{audit.target}\nagainst {audit.settings.reference}: {_p(audit.p_value)}, n = {len(audit.ranks)}"
    xlabel = "rank among the references (0: likeliest under the reference, 1: least likely)"
    figure = Figure("ranks", title, "", [Panel(title, partial(_draw, audit))], xlabel, "responses")
    with canvas.styled(style := Style()):
        return canvas.save(canvas.draw(figure, style), ["png"])["png"]


def _conclusion(audit: Audit) -> list[str]:
    alpha, reference = audit.settings.alpha, audit.settings.reference
    test = f"({_p(audit.p_value)}, alpha = {alpha:g}, {len(audit.ranks)} responses)"
    if audit.verdict == DIFFERENT:
        return [
            f"DIFFERENT: the responses do not come from {reference} at these settings {test}.",
            f"An honest endpoint gets this verdict in at most about {100 * alpha:g}% of audits: confirm it "
            "with another --seed. Quantization, fine-tuning and other weights all cause it, and so can a "
            "setting that the endpoint hides, such as a repetition penalty.",
        ]
    if audit.verdict == NO_EVIDENCE:
        return [
            f"NO EVIDENCE that the responses differ from {reference}'s {test}.",
            "That is not proof: a close substitute, or one that answers few queries, can pass.",
        ]
    if audit.rejects:
        return [
            f"NO VERDICT: the responses differ from {reference}'s {test}, but so does the set-up.",
            "The same weights could give this result. Mend what is named below, and audit again.",
        ]
    return [
        f"NO VERDICT: {sum(audit.missing.values())} of {audit.usage.queries} queries have no response, "
        "and they could decide the test.",
        f"Depending on them, the result is anything from {_p(audit.least_p_value)} to {_p(audit.p_value)}."
        + (
            " The same command tries the failed ones again."
            if audit.traffic and "failed" in audit.missing
            else ""
        ),
    ]


def _share(audit: Audit) -> str | None:
    if not (share := audit.share):
        return None
    interval = f"95% interval {share.ci_low:.0%} to {share.ci_high:.0%}"
    if audit.verdict == DIFFERENT:
        return (
            f"the likeliest suspect is {share.suspect}. If that is the substitute, it answers about "
            f"{share.q:.0%} of the queries ({interval})."
        )
    return f"if {share.suspect} answers any queries, its share has the {interval}."


def _p(value: float) -> str:
    return "p < 1e-6" if value < 1e-6 else f"p = {value:.2g}"


def _histogram(audit: Audit) -> list[int]:
    return np.histogram(audit.ranks, _BINS, range=(0, 1))[0].tolist()


def _draw(audit: Audit, axes: Axes) -> None:
    from scipy.stats import binom

    n = len(audit.ranks)
    centres = (np.arange(_BINS) + 0.5) / _BINS
    axes.bar(centres, _histogram(audit), 0.94 / _BINS, color=look("rut").colour)
    axes.axhline(n / _BINS, color=GUIDE, linestyle="--", linewidth=0.8, label="same model")
    axes.axhspan(*binom.interval(0.95, n, 1 / _BINS), color=GUIDE, alpha=0.15, label="95% of its bars")
    axes.set_xlim(0, 1)
    axes.locator_params(axis="y", integer=True)
