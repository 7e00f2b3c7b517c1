"""Which serving configuration fits some responses, and whether the reference's own weights gave them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from samemodel.decoding import NUMBERS, ORDERS, PENALTIES, TRUNCATIONS, Decoding
from samemodel.models.engine import Engine
from samemodel.models.engine.sampler import History
from samemodel.models.serving.candidates import Candidates
from samemodel.models.serving.configuration import ROUND_VALUES, TEMPERATURES, Configuration, defaults
from samemodel.models.serving.likelihood import Likelihood
from samemodel.models.serving.own_weights import noise_pvalue, words_pvalue
from samemodel.models.serving.search import SETTING_COST, Search, Space

_PLAUSIBLE, _BEHIND = 3, 4  # configurations at most; nats of merit by which one may trail the best
_SAME = 0.01  # nats within which two configurations are one, on these responses
_FINE_STEP = 0.01  # of a temperature that is not round
_FINE_PENALTIES = [hundredths / 100 for hundredths in range(101, 151)]
_NEAR = 0.1  # a temperature within this share of the stated one is no other


@dataclass(frozen=True)
class Fit:
    configuration: Configuration
    gain: float  # in log-likelihood over the stated configuration, in nats
    p_value: float  # of "the reference's own weights under this configuration gave the responses"


@dataclass(frozen=True)
class Inferred:
    plausible: list[Configuration]  # those that the responses cannot tell apart, the likeliest first
    source: str  # where the first comes from, such as "llama.cpp's defaults", or ""
    p_value: float  # of "the reference under some ordinary configuration gave the responses"


def fit_configuration(
    engine: Engine, texts: Sequence[History], stated: Configuration, ignored: Collection[int], seed: int
) -> Fit | None:
    """After a rejection: the configuration that is far likelier than the stated one, if there is one.

    `texts` are the tokens of prompts, and of their responses as far as `candidates.intact`. `ignored` are the
    tokens that text does not show reliably, as `candidates.unshown_tokens` finds them.
    """
    if not _shows_a_token(texts, ignored):
        return None
    likelihood = Likelihood(Candidates.read(engine, texts, ignored))
    # A server may keep its own defaults for the rest, whatever it is asked.
    overruled = [
        server.replacing({"temperature": stated.temperature, **stated.decoding.changed()})
        for server in defaults(engine.model.generation_config)
    ]
    given = stated.temperature
    far = [other for other in TEMPERATURES if abs(other - given) >= _NEAR * given - 1e-9]
    starts: dict[Configuration, float] = {**dict.fromkeys(overruled, SETTING_COST), stated: 0}
    search = Search(likelihood.of, Space(starts, sorted({given, *far}), list(ROUND_VALUES)))
    if search.merit(best := search.best()) < search.merit(stated) + SETTING_COST:
        return None
    best = _without_idle_truncation(best, stated, likelihood)
    gain = likelihood.of(best) - likelihood.of(stated)
    return Fit(best, gain, _pvalue(likelihood, search, seed))


def fit_penalties(
    engine: Engine, texts: Sequence[History], stated: Decoding, ignored: Collection[int]
) -> Decoding:
    """Those under which greedy responses are likeliest. No other setting can change the best token."""
    if not _shows_a_token(texts, ignored):
        return stated
    likelihood, greedy = Likelihood(Candidates.read(engine, texts, ignored)), Configuration(0.0, stated)
    overruled = [
        greedy.replacing({name: getattr(server.decoding, name) for name in (*PENALTIES, *ORDERS)})
        for server in defaults(engine.model.generation_config)
    ]
    starts: dict[Configuration, float] = {**dict.fromkeys(overruled, SETTING_COST), greedy: 0}
    best = Search(likelihood.of, Space(starts, [0.0], PENALTIES)).best()
    if best.decoding.repetition_penalty != stated.repetition_penalty:
        # It scales the logits, so greedy text shows a value that is only a little off.
        finer = [best.replacing({"repetition_penalty": penalty}) for penalty in _FINE_PENALTIES]
        best = max([best, *finer], key=lambda other: likelihood.of(other) - SETTING_COST * (other != best))
    return best.decoding


def infer_configuration(
    engine: Engine,
    texts: Sequence[History],
    known: Decoding,
    ignored: Collection[int],
    seed: int,
    *,
    temperature: float | None = None,
    off: Collection[str] = (),
) -> Inferred:
    """For rows that leave settings out. `texts` and `ignored` are as for `fit_configuration`.

    `known` has the settings that the rows state, and `off` names those that they state to be off. Rows that
    state their `temperature` record what was asked, so their other settings can only be a server's defaults.
    """
    stated = {name: getattr(known, name) for name in NUMBERS.keys() & set(off)} | known.changed()
    if temperature is not None:
        stated["temperature"] = temperature
    sources = defaults(engine.model.generation_config)
    if not _shows_a_token(texts, ignored):
        return Inferred([next(iter(sources)).replacing(stated)], "", 1.0)
    return infer_from(Candidates.read(engine, texts, ignored), sources, stated, seed)


def infer_from(
    candidates: Candidates, sources: Mapping[Configuration, str], stated: Mapping[str, Any], seed: int
) -> Inferred:
    """As `infer_configuration`, after the forward pass. `stated` has the known settings by name."""
    starts: dict[Configuration, str] = {}
    for server, source in sources.items():
        starts.setdefault(server.replacing(stated), source)
    costs = dict.fromkeys(starts, 0.0)
    if "temperature" in stated:
        # What was stated stands, unless a server's defaults are far likelier.
        as_stated = Configuration(0).replacing(stated)
        starts[as_stated] = ""
        space = Space({**dict.fromkeys(starts, SETTING_COST), as_stated: 0}, [stated["temperature"]], [])
    else:
        space = Space(costs, TEMPERATURES, [name for name in ROUND_VALUES if name not in stated])
    likelihood = Likelihood(candidates)
    best = (search := Search(likelihood.of, space)).best()
    return Inferred(_plausible(search), starts.get(best, ""), _pvalue(likelihood, search, seed))


def _without_idle_truncation(
    fitted: Configuration, stated: Configuration, likelihood: Likelihood
) -> Configuration:
    """A server's defaults come as a set. Of its truncations, only those that the responses show are named."""
    for name in TRUNCATIONS:
        without = fitted.replacing({name: getattr(stated.decoding, name)})
        is_a_change = without.changes(stated).keys() - ORDERS
        if is_a_change and likelihood.of(without) > likelihood.of(fitted) - SETTING_COST:
            fitted = without
    return fitted


