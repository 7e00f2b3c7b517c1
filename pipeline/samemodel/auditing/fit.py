"""The temperature, cuts and penalties under which the reference is likeliest to give some responses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from samemodel.decoding import PLAIN, Decoding
from samemodel.models.engine import Engine
from samemodel.models.engine.sampler import History, kept, penalised, repeats

# The values that someone would choose. The least temperature stands for 0.
TEMPERATURES = (0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2, 1.5, 2.0)
CHOICES: dict[str, tuple[Any, ...]] = {
    "top_k": (2, 3, 5, 10, 20, 40, 64, 100),
    "top_p": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95),
    "min_p": (0.01, 0.02, 0.05, 0.1, 0.2, 0.3),
    "repetition_penalty": (1.05, 1.1, 1.15, 1.2, 1.3, 1.5, 2.0),
    "frequency_penalty": (0.1, 0.2, 0.3, 0.5, 1.0, 1.5, 2.0),
    "presence_penalty": (0.2, 0.3, 0.5, 1.0, 1.5, 2.0),
}
_COST = 3  # of each setting that is changed, in nats; the fit as a whole must gain as much again
_MARGIN = 2.5  # nats by which other weights must be likelier, to rule a set-up out
_NOISES = (0.125, 0.25, 0.4, 0.6, 1, 1.5, 2.5, 4)  # standard deviations that other weights may add to logits
_STRAY = 0.01  # the share of tokens left to rounding at a cut, and to texts that encode otherwise than drawn
_STEP, _GAPS = 0.1, 400  # the grid on which noise is integrated, in logits below the largest
_SINGLE, _BINS = 128, 48  # the likeliest tokens stand alone, and the rest in bins


@dataclass(frozen=True)
class SetUp:
    temperature: float
    decoding: Decoding

    def changes(self, stated: "SetUp") -> dict[str, Any]:
        found, given = ({"temperature": each.temperature, **vars(each.decoding)} for each in (self, stated))
        return {name: value for name, value in found.items() if value != given[name]}


@dataclass(frozen=True)
class Fit:
    set_up: SetUp
    gain: float  # in log-likelihood, over the stated settings


def set_up_behind(engine: Engine, texts: Sequence[History], stated: SetUp) -> Fit | None:
    """The fit, unless there is none or other weights fit better."""
    found = fit(likelihood := Likelihood(engine, texts), stated)
    return None if not found or other_weights_fit_better(likelihood, found.set_up, stated) else found


def fit(likelihood: "Likelihood", stated: SetUp) -> Fit | None:
    """None unless a set-up is far likelier than the stated one."""
    of = cache(likelihood.of)

    def merit(set_up: SetUp) -> float:
        return of(set_up) - _COST * len(set_up.changes(stated).keys() - {"llama_cpp"})

    far = [each for each in TEMPERATURES if abs(each / stated.temperature - 1) >= 0.1 - 1e-9]
    temperatures, found = sorted([*far, stated.temperature]), []
    for llama_cpp in False, True:
        best, last = replace(stated, decoding=replace(stated.decoding, llama_cpp=llama_cpp)), None
        while best != last:
            last = best
            best = max([best, *(replace(best, temperature=each) for each in temperatures)], key=merit)
            # A cut trades off against the temperature, so the two move together.
            at = temperatures.index(best.temperature)
            near = {*temperatures[max(at - 1, 0) : at + 3], stated.temperature}
            moves = [
                SetUp(*each) for each in product(sorted(near), _neighbours(best.decoding, stated.decoding))
            ]
            best = max([best, *moves], key=merit)
        found.append(best)
    best = max(found, key=merit)
    return None if merit(best) < of(stated) + _COST else Fit(best, of(best) - of(stated))


def other_weights_fit_better(likelihood: "Likelihood", found: SetUp, stated: SetUp) -> bool:
    """Noise in the logits looks much like a higher temperature, but for the far tail."""
    near = [replace(found, temperature=found.temperature * share) for share in np.linspace(0.85, 1.15, 13)]
    temperatures = {stated.temperature / 2, *np.linspace(stated.temperature, found.temperature, 4)}
    noisy = [SetUp(*each) for each in product(temperatures, {stated.decoding, found.decoding})]
    return max(map(likelihood.with_noise, noisy)) > max(map(likelihood.of, near)) + _MARGIN


def _neighbours(decoding: Decoding, stated: Decoding) -> Iterator[Decoding]:
    """With one setting changed."""
    for name, values in CHOICES.items():
        for value in *values, getattr(PLAIN, name), getattr(stated, name):
            yield replace(decoding, **{name: value})


class Likelihood:
    """Of some responses' tokens, from one pass over each. Arrays are (tokens, columns), likeliest first."""

    def __init__(self, engine: Engine, texts: Sequence[History]):
        parts = []
        for (prompt, tokens), unsorted in zip(texts, engine.logits(texts), strict=True):
            logits, order = unsorted.sort(descending=True)
            size, single = logits.shape[1], min(_SINGLE, logits.shape[1])
            edges = torch.tensor(
                np.union1d(range(single), np.geomspace(single, size, _BINS).round()), dtype=torch.long
            )
            self._sizes, first = edges.diff().float(), order[:, edges[:-1]]
            means = torch.nn.functional.pad(logits.double().cumsum(1), (1, 0))[:, edges].diff() / self._sizes
            ranks = (order == torch.tensor(tokens)[:, None]).nonzero()[:, 1]
            histories = [(prompt, tokens[:step]) for step in range(len(tokens))]
            repeated = [
                each.gather(1, first) * (self._sizes == 1)
                for llama_cpp in (False, True)
                for each in repeats(histories, logits, llama_cpp)
            ]
            parts.append(
                [
                    means.float(),
                    torch.searchsorted(edges, ranks.contiguous(), right=True)[:, None] - 1,
                    *repeated,
                ]
            )
        self._logits, self._chosen, *self._repeated = map(torch.cat, zip(*parts, strict=True))
        self._strays = _STRAY * _chances(self._logits, self._sizes, self._chosen) + 1e-7
        self._penalised = cache(self._penalise)

    def of(self, set_up: SetUp) -> float:
        temperature, decoding = set_up.temperature, set_up.decoding
        logits, sizes, chosen = self._penalised(_penalties(decoding))
        if decoding.cuts:
            ranks, scaled = sizes.cumsum(1) - sizes, logits / (1 if decoding.llama_cpp else temperature)
            weights = sizes * (ranks < (decoding.top_k or torch.inf))
            scaled = (scaled - scaled[:, :1]).clamp(min=-60)
            log_probs = scaled - (scaled.exp() * weights).sum(1, keepdim=True).log()
            logits = logits.masked_fill(~kept(log_probs, ranks, decoding, weights), -torch.inf)
        return self._total(_chances(logits / temperature, sizes, chosen))

    def with_noise(self, set_up: SetUp) -> float:
        """The most for any noise in the logits, whose size varies from token to token, with no cut."""
        logits, sizes, chosen = self._penalised(_penalties(set_up.decoding))
        chances = torch.stack([noisy_chances(logits, sizes, chosen, set_up.temperature, x) for x in _NOISES])
        return max(map(self._total, chances.unfold(0, 3, 1).mean(-1)))

    def _total(self, chances: Tensor) -> float:
        return ((1 - _STRAY) * chances + self._strays).log().sum().item()

    def _penalise(self, decoding: Decoding) -> tuple[Tensor, Tensor, Tensor]:
        seen, counts = self._repeated[2 * decoding.llama_cpp :][:2]
        logits, order = penalised(self._logits, seen, counts, decoding).sort(descending=True)
        return logits, self._sizes[order], (order == self._chosen).nonzero()[:, 1:]


