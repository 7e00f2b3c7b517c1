"""The statistics and settings of an audit, which stand below its opening."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from samemodel.decoding import ORDERS
from samemodel.exchange import ERRORS
from samemodel.report.audit import mutual, suspects
from samemodel.report.audit.opening import is_in_opening
from samemodel.report.audit.size import is_measured
from samemodel.report.content import listed
from samemodel.stats.near_ties import TOLERANCE, Lean

if TYPE_CHECKING:
    from samemodel.auditing.result import Details, Verdict
    from samemodel.stats.observed import Effect

_BINS = 10
_TRAITS = {
    "opening": ("Openings", "{!r} opens"),
    "word": ("Words", "{!r} is in"),
    "length": ("Length", "there are {} in"),
}
_BLOCKS = " ▁▂▃▄▅▆▇█"


def facts_of(audit: Verdict) -> list[tuple[str, str]]:
    settings, usage, traffic = audit.settings, audit.usage, audit.traffic
    counts = histogram(audit)
    bars = "".join(2 * _BLOCKS[int(np.ceil(8 * count / max(*counts, 1)))] for count in counts)
    spent = {"prompt": usage.prompt_tokens, "completion": usage.completion_tokens}
    tokens = " and ".join(f"{count:,} {kind}" for kind, count in spent.items() if count) + " tokens"
    facts = {
        "Result": _result(audit),
        "Tests": _tests(audit),
        "Largest" if mutual.providers_of(audit) else "Effect": _effect(audit),
        "Near ties": _leans(audit),
        "Share": _share(audit),
        **(_details(audit.details) if audit.details else {}),
        "Ranks": audit.ranks and f"likelier |{bars}| less likely (level if the models are the same)",
        "Target": audit.target,
        "Reference": _reference(audit),
        "Settings": _settings(audit),
        "Decoding": _decoding(audit),
        "System": settings.system_prompt,
        "Suspects": settings.precisions
        and f"{', '.join(settings.suspects)}; lr takes {' and '.join(settings.precisions)} for honest",
        "Queries": f"{usage.queries:,}" + f", for {tokens}" * bool(usage.prompt_tokens),
        "Set aside": "; ".join(f"{count} {reason}" for reason, count in audit.set_aside.items()),
        "Answered": _answered(audit),
        "Missing": "; ".join(f"{count} {ERRORS[name]}" for name, count in audit.missing.items()),
        "Received": usage.first_reply and re.sub(r"\.\d+", "", f"{usage.first_reply} to {usage.last_reply}"),
        "Sent now": traffic and f"{traffic.requests} requests, for the collection {traffic.collection}",
        "Faults": traffic and "; ".join(f"{count} × {fault}" for fault, count in traffic.faults.items()),
    }
    notes = [("Note", finding.text) for finding in audit.findings if not is_in_opening(finding, audit)]
    notes += [("Bad row", row) for row in (audit.details.bad_rows if audit.details else ())]
    return [*((name, str(fact)) for name, fact in facts.items() if fact), *notes]


def _result(audit: Verdict) -> str:
    """The test of drift has one level, and so no p-value."""
    alpha, watch = f"alpha = {audit.settings.alpha:g}", audit.series
    level = alpha if mutual.drift_of(audit) else f"{worded_p(audit.p_value)}, {alpha}"
    if not watch:
        return f"{level}, {audit.n:,} responses"
    return f"{level} over {watch.horizon} days, {sum(watch.responses):,} responses in the series {watch.name}"


def _settings(audit: Verdict) -> str:
    settings, temperatures = audit.settings, {group["temperature"] for group in audit.settings.decoding}
    temperature = (
        f"temperature {settings.temperature:g}" if len(temperatures) == 1 else "several temperatures"
    )
    asked = f"{settings.api} API, {temperature if temperatures else 'no temperature stated'}"
    if audit.tests.keys() & {"wording", "drift"}:
        return f"{asked}, seed {settings.seed}"
    if not settings.m:
        return f"{asked}, at most {settings.max_new_tokens:,} tokens of a response read"
    return (
        f"{asked}, {settings.max_new_tokens} tokens, {settings.m} references a prompt, seed {settings.seed}"
    )


def _reference(audit: Verdict) -> str:
    settings = audit.settings
    weights = f"at {settings.revision[:12]}, in {settings.dtype}"
    if not settings.trusted:
        return f"{settings.reference} {weights}" if settings.revision else settings.reference
    scored = f"; scored by {settings.scorer} {weights}" if settings.scorer else ""
    return f"{settings.reference}, with {len(audit.references)} trusted replies{scored}"


def _tests(audit: Verdict) -> str | None:
    """A lone test's "passes" would read as the verdict that was withheld."""
    if len(audit.tests) == 1 and not (audit.verdict or audit.rejects):
        return None
    return "; ".join(
        f"{_test(name)} {'rejects' if x.rejects else 'passes'}" for name, x in audit.tests.items()
    )


