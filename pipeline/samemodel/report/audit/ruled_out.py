"""What an audit rules out, and what it leaves open. No sentence may claim more than the statistics show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from samemodel.report.audit import mutual, size, suspects
from samemodel.report.content import listed
from samemodel.stats.near_ties import Lean

if TYPE_CHECKING:
    from samemodel.auditing.result import Verdict

_FEWEST = 20  # responses; with fewer, an interval is too rough to rule anything out


def ruled_out(audit: Verdict) -> Iterator[str]:
    if audit.verdict == "different":
        yield _chance(audit)
        if suspects.shows_in_near_ties(audit):
            yield "Ordinary sampling settings. They cannot make the responses' choices match a suspect."
        elif _has_weights(audit):
            yield "The temperatures, top-k, top-p and penalties that were tried. None was found to fit."
    elif audit.verdict == "no-evidence":
        queries = "the queries that were just added" if audit.series else "such queries"
        for name, percent in suspects.limits(audit).items():
            yield f"That {name} answers more than {percent}% of {queries}, unless chance misled the audit."
        yield from _larger_sizes(audit)


def not_ruled_out(audit: Verdict) -> Iterator[str]:
    if audit.verdict == "different":
        yield from _other_causes(audit)
    elif audit.verdict == "no-evidence":
        yield from _what_can_pass(audit)
    else:
        yield "The claimed model, or any substitute. This result neither accuses nor clears anyone."


def _has_weights(audit: Verdict) -> bool:
    return not (audit.settings.trusted or mutual.providers_of(audit) or mutual.drift_of(audit))


def _chance(audit: Verdict) -> str:
    cases = f"series of {audit.series.horizon} days" if audit.series else "audits"
    return (
        "Chance, though not for certain. With no real difference, at most about "
        f"{100 * audit.settings.alpha:.3g}% of {cases} get this verdict."
    )


def _larger_sizes(audit: Verdict) -> Iterator[str]:
    """An interval says nothing of missing responses, and one of no width says nothing at all."""
    effect = audit.effect
    if audit.missing or not effect or effect.responses < _FEWEST or isinstance(effect, Lean):
        return
    if providers := mutual.providers_of(audit):
        if (most := max(pair.effect.high for pair in providers.pairs)) < 1:
            yield f"On such prompts, that any two differ in wording by much more than {max(most, 0.001):.3f}."
    elif size.is_measured(effect) and effect.low < effect.high:
        yield "On such prompts, an average difference far outside the likely range above."


def _other_causes(audit: Verdict) -> Iterator[str]:
    if not _has_weights(audit):
        yield "The same weights with another system prompt, or with other sampling settings."
        if mutual.drift_of(audit):
            yield "That the claimed model is served now, and was not on the first days."
        else:
            yield "That any one of them serves the claimed model. The audit only compares them."
        return
    if name := suspects.pointed_to(audit):
        yield f"Another substitute that resembles {name}."
    else:
        yield "Any kind of substitute: quantized weights, a fine-tuned model or another model."
    yield "The right weights, with a hidden system prompt or a setting that was not tried."
    if not suspects.shows_in_near_ties(audit):
        yield f"In a long audit, the right weights in another precision than {audit.settings.dtype}."


def _what_can_pass(audit: Verdict) -> Iterator[str]:
    limits = suspects.limits(audit)
    if unbounded := [name for name in audit.settings.suspects if name not in limits]:
        yield f"That {listed(unbounded, 'or')} answers some of the queries, or even all of them."
    yield "A close substitute, or one that answers only a few queries. So this is not proof."
    if audit.details and audit.details.effects.keys() == {"greedy"}:
        yield "A substitute at other temperatures. This covers only queries at temperature 0."
    if audit.settings.trusted:
        yield "That the trusted endpoint serves a substitute too. This only compares two endpoints."
    elif mutual.providers_of(audit):
        yield "That they all serve the same substitute."
    elif mutual.drift_of(audit):
        yield "A substitute that was there from the first day."
