"""An audit by the test of tokens: one pass over each response, and no sampled references."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from samemodel.auditing import against_suspects, explain
from samemodel.auditing.endpoint import Live
from samemodel.auditing.forcing import GREEDY, MAX_TOKENS, Reading
from samemodel.auditing.readings import LeftOut, Readings
from samemodel.auditing.reference import Reference
from samemodel.auditing.rivals import FITTING, tested
from samemodel.auditing.settings import require_enough, require_same
from samemodel.auditing.spelling import Speller
from samemodel.auditing.token_rivals import TokenRivals
from samemodel.auditing.tool_calls import are_valid
from samemodel.auditing.verdict import Answerer, Details, Effect, Finding, Group, Marked, Part, Usage, Verdict
from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.inputs.logs import Entry, Log, Skipped
from samemodel.inputs.responses import with_shared_system_prompt
from samemodel.stats.tokens import above_zero, mean_a_token, share_ruled_out

MAX_GROUPS = 1000
_SMALLEST_GROUP, _SHOWN = 10, 5  # responses
_KINDS = {"tokens", "greedy"}  # of row, each with its own test
_NARROW, _NARROW_LEVEL = 0.02, 0.001  # nats a token under the band; the p-value that shows it
_UNANSWERED = ("failed", "rejected")  # A response that is missing in any other way may depend on its text.


def asked_of(log: Log, flags: Exchange) -> Exchange:
    """The flags, with the API that the log's first rows record. A temperature is only for rows with none."""
    first = [each.exchange for each in islice(log, 100) if isinstance(each, Entry)]
    if shared := {each.system_prompt for each in with_shared_system_prompt(first)} - {None}:
        require_same("system_prompt", flags.system_prompt, shared, log.name)
        flags = replace(flags, system_prompt=None)  # Each row brings its own.
    api = flags.api or next((each.api for each in first if each.api), None)
    return replace(flags, api=api, temperature=flags.temperature or None)