def _shows_a_token(texts: Sequence[History], ignored: Collection[int]) -> bool:
    return bool({token for _, response in texts for token in response} - set(ignored))


def _plausible(search: Search) -> list[Configuration]:
    found: list[Configuration] = []
    ranked = sorted(search.merits, key=search.merit, reverse=True)
    for configuration in ranked:
        if len(found) == _PLAUSIBLE or search.merit(configuration) < search.merit(ranked[0]) - _BEHIND:
            break
        gaps = [search.log_likelihood(configuration) - search.log_likelihood(other) for other in found]
        if all(abs(gap) > _SAME for gap in gaps):
            found.append(configuration)
    return found


def _pvalue(likelihood: Likelihood, search: Search, seed: int) -> float:
    """Each test takes the configuration that suits the responses best, and has half of alpha."""
    likeliest = max(search.merits, key=likelihood.of)
    if len(search.space.temperatures) > 1:
        fine = [step * _FINE_STEP for step in range(round(TEMPERATURES[-1] / _FINE_STEP) + 1)]
        likeliest = Search(likelihood.of, Space({likeliest: 0}, fine, [])).peak(likeliest)
    fitted = list(dict.fromkeys([*_plausible(search), likeliest]))
    words = max(words_pvalue(likelihood, configuration, seed) for configuration in fitted)
    return min(1.0, 2 * words, 2 * noise_pvalue(likelihood, search.space, fitted))
