"""What a suspect adds to a teacher-forced pass: a likelihood ratio, and a test of the log-probabilities.

Two roundings of one model are equally near it, but their errors are uncorrelated. So log-probabilities show
which of the two served, where no test of text can.
"""

import numpy as np

from samemodel.decoding import GREEDY
from samemodel.exchange import Exchange
from samemodel.models.teacher_forcing.token_scores import TokenScores
from samemodel.models.teacher_forcing.tokenization import Retokenizer
from samemodel.stats.intervals import Floats


def compare(
    reply: Exchange, reference: TokenScores, suspect: TokenScores, retokenizer: Retokenizer, clip: float
) -> dict[str, float]:
    """Those that the reply allows of: `ratio`, which is L; `error`, the mean squared one from the suspect's
    logits; and `nearer`, the squared error from the reference's logits less that from the suspect's."""
    found, is_aligned = {}, reference.tokens == suspect.tokens
    if reference.tokens and suspect.tokens and (reply.temperature or 0) >= GREEDY:
        found["ratio"] = (
            np.subtract(suspect.log_probs, reference.log_probs).clip(-clip, clip).sum()
            if is_aligned
            else sum(suspect.log_probs) - sum(reference.log_probs)  # Another tokenizer gives only the sum.
        )
    if is_aligned and len(error := errors(reply, reference, retokenizer)):
        other = error - _centred(suspect.tops) + _centred(reference.tops)
        found |= {"nearer": np.square(error).sum() - np.square(other).sum(), "error": np.square(other).mean()}
    return found


def errors(reply: Exchange, scores: TokenScores, retokenizer: Retokenizer) -> Floats:
    """The server's logits less the model's, each centred at its place. Empty if it gave none to compare.

    Servers differ on whether log-probabilities come before the temperature, so the nearer is taken.
    """
    if not scores.tops or reply.decoding.penalises:
        return np.zeros(0)
    given = _centred([list(top.values()) for top in retokenizer.tops(reply)[: len(scores.tops)]])
    found = (scale * given - _centred(scores.tops) for scale in (1, reply.temperature or 1))
    return min(found, key=lambda error: np.square(error).sum())


def _centred(places: list[list[float]]) -> Floats:
    return np.concatenate([[], *(np.subtract(top, np.mean(top)) for top in places if len(top) > 1)])
