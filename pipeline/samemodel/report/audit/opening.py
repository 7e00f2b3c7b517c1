"""How an audit opens, for a reader who is not a statistician. Each sentence has one idea."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from samemodel.report.audit import mutual, ruled_out, size, suspects
from samemodel.report.content import listed

if TYPE_CHECKING:
    from samemodel.auditing.result import Finding, Verdict

NEXT = "Next"
_GROUPS = 3  # that are named
_UNCACHED = "Replies from a cache show nothing of today's model. Ask again with prompts that it has not seen."
_ADVICE = {  # by the finding that withholds NO EVIDENCE, the most telling first
    "replays": _UNCACHED,
    "trusted_replays": _UNCACHED,
    "missing": "Mend the cause, which is under Missing, below. The responses that are left could mislead.",
    "untested": "See why responses were left out, under Set aside, below.",
    "unmatched": "Each day, repeat the prompts of the first days, at the same settings.",
    "too_few_a_day": "Send more prompts each day, and ask for several replies to each.",
    "too_few": "Get more responses. About 20 can show a large difference, and 100 or more a small one.",
    "reference_days": "Add a day at a time to the series.",
    "narrow_sampling": "Ask how the server samples, and state it with --temperature, --top-k or --top-p.",
}


def verdict_word(audit: Verdict) -> str:
    return (audit.verdict or "no-verdict").replace("-", " ").upper()


def headline(audit: Verdict) -> str:
    if audit.verdict is None:
        if audit.rejects:
            return f"NO VERDICT: the responses differ from {_whose(audit)}, but the cause may be harmless."
        return f"NO VERDICT: {_causes(audit)[0].text}"
    if providers := mutual.providers_of(audit):
        if differing := sum(pair.differs for pair in providers.pairs):
            return f"DIFFERENT: {differing} of {len(providers.pairs)} pairs of providers differ."
        return f"NO EVIDENCE that any two of the {len(providers.providers)} providers differ."
    if watch := mutual.drift_of(audit):
        if watch.alarm:
            return f"DIFFERENT: the responses changed on {watch.change}, by more than ordinary drift."
        return "NO EVIDENCE that the responses have changed by more than ordinary drift."
    if not audit.rejects:
        return f"NO EVIDENCE that the responses differ from {_whose(audit)}."
    if audit.settings.trusted:
        return f"DIFFERENT: the responses differ from {_whose(audit)}."
    first = f"DIFFERENT: the responses do not fit {audit.settings.reference} at these settings."
    return f"{first} They point to the suspect {name}." if (name := suspects.pointed_to(audit)) else first


def opening(audit: Verdict) -> dict[str, list[str]]:
    """The sentences that follow the headline, by their label. The verdict's next command ends the last."""
    return {
        "Found": list(_found(audit)),
        "How large": list(size.sentences(audit)),
        "Ruled out": list(ruled_out.ruled_out(audit)) or ["Nothing."],
        "Not ruled out": list(ruled_out.not_ruled_out(audit)),
        NEXT: list(_next_steps(audit)),
    }


def is_in_opening(finding: Finding, audit: Verdict) -> bool:
    return finding.explains or (bool(finding.settings) and audit.verdict == "no-evidence")


def _whose(audit: Verdict) -> str:
    return f"those of {'the trusted endpoint' if audit.settings.trusted else audit.settings.reference}"


def _causes(audit: Verdict) -> list[Finding]:
    """Of there being no verdict, the most telling first."""
    causes = [finding for finding in audit.findings if finding.explains]
    return sorted(causes, key=lambda finding: [*_ADVICE, finding.name].index(finding.name))