def _test(name: str) -> str:
    """A part's own name, as in `near_ties: q8_0 rejects`, would read as if that suspect were rejected."""
    test, _, suspect = name.partition(": ")
    return f"{test} (suspecting {suspect})" if suspect else test


def _effect(audit: Verdict) -> str | None:
    if isinstance(audit.effect, Lean):  # It stands beside the other suspects', under Near ties.
        return None
    if audit.effect and not is_measured(audit.effect):
        return "could not be measured on these responses"
    return _worded_effect(audit.effect) if audit.effect else None


def _leans(audit: Verdict) -> str | None:
    leans = suspects.leans(audit)
    if not (toward := [f"{worded_interval(x)} toward {name}" for name, x in leans.items() if is_measured(x)]):
        return None
    return (
        f"the runners-up that were served lean {listed(toward)}, in standard deviations; "
        f"honest rounding gives up to {TOLERANCE:g}"
    )


def _share(audit: Verdict) -> str | None:
    if not (share := audit.share):
        return None
    if not share.fits:
        return f"none fits {share.suspect}, the likeliest suspect"
    return (
        f"if {share.suspect}, the likeliest suspect, answers any queries, "
        f"its share has the 95% interval {share.ci_low:.0%} to {share.ci_high:.0%}"
    )


def _details(details: Details) -> dict[str, object]:
    differing = [
        f"{group.column} {group.value[:60]} ({worded_interval(group.effect)})"
        for group in details.groups
        if group.rejects
    ]
    errors = "; ".join(f"{error:.3f} from {name}'s" for name, error in details.logprob_errors.items())
    return {
        "Greedy": len(details.effects) > 1 and _worded_effect(details.effects["greedy"]),
        "Where": _first_few(differing)
        or (details.groups and f"none of {len(details.groups)} groups stands out"),
        **{name: _carriers(details, kind) for kind, (name, _) in _TRAITS.items()},
        "Token ids": details.with_token_ids and f"the server's own, for {details.with_token_ids:,} responses",
        "Logprobs": errors and f"root mean square error of {errors}",
        "Calls": details.tool_calls
        and f"{details.invalid_tool_calls:,} of {details.tool_calls:,} tool calls break their own schema",
    }


def _carriers(details: Details, kind: str) -> str:
    if not (carriers := [carrier for carrier in details.carriers if carrier.kind == kind][:3]):
        return ""
    first, *others = carriers
    worded = (
        f"{_TRAITS[kind][1].format(first.text)} {first.target_share:.0%} of the target's replies and "
        f"{first.reference_share:.0%} of the trusted ones"
    )
    return "; ".join(
        [worded, *(f"{x.text!r} {x.target_share:.0%} and {x.reference_share:.0%}" for x in others)]
    )


def _worded_effect(effect: Effect) -> str:
    tolerance = getattr(effect, "band", 0)
    honest = f"; honest rounding gives up to {tolerance:.3f}" if tolerance else ""
    return f"{worded_interval(effect)} {effect.unit}{honest}"


def worded_interval(effect: Effect) -> str:
    high = 0.001 if 0 < effect.high < 0.001 else effect.high  # An interval must not seem to have no width.
    return f"{effect.value:z.3f} [{effect.low:z.3f}, {high:z.3f}]"


def _decoding(audit: Verdict) -> str | None:
    """The rows' own settings, if there is more to them than one temperature."""
    groups = audit.settings.decoding
    worded = [
        f"{group['queries']} with "
        + ", ".join(f"{name} {x:g}" for name, x in group.items() if name not in ("queries", *ORDERS))
        + "".join(f", in {server}'s order" for name, server in ORDERS.items() if name in group)
        for group in groups
    ]
    return _first_few(worded) if sum(map(len, groups)) > 2 else None


def _answered(audit: Verdict) -> str:
    worded = []
    for group in audit.answered_by:
        said = (
            group.model or "an unnamed model",
            group.provider and f"at {group.provider}",
            group.system_fingerprint and f"({group.system_fingerprint})",
        )
        worded.append(f"{group.replies} by " + " ".join(part[:100] for part in said if part))
    return _first_few(worded)


def _first_few(items: list[str]) -> str:
    return "; ".join(items[:6]) + f"; and {len(items) - 6} more, in the JSON" * (len(items) > 6)


def worded_p(value: float) -> str:
    return "p < 1e-6" if value < 1e-6 else f"p = {value:.2g}"


def histogram(audit: Verdict) -> list[int]:
    return np.histogram(audit.ranks, _BINS, range=(0, 1))[0].tolist()
