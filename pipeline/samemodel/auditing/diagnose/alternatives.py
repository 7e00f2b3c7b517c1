"""Trying some responses under other serving configurations of the reference's own weights."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np
import pandas as pd

from samemodel.auditing.scorers.screen import safely_within
from samemodel.auditing.scorers.weights import Weights
from samemodel.decoding import GREEDY
from samemodel.exchange import Exchange
from samemodel.models.engine.sampler import History
from samemodel.models.serving.candidates import intact, unshown_tokens
from samemodel.models.serving.configuration import Configuration
from samemodel.models.serving.fit import fit_configuration, fit_penalties
from samemodel.models.teacher_forcing.token_scores import TeacherForcing, TokenScores
from samemodel.models.text import Codec
from samemodel.stats.tokens import above_zero

LEVEL = 0.2  # times alpha. An alternative is only near the truth, so it is given the benefit of the doubt.
FIT_TOKENS = 32  # of each response
_SAMPLES = 3  # of each prompt, after a stand-in for a hidden system prompt
_STAND_IN = "You are a support agent for a travel company. Keep a warm, casual tone, and stay brief."


@dataclass(frozen=True)
class Sample:
    """Responses that were all asked alike, with their scores under the settings that they state."""

    weights: Weights
    forcing: TeacherForcing
    rows: Sequence[tuple[Exchange, TokenScores]]

    @classmethod
    def of(cls, replies: Sequence[Exchange], weights: Weights, limit: int) -> "Sample | None":
        """Of replies that were asked in several ways, those that stray furthest."""
        cohorts = defaultdict(list)
        for reply in replies:
            cohorts[reply.temperature, reply.decoding, weights.for_day_of(reply).model].append(reply)
        found = [cls.alike(own, weights, limit) for own in cohorts.values()]
        return max((sample for sample in found if len(sample.rows) > 1), key=cls._straying, default=None)

    @classmethod
    def alike(cls, replies: Sequence[Exchange], weights: Weights, limit: int) -> "Sample":
        weights = weights.for_day_of(replies[0])
        forcing = TeacherForcing(weights.load(), limit)
        return cls(
            weights, forcing, [x for x in zip(replies, forcing.read(replies), strict=True) if x[1].counted]
        )

    @property
    def stated(self) -> Configuration:
        return Configuration(self.rows[0][0].temperature or 0, self.rows[0][0].decoding)

    @property
    def texts(self) -> list[History]:
        codec = self.weights.codec
        return [
            (codec.prompt(x.prompt), intact(codec, scores.tokens[:FIT_TOKENS])) for x, scores in self.rows
        ]

    @property
    def ignored(self) -> Collection[int]:
        return unshown_tokens(self.forcing.model)

    @cached_property
    def gaps(self) -> pd.Series:
        replies = [reply for reply, _ in self.rows if reply.prompt_tokens]
        return pd.Series(
            [(x.prompt_tokens or 0) - self.weights.prompt_tokens(x) for x in replies], dtype=float
        )

    @cached_property
    def fitted(self) -> Configuration | None:
        """None unless it is far likelier than the stated one, and the weights fit under it."""
        engine, seed = self.forcing.model.engine, self.weights.runner.config.seed
        fit = fit_configuration(engine, self.texts, self.stated, self.ignored, seed)
        return fit.configuration if fit and fit.p_value > self._level else None

    def with_penalties(self) -> "Sample":
        """Of greedy responses: under the penalties that suit them best."""
        decoding = fit_penalties(self.forcing.model.engine, self.texts, self.stated.decoding, self.ignored)
        if decoding == self.stated.decoding:
            return self
        replies = [replace(reply, decoding=decoding) for reply, _ in self.rows]
        return replace(self, rows=list(zip(replies, self.forcing.read(replies), strict=True)))

    def passes(self, tolerances: float = 1) -> bool:
        return self._passes(sum(scores.counted) - tolerances * scores.tolerance for _, scores in self.rows)

    def passes_under(self, configuration: Configuration) -> bool:
        return self._passes(sum(scores.counted) - scores.tolerance for scores in self._under(configuration))

    def passes_after_a_system_prompt(self, length: int) -> bool:
        """The server's text is unknown, so one of its length stands in, as a bound on the surprise."""
        prompted = replace(self.weights, codec=_with_stand_in(self.weights.codec, length))
        limit = min(FIT_TOKENS, self.forcing.limit)
        rows = {x.prompt: scores for x, scores in self.rows if not prompted.obstacle(x.prompt, limit)}
        asked = Exchange("", temperature=max(self.stated.temperature, 0.01), decoding=self.stated.decoding)
        queries = [
            replace(asked, prompt=prompt, sample=sample, max_tokens=limit, seed=seed)
            for seed, prompt in enumerate(rows)
            for sample in range(_SAMPLES)
        ]
        model = replace(self.forcing.model, codec=prompted.codec, will_score=False)
        samples = model.sample(queries) if rows else []
        gaps = defaultdict[str, float](float)
        for sample, theirs in zip(samples, self.forcing.read(samples), strict=True):
            pairs = zip(rows[sample.prompt].log_probs, theirs.log_probs, strict=False)
            gaps[sample.prompt] += sum(other - own for own, other in pairs)
        return self._passes(gaps.values())

    def is_too_likely(self) -> bool:
        below = (-sum(scores.counted) - scores.tolerance for _, scores in self.rows)
        return self.stated.temperature >= GREEDY and not self._passes(below)

    def is_greedy_within_rounding(self) -> bool:
        """A rank test has no tolerance, so at such a temperature it rejects an honest server's rounding."""
        return 0 < self.stated.temperature < GREEDY and self.passes()

    def greedy_share(self) -> float:
        return float(
            np.mean([sum(x.counted) <= x.tolerance for x in self._under(Configuration(0)) if x.tokens])
        )

    def writes_on(self) -> bool:
        """Whether far fewer responses end by themselves than the reference would end."""
        longest = max(len(scores.tokens) for _, scores in self.rows)
        limits = (min(reply.max_tokens or longest, longest) for reply, _ in self.rows)
        ended = sum(
            len(x.tokens) < safely_within(limit) for (_, x), limit in zip(self.rows, limits, strict=True)
        )
        expected = sum(min(1, scores.end_chance) for _, scores in self.rows)
        return expected >= min(4, len(self.rows) / 5) and ended <= expected / 3

    def least_certain(self) -> list[Exchange]:
        """The replies by their tokens' entropy, the highest first: any sampling would show on those."""
        by_entropy = sorted(self.rows, key=lambda row: sum(row[1].log_probs) + sum(row[1].counted))
        return [reply for reply, _ in by_entropy]

    @property
    def _level(self) -> float:
        return LEVEL * self.weights.runner.config.alpha

    def _under(self, configuration: Configuration) -> Iterable[TokenScores]:
        return self.forcing.read([replace(reply, **vars(configuration)) for reply, _ in self.rows])

    def _passes(self, excesses: Iterable[float]) -> bool:
        return above_zero(np.fromiter(excesses, float)) > self._level

    def _straying(self) -> float:
        tokens = sum(len(scores.counted) for _, scores in self.rows)
        return abs(sum(sum(scores.counted) for _, scores in self.rows)) / np.sqrt(tokens)


def _with_stand_in(codec: Codec, length: int) -> Codec:
    tokens = codec.response(f" {_STAND_IN}")
    stand_in = codec.decode(list(islice(cycle(tokens), min(max(abs(length), len(tokens)), 256)))).strip()
    return replace(codec, system_prompt="\n\n".join(filter(None, [stand_in, codec.system_prompt])))
