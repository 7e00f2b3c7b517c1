"""One teacher-forced pass over a whole response, at its own settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Annotated

import numpy as np
import torch
from pydantic import AliasChoices, Field
from torch import Tensor

from samemodel.decoding import GREEDY
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.chats import Irreproducible
from samemodel.models.engine.sampler import shaped
from samemodel.models.engine.vocabulary import read
from samemodel.models.local import LocalModel
from samemodel.models.reasoning import has_tags, opens_thoughts
from samemodel.models.teacher_forcing.retokenize import likeliest_tokenization
from samemodel.models.teacher_forcing.tokenization import Retokenizer, Tokenization, shared_length
from samemodel.models.text import Codec
from samemodel.stats.near_ties import NEAR, Contest, Tie
from samemodel.stats.scores import ScoredTokens
from samemodel.stats.tokens import TOLERANCE, excesses

TOO_LONG = "too long for the reference"
MAX_TOKENS = 2048  # of a response; the rest is not scored
_GAP_TOLERANCE = 0.015
_PLAIN = 0.5  # Below this temperature rounding weighs as 1 / T². Above it, odd tokenizations grow as T.
_ROUNDING = 0.025  # the square of the step between bfloat16 logits that TOLERANCE allows for
# For a tokenization that differs from the model's: of a token, and of a response.
_CALL_TOLERANCE, _RENDERED_NATS = 0.1, 3
_MAY_END = 0.05  # the chance of having ended, from which on a missed end-of-turn token could show
SPARE = 32  # tokens of the context, for a longer tokenization
_PLACES = 64  # at once, for sums over the vocabulary
_RIVALS = 8  # the likeliest tokens that are kept of a near tie
_SURE = 0.99  # a chance at which no other spacing is tried
_STRIPPED = (" ", "\n", "\n\n")


@dataclass(frozen=True)
class TokenScores:
    """Each list has a value for each token."""

    tokens: list[int] = field(default_factory=list)
    excesses: list[float | None] = field(default_factory=list)  # None where the token does not count
    log_probs: list[float] = field(default_factory=list)
    tops: list[list[float]] = field(default_factory=list)  # the logits of the server's likeliest tokens
    # The most that honest rounding adds to the sum, on average.
    tolerance: Annotated[float, Field(validation_alias=AliasChoices("tolerance", "band"))] = 0
    are_sampled: bool = False
    set_aside: str = ""
    end_chance: float = 0  # that the reference would have ended its turn, summed over the tokens
    ties: list[Tie] = field(default_factory=list)  # of a greedy response

    @property
    def counted(self) -> list[float]:
        return [excess for excess in self.excesses if excess is not None]


@dataclass(frozen=True)
class TeacherForcing:
    model: LocalModel
    limit: int = MAX_TOKENS

    @cached_property
    def retokenizer(self) -> Retokenizer:
        return Retokenizer(self.model.codec)

    def read(self, replies: Sequence[Exchange]) -> Iterator[TokenScores]:
        return self._read_all(replies, [None] * len(replies))

    def read_along(
        self, replies: Sequence[Exchange], reference: Sequence[TokenScores], codec: Codec
    ) -> Iterator[TokenScores]:
        """A suspect with the reference's vocabulary reads greedy replies in its tokens, and at its ties."""
        if (
            not any(map(is_greedy, replies))
            or self.model.codec.tokenizer.get_vocab() != codec.tokenizer.get_vocab()
        ):
            return self.read(replies)
        pairs = zip(replies, reference, strict=True)
        return self._read_all(replies, [own if is_greedy(x) and own.tokens else None for x, own in pairs])

    def _read_all(
        self, replies: Sequence[Exchange], along: Sequence[TokenScores | None]
    ) -> Iterator[TokenScores]:
        started = list(map(self._start, replies, along))
        passes = self.model.engine.logits([(x[0], x[1].tokens) for x in started if not isinstance(x, str)])
        for reply, start, guide in zip(replies, started, along, strict=True):
            if isinstance(start, str):
                yield TokenScores(set_aside=start)
                continue
            try:
                yield self._read(reply, *start, next(passes), guide)
            except Irreproducible as reason:
                yield TokenScores(set_aside=str(reason))

    def _start(self, reply: Exchange, guide: TokenScores | None) -> tuple[list[int], Tokenization] | str:
        """The prompt's tokens and the response's, or why it is set aside."""
        try:
            prompt = self.model.codec.prompt(reply.prompt)
            tokenized = Tokenization(guide.tokens, True) if guide else self.retokenizer.tokenize(reply)
            return prompt, self._truncated(prompt, tokenized)
        except Irreproducible as reason:
            return str(reason)

    def _read(
        self,
        reply: Exchange,
        prompt: list[int],
        tokenized: Tokenization,
        logits: Tensor,
        guide: TokenScores | None,
    ) -> TokenScores:
        if not (tokenized.are_sampled or tokenized.is_rendered):
            tokenized, logits = self._unstripped(prompt, reply, tokenized, logits)
        if tokenized.is_rendered and reply.reasoning:
            tokenized, logits = self._as_spaced(prompt, reply, tokenized, logits)
        if not tokenized.are_sampled and tokenized.calls_from is None:
            tokens, logits = likeliest_tokenization(
                tokenized.tokens, logits, self.retokenizer, partial(self._logits, prompt)
            )
            tokenized = replace(tokenized, tokens=tokens)
        end_chances = self._end_chances(logits, reply.temperature or 0)
        if reply.decoding.ignore_eos:  # Text does not show where such a server wrote on past the end.
            if not (length := int((end_chances.cumsum(0) < _MAY_END).sum())):
                return TokenScores()
            tokenized, logits = replace(tokenized, tokens=tokenized.tokens[:length]), logits[:length]
        tops = self.retokenizer.tops(reply)[: len(logits)] if tokenized.are_sampled else []
        parts, ties = [], list[Tie]()
        for start in range(0, len(logits), _PLACES):
            *columns, shown = self._values(prompt, reply, tokenized, logits, start)
            parts.append(columns)
            if is_greedy(reply):
                ties += _at(guide.ties, shown, start) if guide else _near_ties(shown, start, columns[0])
        values, tolerances, log_probs = (np.concatenate(column) for column in zip(*parts, strict=True))
        return TokenScores(
            tokenized.tokens,
            [None if np.isnan(value) else value for value in values.round(4).tolist()],
            log_probs.clip(min=-60).round(4).tolist(),
            [row[list(top)].tolist() for row, top in zip(logits, tops, strict=False)],
            float(tolerances[~np.isnan(values)].sum() + _RENDERED_NATS * tokenized.is_rendered),
            tokenized.are_sampled,
            end_chance=round(end_chances.sum().item(), 4),
            ties=ties,
        )

    def _end_chances(self, logits: Tensor, temperature: float) -> Tensor:
        ends = [token for token in self._stop if token < logits.shape[1]]
        scaled = (part / max(temperature, 1e-3) for part in logits.split(_PLACES))
        return torch.cat([(part[:, ends].logsumexp(1) - part.logsumexp(1)).exp() for part in scaled])

    def _logits(self, prompt: list[int], tokens: list[int]) -> Tensor:
        return next(self.model.engine.logits([(prompt, tokens)]))

    def _truncated(self, prompt: list[int], tokenized: Tokenization) -> Tokenization:
        """Up to its end, the limit or the end of the context."""
        context = self.model.context
        room = self.limit if context is None else min(self.limit, context - len(prompt) - SPARE)
        if room < 1:
            raise Irreproducible(TOO_LONG)
        ends = [place for place, token in enumerate(tokenized.tokens) if token in self._stop]
        if not (tokens := tokenized.tokens[: min([room, *ends])]):
            raise Irreproducible(ERRORS["blank"])
        return replace(tokenized, tokens=tokens)

    def _unstripped(
        self, prompt: list[int], reply: Exchange, tokenized: Tokenization, logits: Tensor
    ) -> tuple[Tokenization, Tensor]:
        """Servers and spreadsheets drop leading whitespace, and some servers the thoughts."""
        codec, text, first = self.model.codec, reply.response or "", logits[0].softmax(0)
        best = int(first.argmax())
        marks = best in codec.tokenizer.added_tokens_decoder and best not in self._stop
        thinks = opens_thoughts(codec.tokenizer.decode(prompt[-16:])) or (marks and first[best] > 0.5)
        if thinks and not has_tags(text) and tokenized.tokens[0] != best:
            raise Irreproducible(ERRORS["hidden_reasoning"])
        found = [(tokenized, logits)]
        for start in (space + text.strip() for space in _STRIPPED if not text[0].isspace()):
            if first[(tokens := codec.response(start))[0]] > 20 * first[tokenized.tokens[0]]:
                other = self._truncated(prompt, Tokenization(tokens))
                found.append((other, self._logits(prompt, other.tokens)))
        return _likeliest(found)

    def _as_spaced(
        self, prompt: list[int], reply: Exchange, tokenized: Tokenization, logits: Tensor
    ) -> tuple[Tokenization, Tensor]:
        """A model may set its thoughts on lines of their own after one prompt, and not after another."""
        other = self._truncated(prompt, self.retokenizer.written_back(reply, is_spaced=False))
        place = shared_length(tokenized.tokens, other.tokens)
        if place == min(len(tokenized.tokens), len(other.tokens)):
            return tokenized, logits
        if logits[place].softmax(0)[tokenized.tokens[place]] > _SURE:
            return tokenized, logits
        return _likeliest([(tokenized, logits), (other, self._logits(prompt, other.tokens))])

    def _values(
        self, prompt: list[int], reply: Exchange, tokenized: Tokenization, logits: Tensor, start: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, Tensor]:
        """For some places: the excess, its tolerance, the token's log-probability, and the logits that count.

        Text shows no end of turn, may have lost its outer whitespace, and spells a tool call in the server's
        way. So such tokens do not count, and each other is judged given that it is not one of them.
        """
        places = range(start, min(start + _PLACES, len(logits)))
        tokens = tokenized.tokens[start : start + _PLACES]
        asked, decoding = reply.temperature or 0, reply.decoding
        temperature, rows = max(asked, 1e-3), range(len(places))
        logits = logits[start : start + _PLACES]
        step = 2.0 ** (np.log2(logits.amax(1).abs().clamp(min=1).numpy()) // 1 - 7)
        histories = [(prompt, tokenized.tokens[:place]) for place in places] if decoding.penalises else []
        logits = shaped(
            logits,
            histories,
            temperature,
            decoding if asked >= GREEDY else replace(decoding, top_k=0, top_p=1, min_p=0),
        )
        log_probs = (logits[rows, tokens] / temperature - (logits / temperature).logsumexp(1)).numpy()
        in_call = np.array(places) >= (
            len(tokenized.tokens) if tokenized.calls_from is None else tokenized.calls_from
        )
        left_out = self._left_out[in_call.astype(int), : logits.shape[1]]
        given = logits.masked_fill(left_out, -torch.inf).clamp(min=-1e6)
        trace, rounding = read(given, rows, tokens, temperature), np.maximum(1, step**2 / _ROUNDING)
        if asked < GREEDY:
            gaps = (given.amax(1) - given[rows, tokens]).clamp(max=1).numpy()
            values, tolerances = gaps - asked * trace.entropies, _GAP_TOLERANCE * rounding
        else:
            values = np.where(given[rows, tokens] > -1e6, excesses(ScoredTokens(**vars(trace))), 1)
            heat = max((_PLAIN / asked) ** 2, 1 if tokenized.are_sampled else asked / _PLAIN)
            tolerances = TOLERANCE * rounding * heat * (1 + decoding.truncates)
        return (
            np.where(left_out[rows, tokens], np.nan, values),
            tolerances + _CALL_TOLERANCE * in_call,
            log_probs,
            given,
        )

    @cached_property
    def _stop(self) -> set[int]:
        return self.model.end_tokens

    @cached_property
    def _left_out(self) -> Tensor:
        """The tokens that do not count in text, and in a tool call."""
        texts, size = self.retokenizer.texts, self.model.engine.model.get_input_embeddings().num_embeddings
        found = torch.ones(2, max(size, len(texts)), dtype=torch.bool)
        found[0, : len(texts)] = torch.tensor([not text.strip() for text in texts])
        found[1, : len(texts)] = torch.tensor([not any(map(str.isalnum, text)) for text in texts])
        found[:, [*self._stop, *self.model.codec.tokenizer.all_special_ids]] = True
        return found


def _likeliest(found: Sequence[tuple[Tokenization, Tensor]]) -> tuple[Tokenization, Tensor]:
    if len(found) == 1:
        return found[0]
    return max(found, key=lambda x: x[1].log_softmax(1)[range(len(x[1])), x[0].tokens].sum().item())


def is_greedy(reply: Exchange) -> bool:
    return (reply.temperature or 0) < GREEDY


def contests_of(reference: TokenScores, suspect: TokenScores) -> list[Contest] | None:
    """None unless the suspect read the response along the reference."""
    ties = [[(tie.place, tie.tokens) for tie in scores.ties] for scores in (reference, suspect)]
    if not reference.tokens or reference.tokens != suspect.tokens or ties[0] != ties[1]:
        return None
    return [
        Contest(own, np.array(other.logits)) for own, other in zip(reference.ties, suspect.ties, strict=True)
    ]


def _near_ties(logits: Tensor, start: int, excesses: np.ndarray) -> list[Tie]:
    """Of the places from `start` on whose token counts."""
    top = logits.topk(_RIVALS)
    is_near = (top.values[:, 0] - top.values[:, 1] < NEAR).numpy() & ~np.isnan(excesses)
    return [
        _tie(start + row, top.indices[row].tolist(), logits[row]) for row in np.flatnonzero(is_near).tolist()
    ]


def _at(ties: Sequence[Tie], logits: Tensor, start: int) -> list[Tie]:
    """Those among the places from `start` on, with these logits."""
    within = (tie for tie in ties if 0 <= tie.place - start < len(logits))
    return [_tie(tie.place, tie.tokens, logits[tie.place - start]) for tie in within]


def _tie(place: int, tokens: list[int], logits: Tensor) -> Tie:
    return Tie(place, tokens, [round(logit, 4) for logit in logits[tokens].tolist()])