def judge(source: Log | Live, reference: Reference, flags: Exchange, n: int | None) -> Verdict:
    runner, config = reference.runner, reference.runner.config
    log: Iterable[Entry | Skipped]
    if isinstance(source, Live):
        asked = source.answer(source.queries(reference), runner.progress, logprobs=True)
        log = [
            Entry(f"query {i}", x, {"day": (x.received or "")[:10], "provider": x.provider or ""})
            for i, x in enumerate(asked, 1)
        ]
    else:
        log, asked = source, []
    recorded = _recorded(log, flags, source.name)
    usual = flags.temperature if flags.temperature is not None or recorded - {None} else config.temperature
    readings, left_out = Readings(log, reference, usual, flags.max_tokens, n, flags.template_date), LeftOut()
    replies, labels = [], set[tuple[str, str]]()
    for entry in readings.entries(left_out):
        replies.append(_account(entry.exchange))
        labels.update(entry.labels.items())
    if len(labels) > MAX_GROUPS:
        raise UserError(f"The rows fall in over {MAX_GROUPS:,} groups. Give --by a column with fewer values.")
    _require(len(replies), source.name, left_out)
    reference.check_loads()

    scored = _Scored.of(readings, len(replies), left_out)
    _require(len(rows := scored.rows), source.name, left_out)
    compared = against_suspects.compare(readings, len(replies))
    withheld = (
        len(replies) - len(rows) + sum(x for name, x in left_out.missing.items() if name not in _UNANSWERED)
    )
    pvalues = {
        str(kind): _pvalue(own, withheld / len(rows)) for kind, own in rows.groupby("kind", sort=False)
    }
    pvalues |= {
        f"logprobs: {name}": above_zero(np.array(x.nearer)) for name, x in compared.items() if x.nearer
    }
    groups = _groups(rows, withheld / len(rows))
    shares = dict.fromkeys(pvalues, 1 / len(pvalues) / (2 if groups else 1))
    if groups:
        pvalues["groups"], shares["groups"] = groups[0].p_value, 0.5
    parts = {name: Part(p, shares[name], p / shares[name] <= config.alpha) for name, p in pvalues.items()}
    pvalue = min(1, *(p / shares[name] for name, p in pvalues.items()))

    findings = list(filter(None, [explain.prompt_tokens(rows)]))
    sampled = rows[rows["kind"] == "tokens"]
    narrow = above_zero((-sampled["excess"] - sampled["band"] - _NARROW * sampled["tokens"]).to_numpy())
    if pvalue <= config.alpha or narrow <= _NARROW_LEVEL:
        rejecting = {name for name, part in parts.items() if part.rejects}
        findings = _explained(readings, findings, explain.prompt_gap(rows), rejecting, groups)
    if pvalue > config.alpha and narrow <= min(_NARROW_LEVEL, config.alpha):
        text = "The tokens are likelier than the reference's own, as with a lower temperature or a hidden cut"
        findings.append(Finding("narrow_sampling", f"{text}. That could hide other weights.", True))
        pvalue = narrow
    errors = {"reference": rows["error"].dropna(), **{name: x.errors for name, x in compared.items()}}
    return Verdict(
        target=source.name,
        p_value=pvalue,
        least_p_value=pvalue if withheld <= 0.1 * len(rows) else 0,
        tests=parts,
        share=None,
        ranks=(),
        missing=dict(left_out.missing),
        findings=tuple(findings),
        settings=replace(
            reference.settings(list(compared), replies),
            m=0,
            max_new_tokens=flags.max_tokens or MAX_TOKENS,
            precisions=(),
        ),
        usage=replace(Usage.of(replies), queries=len(replies) + left_out.missing.total()),
        set_aside=dict(left_out.set_aside + (source.set_aside if isinstance(source, Live) else Counter())),
        answered_by=Answerer.of(replies),
        ruled_out={name: share_ruled_out(np.array(x.ratios), config.alpha) for name, x in compared.items()},
        details=Details(
            effects={str(kind): _effect(own) for kind, own in rows.groupby("kind", sort=False)},
            groups=groups,
            surprising=scored.surprising,
            with_token_ids=int(rows["has_ids"].sum()),
            tool_calls=scored.calls.total(),
            invalid_tool_calls=scored.calls[False],
            logprob_errors={name: float(np.sqrt(np.mean(x))) for name, x in errors.items() if len(x)},
            bad_rows=left_out.bad_rows,
        ),
        exchanges=tuple(asked),
    )


def _recorded(log: Iterable[Entry | Skipped], flags: Exchange, source: str) -> set[float | None]:
    """The rows' temperatures. That flag may stand for the rows that have none, and no other may differ."""
    temperatures = set()
    for row in (each.exchange for each in log if isinstance(each, Entry)):
        temperatures.add(row.temperature)
        require_same("template_date", flags.template_date, {row.template_date}, source)
    if None not in temperatures:
        require_same("temperature", flags.temperature, temperatures, source)
    return temperatures


@dataclass(frozen=True)
class _Scored:
    rows: pd.DataFrame  # a few numbers for each response, and a column "by NAME" for each label
    surprising: list[Marked]
    calls: Counter[bool]  # by whether they fit their schema

    @classmethod
    def of(cls, readings: Readings, total: int, left_out: LeftOut) -> "_Scored":
        reference, rows, calls = readings.reference, [], Counter[bool]()
        speller, most = Speller(reference.codec), list[tuple[float, int, Entry, Reading]]()
        reference.runner.progress(title := f"Scoring {total:,} responses", 0)
        for done, (entry, reading) in enumerate(readings.under(reference.model), start=1):
            reference.runner.progress(title, done / total)
            calls.update(are_valid(reply := entry.exchange))
            if not (counted := reading.counted):
                left_out.set_aside[reading.set_aside or "with no token that counts"] += 1
                continue
            error = against_suspects.errors(reply, reading, speller)
            rows.append(
                {"kind": _kind(reply), "excess": sum(counted)}
                | {"band": reading.band, "tokens": len(counted), "has_ids": reading.are_sampled}
                | {
                    "error": np.square(error).mean() if len(error) else np.nan,
                    "prompt_tokens": reply.prompt_tokens or 0,
                }
                | {"reference_prompt_tokens": readings.prompt_tokens(reply) if reply.prompt_tokens else 0}
                | {f"by {name}": value for name, value in entry.labels.items()}
            )
            most = heapq.nlargest(
                _SHOWN, [*most, (sum(counted) / np.sqrt(len(counted)), -done, entry, reading)]
            )
        return cls(
            pd.DataFrame(rows), [_marked(entry, reading, speller) for *_, entry, reading in most], calls
        )


