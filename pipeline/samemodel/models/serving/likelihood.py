"""The chance of each candidate token under a serving configuration, given some noise in the logits.

Rounding is slight noise and other weights are more. Noise flattens the distribution as a higher temperature
does, and it blurs the edge of a truncation, which no sampler does.
"""

import math
from dataclasses import replace
from functools import cache, lru_cache, reduce

import torch
from torch import Tensor

from samemodel.decoding import Decoding
from samemodel.models.engine.sampler import penalised, spans, top_p_total
from samemodel.models.serving.candidates import Candidates
from samemodel.models.serving.configuration import Configuration

ROUNDING = 0.07  # the standard deviation of bfloat16's error in a logit under 32
_ROUNDING_STEP = 0.16  # where bfloat16 logits are further apart than this, the error grows with the step
_LOGISTIC = 0.83  # the scale of the logistic distribution nearest to the difference of two unit normals
# Text is retokenized, so a token may be a stray: not the one drawn, or not drawn after the tokens before it.
# Most responses have few, but one that lost its first token, say, has many.
_STRAY_SHARES = torch.tensor([0.003, 0.3])
_SHARES_OF_RESPONSES = torch.tensor([0.9, 0.1])
_STRAY_TEMPERATURES = (1.0, 2.0)
_FINER = (1, 0.5, 0.2)  # times bfloat16's rounding
_IMPOSSIBLE = 1e-7  # the least chance of a token, so that no single one weighs much
_FLOOR = -60  # of an exponent: denormal numbers are slow


class Likelihood:
    """Each token is judged given that it is one which text shows."""

    def __init__(self, candidates: Candidates):
        self.candidates = candidates
        step = 2 ** (candidates.logits[:, :1].abs().clamp(min=1).log2().floor() - 7)
        self.rounding = ROUNDING * (step / _ROUNDING_STEP).clamp(min=1)
        self._penalised = lru_cache(8)(self._penalise)
        self.of = cache(self._of)
        strays = torch.stack([self.drawn(Configuration(hot)) for hot in _STRAY_TEMPERATURES]).mean(0)
        self._strays = _STRAY_SHARES * strays[:, None] + _IMPOSSIBLE
        self._responses, self._response = candidates.response.unique(return_inverse=True)

    def _of(self, configuration: Configuration) -> float:
        """The log-likelihood of the responses under the reference's own weights."""
        if (simplest := _simplest(configuration)) != configuration:
            return self.of(simplest)
        # Only where decoding is greedy does the likelihood gain much from a server that rounds less.
        noises = [1] if configuration.temperature else _FINER
        return max(self.total(self.drawn(configuration, noise)) for noise in noises)

    def total(self, chances: Tensor) -> float:
        """The log-likelihood, from the chance of each drawn token."""
        logs = ((1 - _STRAY_SHARES) * chances[:, None] + self._strays).log()
        sums = logs.new_zeros(len(self._responses), len(_STRAY_SHARES)).index_add_(0, self._response, logs)
        return (sums + _SHARES_OF_RESPONSES.log()).logsumexp(1).sum(dtype=torch.float64).item()

    def drawn(self, configuration: Configuration, noise: float = 1) -> Tensor:
        """The chance of the column that was drawn at each position."""
        candidates, chances = self.chances(configuration, noise)
        return chances.gather(1, candidates.chosen[:, None])[:, 0]

    def chances(self, configuration: Configuration, noise: float = 1) -> tuple[Candidates, Tensor]:
        """The candidates in their order after the penalties, and each one's chance.

        `noise` is the size of an error in each logit, as a multiple of bfloat16's.
        """
        decoding, blur = configuration.decoding, _LOGISTIC * noise * self.rounding
        candidates, offsets = self._penalised(_penalties(decoding))
        scores = torch.addcdiv(offsets, candidates.logits, (configuration.temperature**2 + blur**2).sqrt())
        if decoding.truncates and configuration.temperature:
            scores += (_margins(candidates, configuration) / blur).clamp_(_FLOOR, 20).sigmoid_().log_()
        weights = scores.sub_(scores.amax(1, keepdim=True)).clamp_(min=_FLOOR).exp_()
        return candidates, weights.div_(weights.sum(1, keepdim=True))

    def _penalise(self, decoding: Decoding) -> tuple[Candidates, Tensor]:
        """With the best logit at 0. Also the log of the number of shown tokens in each column."""
        given = self.candidates
        seen, counts = (given.repeats[:, span] for span in spans(decoding))
        logits, order = penalised(given.logits, seen, counts, decoding).sort(descending=True, stable=True)
        found = replace(
            given,
            logits=logits - logits[:, :1],
            chosen=(order == given.chosen[:, None]).nonzero()[:, 1],
            **{name: getattr(given, name).gather(1, order) for name in ("sizes", "tokens", "shown")},
        )
        return found, found.shown.log()


def _simplest(configuration: Configuration) -> Configuration:
    """Without the settings that have no effect."""
    decoding = configuration.decoding
    if not (configuration.temperature and decoding.truncates):
        decoding = _penalties(decoding)
    if not (decoding.min_p and decoding.top_p < 1):
        decoding = replace(decoding, vllm=False)
    return replace(configuration, decoding=decoding)


def _penalties(decoding: Decoding) -> Decoding:
    return replace(decoding, top_k=0, top_p=1.0, min_p=0.0) if decoding.penalises else Decoding()


def _margins(candidates: Candidates, configuration: Configuration) -> Tensor:
    """By how much each logit could fall and its token still be kept. Negative for a token that is not."""
    logits, sizes, decoding = candidates.logits, candidates.sizes, configuration.decoding
    unit = 1 if decoding.llama_cpp else configuration.temperature
    margins, in_top_k = [], torch.ones(1, dtype=torch.bool)
    if decoding.min_p:
        margins.append(logits - unit * math.log(decoding.min_p))
    if decoding.top_k:
        in_top_k = sizes.cumsum(1) - sizes < decoding.top_k
        margins.append(_to_change_places(logits, in_top_k))
    if decoding.top_p < 1:
        weights = (logits / unit).clamp_(min=_FLOOR).exp_()
        mass = weights * sizes / top_p_total(weights, weights * in_top_k, decoding, sizes)
        # A bin is kept if its middle token is.
        before = mass.cumsum(1) - mass * (0.5 + 0.5 / sizes.clamp(min=1))
        by_mass = unit * (math.log(decoding.top_p / (1 - decoding.top_p)) - before.logit(1e-7))
        by_place = _to_change_places(logits, is_kept := by_mass > 0)
        margins.append(torch.where(is_kept, by_mass.minimum(by_place), by_mass.maximum(by_place)))
    return reduce(torch.minimum, margins)


def _to_change_places(logits: Tensor, is_kept: Tensor) -> Tensor:
    """The gap from a kept token to the first that is dropped, and from any other to the last that is kept."""
    count = is_kept.sum(1, keepdim=True).clamp(1, logits.shape[1] - 1)
    return logits - torch.where(is_kept, logits.gather(1, count), logits.gather(1, count - 1))
