"""What a suspect adds to the test of tokens: a bound on its share, and a test of the log-probabilities.

Two roundings of one model are equally near it, but their errors are uncorrelated. So log-probabilities show
which of the two served, where no test of text can.
"""

from dataclasses import dataclass, field

import numpy as np

from samemodel.auditing.forcing import GREEDY, Reading
from samemodel.auditing.readings import Readings
from samemodel.auditing.spelling import Speller
from samemodel.exchange import Exchange
from samemodel.jobs.plan.suspects import as_scorer
from samemodel.stats.intervals import Floats


@dataclass
class Comparison:
    """A value for each response that allows it."""

    ratios: list[float] = field(default_factory=list)  # L
    # The squared error from the reference's logits, less that from the suspect's.
    nearer: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)  # mean squared, from the suspect's


def compare(readings: Readings, total: int) -> dict[str, Comparison]:
    reference, found = readings.reference, {}
    runner, speller = reference.runner, Speller(reference.codec)
    for suspect in reference.suspects:
        found[suspect.name] = own = Comparison()
        theirs = readings.under(
            as_scorer(suspect, reference.model, runner.config), suspect.temperature_factor
        )
        pairs = zip(readings.under(reference.model), theirs, strict=True)
        for done, ((entry, first), (_, second)) in enumerate(pairs, start=1):
            runner.progress(f"Scoring {total:,} responses under {suspect.name}", done / total)
            if not (first.tokens and second.tokens):
                continue
            if (entry.exchange.temperature or 0) >= GREEDY:
                own.ratios.append(_ratio(first, second, runner.config.lr.clip))
            if first.tokens == second.tokens and len(error := errors(entry.exchange, first, speller)):
                other = error - _centred(second.tops) + _centred(first.tops)
                own.nearer.append(np.square(error).sum() - np.square(other).sum())
                own.errors.append(np.square(other).mean())
    return found


def errors(reply: Exchange, reading: Reading, speller: Speller) -> Floats:
    """The server's logits less the model's, each centred at its place. Empty if it gave none to compare.

    Servers differ on whether log-probabilities come before the temperature, so the nearer reading is taken.
    """
    if not reading.tops or reply.decoding.penalises:
        return np.zeros(0)
    given = _centred([list(top.values()) for top in speller.tops(reply)[: len(reading.tops)]])
    found = (scale * given - _centred(reading.tops) for scale in (1, reply.temperature or 1))
    return min(found, key=lambda each: np.square(each).sum())


def _centred(places: list[list[float]]) -> Floats:
    return np.concatenate([[], *(np.subtract(each, np.mean(each)) for each in places if len(each) > 1)])


def _ratio(reference: Reading, suspect: Reading, clip: float) -> float:
    """Another tokenizer gives only the sum."""
    if reference.tokens != suspect.tokens:
        return sum(suspect.log_probs) - sum(reference.log_probs)
    return float(np.subtract(suspect.log_probs, reference.log_probs).clip(-clip, clip).sum())