def _penalties(decoding: Decoding) -> Decoding:
    return replace(decoding, top_k=0, top_p=1.0, min_p=0.0)


def _chances(logits: Tensor, sizes: Tensor, chosen: Tensor) -> Tensor:
    """Of each chosen token."""
    weights = (logits - logits[:, :1]).clamp(min=-60).exp()
    return weights.gather(1, chosen)[:, 0] / (weights * sizes).sum(1)


def noisy_chances(logits: Tensor, sizes: Tensor, chosen: Tensor, temperature: float, noise: float) -> Tensor:
    """Of each chosen token, if normal noise is added to every logit.

    Sampling takes the largest logit after adding temperature times Gumbel noise. With F the distribution of
    both noises together, token c wins with chance ∫ F'(x - logit c) Π F(x - logit j) dx, over the others j.
    """
    below, density = _noise(float(temperature), noise)

    def by_gap(table: Tensor, logit: Tensor, counts: Tensor) -> Tensor:
        """At each x, Σ counts × table(x - logit), with each logit shared by the two nearest steps."""
        steps = ((logits[:, :1] - logit).double() / _STEP).clamp(max=_GAPS - 1)
        spread = steps.new_zeros(len(steps), _GAPS + 1).scatter_add(
            1, steps.long(), counts * (1 - steps.frac())
        )
        return (
            spread.scatter_add(1, steps.long() + 1, counts * steps.frac()) @ table.unfold(0, _GAPS + 1, 1).T
        )

    own = logits.gather(1, chosen)
    others = by_gap(below.log(), logits, sizes.scatter_add(1, chosen, -torch.ones_like(own)))
    others = others.clamp(min=-100).exp()  # Denormal numbers are slow.
    return _STEP * (by_gap(density, own, torch.ones_like(own)) * others).sum(1).float()


@cache
def _noise(temperature: float, noise: float) -> tuple[Tensor, Tensor]:
    """F and F' on the grid."""
    gumbel = torch.arange(-3, 30, _STEP, dtype=torch.float64)
    weights = (-gumbel - (-gumbel).exp()).softmax(0)
    z = ((_STEP * torch.arange(-_GAPS // 4, 2 * _GAPS)[:, None] - temperature * gumbel) / noise).clamp(
        -20, 20
    )
    return (-z / 2**0.5).erfc() @ weights / 2, (-(z**2) / 2).exp() @ weights / (noise * (2 * torch.pi) ** 0.5)
