"""One teacher-forced pass over a whole response, at its own settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from samemodel.auditing.reasoning import has_tags, opens_thoughts
from samemodel.auditing.reference import TOO_LONG
from samemodel.auditing.respelling import respelt
from samemodel.auditing.spelling import Speller, Spelt
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.chats import Irreproducible
from samemodel.models.engine.sampler import shaped
from samemodel.models.engine.vocabulary import read
from samemodel.models.loading import stop_tokens
from samemodel.models.local import LocalModel
from samemodel.stats.scores import ScoredTokens
from samemodel.stats.tokens import BAND, excesses

GREEDY = 0.1  # Under this temperature, a token is judged by how far it falls behind the best.
MAX_TOKENS = 2048  # of a response; the rest is not scored
_GAP_BAND = 0.015
_PLAIN = 0.5  # Below this temperature rounding weighs as 1 / T². Above it, odd spellings grow as T.
_ROUNDING = 0.025  # the square of the step between bfloat16 logits that BAND allows for
_CALL_BAND, _RENDERED_NATS = 0.1, 3  # for a spelling that differs from the model's: a token, and a response
_SPARE = 32  # tokens of the context, for a longer spelling
_PLACES = 64  # at once, for sums over the vocabulary
_STRIPPED = (" ", "\n", "\n\n")


@dataclass(frozen=True)
class Reading:
    """Each list has a value for each token."""

    tokens: list[int] = field(default_factory=list)
    excesses: list[float | None] = field(default_factory=list)  # None where the token does not count
    log_probs: list[float] = field(default_factory=list)
    tops: list[list[float]] = field(default_factory=list)  # the logits of the server's likeliest tokens
    band: float = 0  # the most that honest rounding adds to the sum, on average
    are_sampled: bool = False
    set_aside: str = ""

    @property
    def counted(self) -> list[float]:
        return [each for each in self.excesses if each is not None]


@dataclass(frozen=True)
class Forcer:
    model: LocalModel
    limit: int = MAX_TOKENS

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.model.codec)

    def read(self, replies: Sequence[Exchange]) -> Iterator[Reading]:
        started = list(map(self._start, replies))
        passes = self.model.engine.logits([(x[0], x[1].tokens) for x in started if not isinstance(x, str)])
        for reply, each in zip(replies, started, strict=True):
            if isinstance(each, str):
                yield Reading(set_aside=each)
                continue
            try:
                yield self._read(reply, *each, next(passes))
            except Irreproducible as reason:
                yield Reading(set_aside=str(reason))

    def _start(self, reply: Exchange) -> tuple[list[int], Spelt] | str:
        """The prompt's tokens and the response's, or why it is set aside."""
        try:
            prompt = self.model.codec.prompt(reply.prompt)
            return prompt, self._truncated(prompt, self.speller.spell(reply))
        except Irreproducible as reason:
            return str(reason)

    def _read(self, reply: Exchange, prompt: list[int], spelt: Spelt, logits: Tensor) -> Reading:
        if not (spelt.are_sampled or spelt.is_rendered):
            spelt, logits = self._unstripped(prompt, reply, spelt, logits)
        if not spelt.are_sampled and spelt.calls_from is None:
            tokens, logits = respelt(spelt.tokens, logits, self.speller, partial(self._logits, prompt))
            spelt = replace(spelt, tokens=tokens)
        tops = self.speller.tops(reply)[: len(logits)] if spelt.are_sampled else []
        parts = [
            self._values(prompt, reply, spelt, logits, start) for start in range(0, len(logits), _PLACES)
        ]
        values, bands, log_probs = (np.concatenate(column) for column in zip(*parts, strict=True))
        return Reading(
            spelt.tokens,
            [None if np.isnan(each) else each for each in values.round(4).tolist()],
            log_probs.clip(min=-60).round(4).tolist(),
            [row[list(top)].tolist() for row, top in zip(logits, tops, strict=False)],
            float(bands[~np.isnan(values)].sum() + _RENDERED_NATS * spelt.is_rendered),
            spelt.are_sampled,
        )

    def _logits(self, prompt: list[int], tokens: list[int]) -> Tensor:
        return next(self.model.engine.logits([(prompt, tokens)]))

    def _truncated(self, prompt: list[int], spelt: Spelt) -> Spelt:
        """Up to its end, the limit or the end of the context."""
        context = self.model.context
        room = self.limit if context is None else min(self.limit, context - len(prompt) - _SPARE)
        if room < 1:
            raise Irreproducible(TOO_LONG)
        ends = [place for place, token in enumerate(spelt.tokens) if token in self._stop]
        if not (tokens := spelt.tokens[: min([room, *ends])]):
            raise Irreproducible(ERRORS["blank"])
        return replace(spelt, tokens=tokens)

    def _unstripped(
        self, prompt: list[int], reply: Exchange, spelt: Spelt, logits: Tensor
    ) -> tuple[Spelt, Tensor]:
        """Servers and spreadsheets drop leading whitespace, and some servers the thoughts."""
        codec, text, first = self.model.codec, reply.response or "", logits[0].softmax(0)
        best = int(first.argmax())
        marks = best in codec.tokenizer.added_tokens_decoder and best not in self._stop
        thinks = opens_thoughts(codec.tokenizer.decode(prompt[-16:])) or (marks and first[best] > 0.5)
        if thinks and not has_tags(text) and spelt.tokens[0] != best:
            raise Irreproducible(ERRORS["hidden_reasoning"])
        found = [(spelt, logits)]
        for start in (each + text.strip() for each in _STRIPPED if not text[0].isspace()):
            if first[(tokens := codec.response(start))[0]] > 20 * first[spelt.tokens[0]]:
                other = self._truncated(prompt, Spelt(tokens))
                found.append((other, self._logits(prompt, other.tokens)))
        if len(found) == 1:
            return spelt, logits
        return max(found, key=lambda x: x[1].log_softmax(1)[range(len(x[1])), x[0].tokens].sum().item())

    def _values(
        self, prompt: list[int], reply: Exchange, spelt: Spelt, logits: Tensor, start: int
    ) -> tuple[np.ndarray, ...]:
        """For some places: the excess, its band, and the token's log-probability.

        Text shows no end of turn, may have lost its outer whitespace, and spells a tool call in the server's
        way. So such tokens do not count, and each other is judged given that it is not one of them.
        """
        places = range(start, min(start + _PLACES, len(logits)))
        tokens = spelt.tokens[start : start + _PLACES]
        asked, decoding = reply.temperature or 0, reply.decoding
        temperature, rows = max(asked, 1e-3), range(len(places))
        logits = logits[start : start + _PLACES]
        step = 2.0 ** (np.log2(logits.amax(1).abs().clamp(min=1).numpy()) // 1 - 7)
        histories = [(prompt, spelt.tokens[:place]) for place in places] if decoding.penalises else []
        logits = shaped(
            logits,
            histories,
            temperature,
            decoding if asked >= GREEDY else replace(decoding, top_k=0, top_p=1, min_p=0),
        )
        log_probs = (logits[rows, tokens] / temperature - (logits / temperature).logsumexp(1)).numpy()
        in_call = np.array(places) >= (len(spelt.tokens) if spelt.calls_from is None else spelt.calls_from)
        left_out = self._left_out[in_call.astype(int), : logits.shape[1]]
        given = logits.masked_fill(left_out, -torch.inf).clamp(min=-1e6)
        trace, rounding = read(given, rows, tokens, temperature), np.maximum(1, step**2 / _ROUNDING)
        if asked < GREEDY:
            gaps = (given.amax(1) - given[rows, tokens]).clamp(max=1).numpy()
            values, bands = gaps - asked * trace.entropies, _GAP_BAND * rounding
        else:
            values = np.where(given[rows, tokens] > -1e6, excesses(ScoredTokens(**vars(trace))), 1)
            heat = max((_PLAIN / asked) ** 2, 1 if spelt.are_sampled else asked / _PLAIN)
            bands = BAND * rounding * heat * (1 + decoding.cuts)
        return np.where(left_out[rows, tokens], np.nan, values), bands + _CALL_BAND * in_call, log_probs

    @cached_property
    def _stop(self) -> set[int]:
        return stop_tokens(self.model.engine.model, self.model.codec.tokenizer) | set(
            self.model.codec.end_of_turn
        )

    @cached_property
    def _left_out(self) -> Tensor:
        """The tokens that do not count in text, and in a tool call."""
        texts, size = self.speller.texts, self.model.engine.model.get_input_embeddings().num_embeddings
        found = torch.ones(2, max(size, len(texts)), dtype=torch.bool)
        found[0, : len(texts)] = torch.tensor([not text.strip() for text in texts])
        found[1, : len(texts)] = torch.tensor([not any(map(str.isalnum, text)) for text in texts])
        found[:, [*self._stop, *self.model.codec.tokenizer.all_special_ids]] = True
        return found