def _pvalue(rows: pd.DataFrame, withheld: float) -> float:
    """Responses that were withheld, so many for each of these, count as low as any."""
    scores = (rows["excess"] - rows["band"]).to_numpy()
    return above_zero(np.append(scores, [scores.min()] * round(withheld * len(scores))))


def _effect(rows: pd.DataFrame) -> Effect:
    tokens = rows["tokens"].to_numpy()
    return Effect(
        *mean_a_token(rows["excess"].to_numpy(), tokens),
        float(rows["band"].sum() / tokens.sum()),
        int(tokens.sum()),
        len(rows),
    )


def _groups(rows: pd.DataFrame, withheld: float) -> list[Group]:
    """Those of each column that divides the rows, the most telling first."""
    found = [
        Group(column.removeprefix("by "), str(value), _effect(own), _pvalue(own, withheld))
        for column in rows.columns[rows.columns.str.startswith("by ")]
        for value, own in rows.groupby(column)
        if _SMALLEST_GROUP <= len(own) < len(rows)
    ]
    found.sort(key=lambda each: each.p_value)
    return [replace(each, p_value=min(1, each.p_value * len(found))) for each in found]


def _explained(
    readings: Readings, signs: list[Finding], gap: int | None, rejecting: set[str], groups: list[Group]
) -> list[Finding]:
    """Rivals are tried where the rejection lies: in its clearest group, and then in all rows of its kind."""
    kinds = rejecting & _KINDS or _KINDS

    def is_in(group: Group | None, entry: Entry) -> bool:
        return _kind(entry.exchange) in kinds and (not group or entry.labels.get(group.column) == group.value)

    readings.reference.runner.progress(FITTING, None)
    places = [groups[0], None] if "groups" in rejecting else [None]
    tried = list(filter(None, (TokenRivals.of(readings, partial(is_in, each)) for each in places)))
    if fitted := next(filter(None, (each.fitted() for each in tried)), None):
        return [*signs, fitted]
    return [
        tested(sign, explains=any(each.prompted(gap) for each in tried)) if sign.name == "template" else sign
        for sign in signs
    ]


def _kind(reply: Exchange) -> str:
    return "greedy" if (reply.temperature or 0) < GREEDY else "tokens"


def _marked(entry: Entry, reading: Reading, speller: Speller) -> Marked:
    prompt = str(Conversation.of(entry.exchange.prompt).messages[-1].get("content"))
    pairs = zip(reading.tokens[:200], reading.excesses, strict=False)
    return Marked(
        entry.place.rpartition(", ")[2],
        prompt[-300:],
        [(speller.texts[token], excess or 0) for token, excess in pairs],
    )


def _account(reply: Exchange) -> Exchange:
    """Without its texts, so that memory hardly grows with the log."""
    return replace(
        reply, prompt="", response=None, reasoning=None, tool_calls=None, token_ids=None, logprobs=None
    )


def _require(count: int, name: str, left_out: LeftOut) -> None:
    try:
        require_enough(
            count, None, name, left_out.set_aside + Counter({"with no response": left_out.missing.total()})
        )
    except UserError as error:
        raise UserError("\n".join([str(error), *left_out.bad_rows[:3]])) from None