def _found(audit: Verdict) -> Iterator[str]:
    yield _what_was_compared(audit)
    if left_out := sum(audit.missing.values()) + sum(audit.set_aside.values()):
        yield f"{left_out:,} more were missing or set aside, for the reasons given below."
    if audit.verdict is None:  # Without a rejection, the headline has the first cause.
        yield from (finding.text for finding in _causes(audit)[0 if audit.rejects else 1 :])
        yield from _where(audit)
    elif audit.rejects:
        yield "The difference is larger than chance would explain."
        yield from _where(audit)
        if audit.settings.suspects and not suspects.pointed_to(audit):
            yield "As a whole, the responses point to none of the suspects."
            yield "A substitute may be one that you did not list."
    else:
        yield f"No difference stood out from {'ordinary drift' if mutual.drift_of(audit) else 'chance'}."
        for finding in audit.findings:
            if finding.settings:
                yield f"{finding.text} The responses were tested with those settings."


def _what_was_compared(audit: Verdict) -> str:
    responses = f"{audit.n:,} responses"
    if watch := audit.series:
        responses = f"{sum(watch.responses):,} responses, up to day {len(set(watch.days))} of the series,"
    if providers := mutual.providers_of(audit):
        return (
            f"The wording of {len(providers.providers)} providers was compared, two by two, in {responses}."
        )
    if any(finding.name == "reference_days" for finding in audit.findings):
        return f"{responses} are kept, for later days to be compared with."
    if mutual.drift_of(audit):
        return f"{responses} were used to compare the endpoint with {audit.settings.reference}."
    if audit.settings.trusted:
        return f"{responses} were compared with the trusted endpoint's replies to the same prompts."
    return f"{responses} were compared with the reference: the claimed model, run locally."


def _where(audit: Verdict) -> Iterator[str]:
    if (watch := audit.series) and watch.alarm:
        yield f"The alarm was raised on {watch.alarm}. The likeliest day of the change is {watch.change}."
    if providers := mutual.providers_of(audit):
        if outliers := providers.outliers:
            yield f"Outliers, which differ from more than half of the providers: {listed(outliers)}."
        else:
            yield "None is an outlier: that takes differing from more than half of the providers."
    groups = audit.details.groups if audit.details else ()
    if differing := [f"{group.column} {group.value[:60]}" for group in groups if group.rejects]:
        others = [f"{len(differing) - _GROUPS} more groups"] if len(differing) > _GROUPS + 1 else []
        yield f"It shows in the rows of {listed([*differing[:_GROUPS], *others] if others else differing)}."


def _next_steps(audit: Verdict) -> Iterator[str]:
    if audit.verdict is None:
        yield from _toward_a_verdict(audit)
    elif audit.rejects:
        yield from _after_a_difference(audit)
    elif audit.series:
        yield "Add the next day to the series. The verdict covers all its days so far."
    else:
        yield "To catch a smaller difference, audit more responses."
        if not (audit.settings.trusted or audit.settings.suspects or mutual.providers_of(audit)):
            yield "To look for 8-bit weights, audit the endpoint with --temperature 0 --suspect q8_0."


def _toward_a_verdict(audit: Verdict) -> Iterator[str]:
    if advice := _ADVICE.get(_causes(audit)[0].name):
        yield advice
    elif audit.series and audit.rejects:
        yield "The alarm stays raised, and later days will not settle its cause."
        yield "Check the server's settings. Once they are mended, begin a series with another name."
        yield "If they are as stated, a single audit of the endpoint can tell."
    else:
        yield "Check the server's settings. If it is set up so, mend that, or state it with a flag."
        yield "If it is not, more responses or longer ones can tell."
    if audit.next_command:
        yield "Then run:"


def _after_a_difference(audit: Verdict) -> Iterator[str]:
    if audit.series:
        yield "Ask the provider what changed on that day."
        yield "The alarm stays raised. Once the cause is mended, begin a series with another name."
        return
    yield f"Confirm it with {'another --seed' if audit.traffic else 'fresh responses to other prompts'}."
    if audit.settings.trusted or mutual.providers_of(audit):
        yield "Then ask each provider which weights, system prompt and sampling settings it uses."
    else:
        yield "Then ask the provider which weights and system prompt it uses."
