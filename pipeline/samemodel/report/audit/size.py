"""How large a difference is, in plain words, and beside what the same model would give."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from samemodel.report.audit import mutual, suspects
from samemodel.report.audit.known_pairs import worded_scale
from samemodel.stats import comparison
from samemodel.stats.hypothesis import rank_unit
from samemodel.stats.near_ties import Lean
from samemodel.stats.tokens import UNITS, Excess

if TYPE_CHECKING:
    from samemodel.auditing.result import Verdict
    from samemodel.stats.observed import Effect

_HIGHER = {  # what it means for a response to rank above another
    rank_unit("log_rank"): "uses less likely tokens",
    rank_unit("surprise"): "is less likely as a whole",
    rank_unit("distance"): "has more unusual wording",
    rank_unit("likelihood_ratio"): "is more like the suspect's",
}
_BESIDE = {UNITS["tokens"]: "one of the reference's own", UNITS["greedy"]: "the reference's first choice"}


def is_measured(effect: Effect) -> bool:
    if isinstance(effect, Lean):
        return effect.flips > 1
    return (effect.value, effect.low, effect.high) != (0, 0, 1)


def sentences(audit: Verdict) -> Iterator[str]:
    effect = audit.effect
    if not effect or not (audit.verdict or audit.rejects):
        yield "Not known."
        return
    if watch := mutual.drift_of(audit):
        when = "From the change to the alarm" if watch.alarm else "On the last day"
        yield from _of_wording(effect, f"{when}, the wording differs from the first days'")
        yield f"Up to {watch.tolerance:g} is taken for ordinary drift."
        return
    if audit.series:
        yield "This is measured on the responses that were just added."
    if audit.details and any(group.rejects for group in audit.details.groups):
        yield "This is the average over all rows. Each group that differs has its own size, below."
    if not isinstance(effect, Lean):
        yield from _of_effect(effect, audit)
        if audit.rejects and effect.low <= getattr(effect, "band", 0) and effect.high >= 0:
            yield "This average alone does not show the difference, which may lie in only some responses."
    yield from _of_near_ties(audit)
    if audit.verdict and (share := suspects.share_found(audit)):
        value, likely = _worded(".0%", share.q, share.ci_low, share.ci_high)
        yield f"If {share.suspect} is the substitute, it answers about {value} of the queries{likely}."


def _of_effect(effect: Effect, audit: Verdict) -> Iterator[str]:
    if effect.unit == comparison.UNIT:
        has_several = (providers := mutual.providers_of(audit)) and len(providers.pairs) > 1
        subject = "The two furthest apart differ" if has_several else "The wording differs"
        yield from _of_wording(effect, subject)
        yield f"For scale, {worded_scale()}."
    elif isinstance(effect, Excess):
        yield from _of_tokens(effect)
    else:
        yield from _of_ranks(effect, "the trusted endpoint" if audit.settings.trusted else "the reference")


def _of_wording(effect: Effect, subject: str) -> Iterator[str]:
    if not is_measured(effect):
        yield "It could not be measured on these responses."
        return
    value, likely = _worded(".3f", effect.value, effect.low, max(effect.high, 0.001))
    yield f"{subject} by {value}{likely}."
    yield "Here 0 is the same use of words, and 1 is no word in common."


def _of_ranks(effect: Effect, other: str) -> Iterator[str]:
    """A half plus the shift is the share of pairs in which the response ranks higher. A tie counts half."""
    shares = (min(max(0.5 + shift, 0), 1) for shift in (effect.value, effect.low, effect.high))
    value, likely = _worded(".0%", *shares)
    higher = _HIGHER.get(effect.unit, "has a higher score")
    yield f"Set beside a response of {other}, one of these {higher} in {value} of cases{likely}."
    yield "The same model gives 50%. The largest possible difference gives 0% or 100%."


def _of_tokens(effect: Excess) -> Iterator[str]:
    """The value is a mean loss of log-probability, so its exponential is a ratio of probabilities."""
    if beside := _BESIDE.get(effect.unit):
        value, likely = _worded(".1%", *(math.exp(-loss) for loss in (effect.value, effect.high, effect.low)))
        yield f"On average, a token in these responses is about {value} as likely as {beside}{likely}."
        yield f"The same model gives 100%. An honest server's rounding can give {math.exp(-effect.band):.1%}."
    else:
        value, likely = _worded(".3g", effect.value, effect.low, effect.high)
        yield "The log-probabilities that the server reports were set beside a suspect's and the reference's."
        yield f"The suspect's squared error is smaller by {value} a response{likely}."
        yield "The same model gives 0 or less."


def _of_near_ties(audit: Verdict) -> Iterator[str]:
    if not (leans := suspects.leans(audit)):
        return
    name = named if (named := suspects.pointed_to(audit)) in leans else next(iter(leans))
    lean = leans[name]
    yield (
        "Where the reference's best tokens almost tie, the responses took a runner-up "
        f"{'once' if lean.flips == 1 else f'{lean.flips:,} times'}."
    )
    if is_measured(lean):
        value, likely = _worded(".2f", lean.value, lean.low, lean.high)
        yield f"Those choices match {name} with a score of {value}{likely}."
        yield f"An honest server scores about 0, and one that serves {name} about 1."
    else:
        yield "That is too few to match with a suspect."


def _worded(form: str, value: float, low: float, high: float) -> tuple[str, str]:
    """A value and its 95% interval. One of no width, as when all responses tie, would claim too much."""
    return f"{value:z{form}}", f" (likely range {low:z{form}} to {high:z{form}})" if low < high else ""
