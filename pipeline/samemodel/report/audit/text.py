"""An audit in words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from samemodel.decoding import ORDERS
from samemodel.exchange import ERRORS
from samemodel.report.audit import mutual
from samemodel.report.audit.known_pairs import worded_scale
from samemodel.report.content import printable
from samemodel.stats.comparison import UNIT

if TYPE_CHECKING:
    from samemodel.auditing.result import Details, Verdict
    from samemodel.stats.observed import Effect

_BINS = 10
_TRAITS = {
    "opening": ("Openings", "{!r} opens"),
    "word": ("Words", "{!r} is in"),
    "length": ("Length", "there are {} in"),
}
_UNCACHED = "Replies from a cache show nothing of today's model. Ask again with prompts that it has not seen."
_ADVICE = {  # the most telling cause first
    "replays": _UNCACHED,
    "trusted_replays": _UNCACHED,
    "missing": "A filter or a fault may depend on the response, so the rest alone could mislead.",
    "untested": "The reasons are under Set aside, below.",
    "unmatched": "Each day must repeat the prompts of the first days, at the same settings.",
    "too_few_a_day": "It takes more prompts, and several replies to each.",
    "too_few": "About 20 responses can show a large difference, and 100 or more a small one.",
}
_BLOCKS = " ▁▂▃▄▅▆▇█"


def as_lines(audit: Verdict) -> list[str]:
    """The verdict comes first."""
    facts = (f"{name + ':':<11}{fact}" for name, fact in facts_of(audit))
    matrix = mutual.matrix_lines(providers) if (providers := mutual.providers_of(audit)) else []
    return [printable(line) for line in (*conclusion(audit), "", *matrix, *facts)]


def as_html(audit: Verdict) -> str:
    first, *rest = map(escape, conclusion(audit))
    cell = '<td style="text-align: left">'
    rows = "".join(f"<tr><th>{name}</th>{cell}{escape(fact)}</td></tr>" for name, fact in facts_of(audit))
    providers = mutual.providers_of(audit)
    matrix = "<pre>" + escape("\n".join(mutual.matrix_lines(providers))) + "</pre>" if providers else ""
    return f"<p><strong>{first}</strong></p><p>{' '.join(rest)}</p>{matrix}<table>{rows}</table>"


def facts_of(audit: Verdict) -> list[tuple[str, str]]:
    settings, usage, traffic = audit.settings, audit.usage, audit.traffic
    counts = histogram(audit)
    bars = "".join(2 * _BLOCKS[int(np.ceil(8 * count / max(*counts, 1)))] for count in counts)
    spent = {"prompt": usage.prompt_tokens, "completion": usage.completion_tokens}
    tokens = " and ".join(f"{count:,} {kind}" for kind, count in spent.items() if count) + " tokens"
    facts = {
        "Target": audit.target,
        "Reference": _reference(audit),
        "Settings": _settings(audit),
        "Decoding": _decoding(audit),
        "System": settings.system_prompt,
        "Largest" if mutual.providers_of(audit) else "Effect": _effect(audit),
        "Scale": audit.effect and audit.effect.unit == UNIT and worded_scale(),
        "Tests": _tests(audit),
        "Series": _series(audit),
        **(_details(audit.details) if audit.details else {}),
        "Suspects": settings.precisions
        and f"{', '.join(settings.suspects)}; lr takes {' and '.join(settings.precisions)} for honest",
        "Share": _share(audit),
        "Queries": f"{usage.queries:,}" + f", for {tokens}" * bool(usage.prompt_tokens),
        "Set aside": "; ".join(f"{count} {reason}" for reason, count in audit.set_aside.items()),
        "Answered": _answered(audit),
        "Missing": "; ".join(f"{count} {ERRORS[name]}" for name, count in audit.missing.items()),
        "Received": usage.first_reply and re.sub(r"\.\d+", "", f"{usage.first_reply} to {usage.last_reply}"),
        "Sent now": traffic and f"{traffic.requests} requests, for the collection {traffic.collection}",
        "Faults": traffic and "; ".join(f"{count} × {fault}" for fault, count in traffic.faults.items()),
        "Ranks": audit.ranks
        and f"likelier |{bars}| less likely than the references (level if the models are the same)",
    }
    is_cleared = audit.verdict == "no-evidence"  # Then the conclusion has the settings that were named.
    notes = [
        ("Note", finding.text)
        for finding in audit.findings
        if not (finding.explains or (finding.settings and is_cleared))
    ]
    notes += [("Bad row", row) for row in (audit.details.bad_rows if audit.details else ())]
    return [*((name, str(fact)) for name, fact in facts.items() if fact), *notes]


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
    if (effect := audit.effect) and (effect.value, effect.low, effect.high) == (0, 0, 1):
        return "could not be measured on these responses"
    if audit.effect and (watch := mutual.drift_of(audit)):
        when = "from the change to the alarm" if watch.alarm else "on the last day"
        return (
            f"{_interval(audit.effect)} {when}: the {audit.effect.unit}; the tolerance is {watch.tolerance:g}"
        )
    return worded_effect(audit.effect) if audit.effect else None


def _series(audit: Verdict) -> str | None:
    if not (watch := audit.series):
        return None
    text = f"{watch.name}, day {len(set(watch.days))}, with {sum(watch.responses):,} responses in all. "
    if watch.alarm:
        return (
            f"{text}The alarm was raised on {watch.alarm}. The likeliest day of the change is {watch.change}."
            " It stays raised: once the cause is mended, begin a series with another name."
        )
    return f"{text}Alpha bounds the chance of a false alarm in {watch.horizon} days."


def _details(details: Details) -> dict[str, object]:
    differing = [
        f"{group.column} {group.value[:60]} ({_interval(group.effect)})"
        for group in details.groups
        if group.rejects
    ]
    errors = "; ".join(f"{error:.3f} from {name}'s" for name, error in details.logprob_errors.items())
    return {
        "Greedy": len(details.effects) > 1 and worded_effect(details.effects["greedy"]),
        "Near ties": _leans(details),
        "Where": _first_few(differing)
        or (details.groups and f"none of {len(details.groups)} groups stands out"),
        **{name: _carriers(details, kind) for kind, (name, _) in _TRAITS.items()},
        "Token ids": details.with_token_ids and f"the server's own, for {details.with_token_ids:,} responses",
        "Logprobs": errors and f"root mean square error of {errors}",
        "Calls": details.tool_calls
        and f"{details.invalid_tool_calls:,} of {details.tool_calls:,} tool calls break their own schema",
    }


def _leans(details: Details) -> str:
    """The suspect that fits best comes first."""
    if not (leans := sorted(details.leans.items(), key=lambda pair: -pair[1].value)):
        return ""
    if (flips := leans[0][1].flips) < 2:
        return f"{flips} went against the reference's best token, which is too few to lean any way"
    toward = "; ".join(f"{_interval(lean)} toward {name}" for name, lean in leans)
    return f"{flips} went against the reference's best token, and lean {toward}"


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


def worded_effect(effect: Effect) -> str:
    tolerance = getattr(effect, "band", 0)
    honest = f"honest rounding gives up to {tolerance:.3f}" if tolerance else "0 if there is no difference"
    return f"{_interval(effect)} {effect.unit}; {honest}"


def _interval(effect: Effect) -> str:
    high = 0.001 if 0 < effect.high < 0.001 else effect.high  # An interval must not seem to have no width.
    return f"{effect.value:.3f} [{effect.low:.3f}, {high:.3f}]"


def as_table(found: Sequence[tuple[str, Verdict | str]], alpha: float) -> str:
    """Of several endpoints, each with its verdict or its trouble."""
    width, lines = max(len(name) for name, _ in found), []
    for name, result in found:
        if isinstance(result, str):
            lines.append(f"{name:<{width}}  TROUBLE      {result}")
        else:
            word = (result.verdict or "no-verdict").replace("-", " ").upper()
            size = f"effect {_interval(result.effect)}" if result.effect else ""
            why = " ".join(finding.text for finding in result.findings if finding.explains)
            line = (
                f"{name:<{width}}  {word:<11}  {worded_p(result.p_value):<12}  n = {result.n}  {size}  {why}"
            )
            lines.append(line.rstrip())
    shared = (
        f"Each was tested at alpha = {alpha / len(found):.3g}, "
        f"so that {alpha:g} bounds the chance of any false alarm."
    )
    return "\n".join(map(printable, [*lines, "", shared]))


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
            group.model,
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


def conclusion(audit: Verdict) -> list[str]:
    alpha, reference = audit.settings.alpha, audit.settings.reference
    count = sum(audit.series.responses) if audit.series else audit.n
    test = f"({worded_p(audit.p_value)}, alpha = {alpha:g}, {count} responses)"
    if audit.verdict and (providers := mutual.providers_of(audit)):
        return mutual.of_providers(providers, test)
    if audit.verdict and (watch := mutual.drift_of(audit)):
        return mutual.of_drift(watch, alpha)
    if audit.settings.trusted:
        reference = "the trusted endpoint"
    if audit.verdict == "different" and audit.settings.trusted:
        return [
            f"DIFFERENT: the responses differ from those of {reference} {test}.",
            "This compares two endpoints, and does not say which of them serves the claimed model. Other "
            "weights cause it, and so can another system prompt or other sampling.",
        ]
    if audit.verdict == "different":
        return [
            f"DIFFERENT: the responses do not come from {reference} at these settings {test}.",
            f"An honest endpoint gets this verdict in at most about {100 * alpha:g}% of audits: confirm it "
            f"with {'another --seed' if audit.traffic else 'fresh responses to other prompts'}. "
            "Quantization, fine-tuning and other weights all cause it, and so can a hidden system prompt, "
            "or in a long audit a precision other than --dtype.",
        ]
    if audit.verdict == "no-evidence":
        return [
            f"NO EVIDENCE that the responses differ from {reference}'s {test}.",
            *(f"{x.text} The responses were tested under it." for x in audit.findings if x.settings),
            "".join(
                f"More than {np.ceil(100 * x - 1e-6):.0f}% of {name} is ruled out. "
                for name, x in audit.ruled_out.items()
                if x < 1
            )
            + "".join(f"No share of {name} is ruled out. " for name, x in audit.ruled_out.items() if x >= 1)
            + "This covers only queries at temperature 0. " * _is_greedy(audit)
            + "This compares two endpoints, and takes the trusted one at its word. " * audit.settings.trusted
            + "That is not proof: a close substitute, or one that answers few queries, can pass.",
        ]
    causes = [finding for finding in audit.findings if finding.explains]
    if audit.rejects:
        first = f"NO VERDICT: the responses differ from {reference}'s {test}, but settings could explain it."
        advice = (
            "The same weights could give this result, and so could others. If the server is set up so, mend "
            "that or state it with a flag. If not, more responses or longer ones can rule it out."
        )
    else:
        causes.sort(key=lambda finding: [*_ADVICE, finding.name].index(finding.name))
        cause, *causes = causes
        first, advice = f"NO VERDICT: {cause.text}", _ADVICE.get(cause.name, "")
    following = f"Next: {audit.next_command}" if audit.next_command else ""
    return list(filter(None, [first, *(finding.text for finding in causes), advice, following]))


def _is_greedy(audit: Verdict) -> bool:
    return bool(audit.details and audit.details.effects.keys() == {"greedy"})


def _share(audit: Verdict) -> str | None:
    if not (share := audit.share):
        return None
    if not share.fits:
        return f"none fits {share.suspect}, the likeliest suspect."
    if audit.rejects and not ("lr" in audit.tests and audit.tests["lr"].rejects):
        return "lr finds too little evidence of any suspect. A substitute may be one that you did not list."
    interval = f"95% interval {share.ci_low:.0%} to {share.ci_high:.0%}"
    if audit.verdict == "different":
        return (
            f"the likeliest suspect is {share.suspect}. If that is the substitute, it answers about "
            f"{share.q:.0%} of the queries ({interval})."
        )
    return f"if {share.suspect} answers any queries, its share has the {interval}."
