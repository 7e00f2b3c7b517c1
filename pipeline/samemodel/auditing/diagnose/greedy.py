"""Testing the weights apart from the sampler, by replies at temperature 0.

A temperature or a truncation cannot change the best token. So greedy replies show the server's penalties
clearly, and whatever is left under those is not the sampler's doing.
"""

from dataclasses import replace

from samemodel.auditing.diagnose.alternatives import Sample
from samemodel.auditing.result import Finding
from samemodel.auditing.sources.probes import GREEDY_TOKENS
from samemodel.auditing.sources.protocol import Source
from samemodel.decoding import GREEDY, ORDERS, PENALTIES
from samemodel.exchange import Exchange
from samemodel.models.serving.configuration import Configuration, worded

_FEWEST = 10  # greedy replies
_CLEARLY = 2  # times the tolerance for rounding, since a fitted penalty is only near the server's


def against_greedy_replies(
    fitted: Configuration, sample: Sample, source: Source, checks: Exchange
) -> tuple[Configuration | None, list[Finding]]:
    """What is left of a configuration that fits the sample, and what the greedy replies show."""
    stated = sample.stated
    is_greedy = stated.temperature < GREEDY
    if not (greedy := sample if is_greedy else _asked_greedily(sample, source)):
        return fitted, []
    greedy, count = greedy.with_penalties(), len(greedy.rows)
    if not greedy.passes(_CLEARLY):
        if checks.temperature_check != "heeded":
            return fitted, []
        text = (
            f"Alone, the responses could pass for {worded(fitted.changes(stated))}. But {count} replies at "
            "temperature 0 do not fit the reference under any penalty. So sampling is not the cause."
        )
        return None, [Finding("greedy_replies", text)]
    named = stated if is_greedy else replace(fitted, temperature=stated.temperature)
    if fitted.decoding.penalises or greedy.stated.decoding.penalises:
        named = named.replacing({x: getattr(greedy.stated.decoding, x) for x in (*PENALTIES, *ORDERS)})
    changes = named.changes(stated)
    if is_greedy:
        fitted = named
    if not (changes and greedy.passes()):
        return (fitted if fitted != stated else None), []
    text = (
        f"The server seems to apply {worded(changes)}, which was not asked for. "
        f"With that, {count} replies at temperature 0 fit the reference's own weights."
    )
    return fitted, [Finding("greedy_replies", text, settings=changes)]


def _asked_greedily(sample: Sample, source: Source) -> Sample | None:
    answered = [reply for reply in source.ask_greedily(sample.least_certain()) if reply.greedy_response]
    # A server that ignores the temperature and has one seed only gives the sampled responses again.
    echoes = sum((x.greedy_response or "").strip().startswith((x.response or "").strip()) for x in answered)
    if len(answered) < _FEWEST or echoes > 0.8 * len(answered):
        return None
    replies = [
        replace(
            reply,
            response=reply.greedy_response,
            temperature=0,
            reasoning=None,
            tool_calls=None,
            token_ids=None,
            logprobs=None,
        )
        for reply in answered
    ]
    greedy = Sample.alike(replies, sample.weights, GREEDY_TOKENS)
    return greedy if len(greedy.rows) >= _FEWEST else None
