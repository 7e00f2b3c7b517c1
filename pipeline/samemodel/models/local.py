"""A model whose weights are here: text in and out, by the engine."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine, Trace
from samemodel.models.interface import LanguageModel, settings_of
from samemodel.models.loading import stop_tokens
from samemodel.models.text import Codec
from samemodel.stats.scores import ScoredTokens


@dataclass(frozen=True)
class LocalModel(LanguageModel):
    engine: Engine
    codec: Codec
    use_generate: bool = False
    will_score: bool = True  # its own samples, whose scores it then keeps as it draws them
    # By prompt, normalised text and temperature. A text is scored once, so that equal texts tie.
    _scored: dict[tuple[str, str, float], Trace] = field(default_factory=dict)

    def sample(self, queries: Sequence[Exchange]) -> list[Exchange]:
        """The seed of a prompt's first query draws all of its samples."""
        temperature, max_tokens = settings_of(queries)
        seeds = {query.prompt: query.seed or 0 for query in reversed(queries)}
        prompts = list(dict.fromkeys(query.prompt for query in queries))
        (decoding,) = {query.decoding for query in queries}
        ignored = set(self.codec.end_of_turn if decoding.ignore_eos else ())
        samples = self.engine.sample(
            self._encode(prompts, room=max_tokens),
            [seeds[prompt] for prompt in prompts],
            1 + max(query.sample for query in queries),
            temperature=temperature,
            max_new_tokens=max_tokens,
            stop=self.end_tokens - ignored,
            decoding=decoding,
            use_generate=self.use_generate,
            traced=self.will_score,
        )
        drawn: dict[str, Any] = dict(zip(prompts, samples, strict=True))
        return [self._answer(query, drawn[query.prompt][query.sample], temperature) for query in queries]

    def score(self, exchanges: Sequence[Exchange]) -> list[ScoredTokens]:
        """Of each normalised text, as far as the context reaches."""
        temperature, _ = settings_of(exchanges)
        keys = [
            (exchange.prompt, self.codec.normalise(exchange.response or ""), temperature)
            for exchange in exchanges
        ]
        new = defaultdict(list)
        for key in dict.fromkeys(keys):
            if key not in self._scored:
                new[key[0]].append(key)
        encoded = self._encode(new, room=1)
        tokens = [
            [self.codec.response(text)[: self.context and self.context - len(prompt)] for _, text, _ in group]
            for prompt, group in zip(encoded, new.values(), strict=True)
        ]
        found = self.engine.score(encoded, tokens, temperature=temperature)
        for group, traces in zip(new.values(), found, strict=True):
            self._scored.update(zip(group, traces, strict=True))
        return [ScoredTokens(**vars(self._scored[key])) for key in keys]

    def _answer(self, query: Exchange, sample: Trace | Sequence[int], temperature: float) -> Exchange:
        sampled = sample.tokens.tolist() if isinstance(sample, Trace) else list(sample)
        response = self.codec.decode(sampled)
        if isinstance(sample, Trace):
            tokens = self.codec.response(text := self.codec.normalise(response))
            if tokens == sampled[: len(tokens)]:
                self._scored[query.prompt, text, temperature] = sample[: len(tokens)]
        return replace(query, response=response)

    def _encode(self, prompts: Collection[str], room: int) -> list[list[int]]:
        encoded = [self.codec.prompt(prompt) for prompt in prompts]
        longest = max(map(len, encoded), default=0)
        if self.context and longest + room > self.context:
            raise UserError(
                f"A prompt of {longest} tokens and {room} more do not fit this model's {self.context}. "
                "Lower prompts.max_tokens, which leaves such prompts out."
            )
        return encoded

    @property
    def end_tokens(self) -> set[int]:
        """Those that end a text, and those that end a turn."""
        return stop_tokens(self.engine.model, self.codec.tokenizer) | set(self.codec.end_of_turn)

    @property
    def context(self) -> int | None:
        return self.engine.context
