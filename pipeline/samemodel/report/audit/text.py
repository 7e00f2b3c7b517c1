"""An audit in words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from samemodel.exchange import ERRORS
from samemodel.report.content import printable

if TYPE_CHECKING:
    from samemodel.auditing.verdict import Details, Effect, Verdict

_BINS = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"


def as_lines(audit: Verdict) -> list[str]:
    """The verdict comes first."""
    facts = (f"{name + ':':<11}{fact}" for name, fact in facts_of(audit))
    return [printable(line) for line in (*conclusion(audit), "", *facts)]


def as_html(audit: Verdict) -> str:
    first, second = map(escape, conclusion(audit))
    cell = '<td style="text-align: left">'
    rows = "".join(f"<tr><th>{name}</th>{cell}{escape(fact)}</td></tr>" for name, fact in facts_of(audit))
    return f"<p><strong>{first}</strong></p><p>{second}</p><table>{rows}</table>"


def facts_of(audit: Verdict) -> list[tuple[str, str]]:
    settings, usage, traffic = audit.settings, audit.usage, audit.traffic
    counts = histogram(audit)
    bars = "".join(2 * _BLOCKS[int(np.ceil(8 * count / max(*counts, 1)))] for count in counts)
    tokens = f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"
    facts = {
        "Target": audit.target,
        "Reference": _reference(audit),
        "Settings": _settings(audit),
        "Decoding": _decoding(audit),
        "System": settings.system_prompt,
        "Tests": "; ".join(
            f"{name} {worded_p(part.p_value)}, {'rejects' if part.rejects else 'passes'} at level "
            f"{part.share_of_alpha * settings.alpha:g}"
            for name, part in audit.tests.items()
        ),
        "Series": _series(audit),
        **(_details(audit.details) if audit.details else {}),
        "Suspects": settings.precisions
        and f"{', '.join(settings.suspects)}; lr takes {' and '.join(settings.precisions)} for honest",
        "Share": _share(audit),
        "Queries": f"{usage.queries}, for {tokens if usage.prompt_tokens else 'an unknown number of tokens'}",
        "Set aside": "; ".join(f"{count} {reason}" for reason, count in audit.set_aside.items()),
        "Answered": _answered(audit),
        "Missing": "; ".join(f"{count} {ERRORS[name]}" for name, count in audit.missing.items()),
        "Received": usage.first_reply and re.sub(r"\.\d+", "", f"{usage.first_reply} to {usage.last_reply}"),
        "Sent now": traffic and f"{traffic.requests} requests, for the collection {traffic.collection}",
        "Faults": traffic and "; ".join(f"{count} × {fault}" for fault, count in traffic.faults.items()),
        "Ranks": audit.ranks
        and f"likelier |{bars}| less likely than the references (level if the models are the same)",
    }
    notes = [("Set-up" if x.explains else "Note", x.text) for x in audit.findings if x.name != "too_long"]
    notes += [("Bad row", each) for each in (audit.details.bad_rows if audit.details else ())]
    return [*((name, str(fact)) for name, fact in facts.items() if fact), *notes]


def _settings(audit: Verdict) -> str:
    settings = audit.settings
    if audit.details:
        return f"{settings.api} API, each row's own temperature, up to {settings.max_new_tokens:,} tokens"
    asked = f"{settings.api} API, temperature {settings.temperature:g}, {settings.max_new_tokens} tokens"
    return f"{asked}, {settings.m} references a prompt, seed {settings.seed}"


def _reference(audit: Verdict) -> str:
    settings = audit.settings
    weights = f"at {settings.revision[:12]}, in {settings.dtype}"
    if not settings.trusted:
        return f"{settings.reference} {weights}"
    scored = f"; scored by {settings.scorer} {weights}" if settings.scorer else ""
    return f"{settings.reference}, a trusted endpoint{scored}"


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
    effects, clearest = details.effects, [each for each in details.groups[:3] if each.p_value < 0.5]
    errors = "; ".join(f"{error:.3f} from {name}'s" for name, error in details.logprob_errors.items())
    return {
        "Effect": "tokens" in effects and f"excess surprisal of {worded_effect(effects['tokens'])}",
        "Greedy": "greedy" in effects and f"behind the best logit by {worded_effect(effects['greedy'])}",
        "Where": "; ".join(
            f"{x.column} {x.value[:60]}: {x.effect.nats:.3f}, {worded_p(x.p_value)}" for x in clearest
        )
        or (details.groups and f"none of {len(details.groups)} groups stands out"),
        "Token ids": details.with_token_ids and f"the server's own, for {details.with_token_ids:,} responses",
        "Logprobs": errors and f"root mean square error of {errors}",
        "Calls": details.tool_calls
        and f"{details.invalid_tool_calls:,} of {details.tool_calls:,} tool calls break their own schema",
    }


def worded_effect(effect: Effect) -> str:
    return (
        f"{effect.nats:.3f} [{effect.ci_low:.3f}, {effect.ci_high:.3f}] nats a token, over {effect.tokens:,} "
        f"tokens; honest rounding gives up to {effect.band:.3f}"
    )


def as_table(found: Sequence[tuple[str, Verdict | str]], alpha: float) -> str:
    """Of several endpoints, each with its verdict or its trouble."""
    width, lines = max(len(name) for name, _ in found), []
    for name, each in found:
        if isinstance(each, str):
            lines.append(f"{name:<{width}}  TROUBLE      {each}")
        else:
            word = (each.verdict or "no-verdict").replace("-", " ").upper()
            why = " ".join(finding.text for finding in each.findings if finding.explains)
            line = f"{name:<{width}}  {word:<11}  {worded_p(each.p_value):<12}  n = {each.n}  {why}"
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
        f"{each['queries']} with "
        + ", ".join(f"{name} {x:g}" for name, x in each.items() if name != "queries")
        for each in groups
    ]
    return _first_few(worded) if sum(map(len, groups)) > 2 else None


def _answered(audit: Verdict) -> str:
    worded = []
    for each in audit.answered_by:
        said = (
            each.model,
            each.provider and f"at {each.provider}",
            each.system_fingerprint and f"({each.system_fingerprint})",
        )
        worded.append(f"{each.replies} by " + " ".join(part[:100] for part in said if part))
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
    if audit.settings.trusted:
        reference = f"the trusted endpoint ({reference})"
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
            "".join(
                f"More than {np.ceil(100 * x - 1e-6):.0f}% of {name} is ruled out. "
                for name, x in audit.ruled_out.items()
                if x < 1
            )
            + "".join(f"No share of {name} is ruled out. " for name, x in audit.ruled_out.items() if x >= 1)
            + "This compares two endpoints, and takes the trusted one at its word. " * audit.settings.trusted
            + "That is not proof: a close substitute, or one that answers few queries, can pass.",
        ]
    if audit.rejects:
        return [
            f"NO VERDICT: the responses differ from {reference}'s {test}, but the set-up could explain it.",
            "The same weights could give this result, and so could others. If the endpoint is set up as "
            "below, mend that and audit again. If not, more responses (-n) or longer ones (--max-tokens) "
            "can rule it out.",
        ]
    least, most = worded_p(audit.least_p_value), worded_p(audit.p_value)
    return [
        f"NO VERDICT: {sum(audit.missing.values())} of {audit.usage.queries} queries have no response, "
        "and they could decide the test.",
        f"Depending on them, the result is anything from {least} to {most}."
        + (
            " The same command tries the failed ones again."
            if audit.traffic and "failed" in audit.missing
            else ""
        )
        + (" They weigh less in an audit without --suspect." if "lr" in audit.tests else ""),
    ]


def _share(audit: Verdict) -> str | None:
    if not (share := audit.share):
        return None
    if not share.fits:
        return f"none fits {share.suspect}, the likeliest suspect."
    if audit.rejects and not audit.tests["lr"].rejects:
        return "lr finds too little evidence of any suspect. A substitute may be one that you did not list."
    interval = f"95% interval {share.ci_low:.0%} to {share.ci_high:.0%}"
    if audit.verdict == "different":
        return (
            f"the likeliest suspect is {share.suspect}. If that is the substitute, it answers about "
            f"{share.q:.0%} of the queries ({interval})."
        )
    return f"if {share.suspect} answers any queries, its share has the {interval}."
