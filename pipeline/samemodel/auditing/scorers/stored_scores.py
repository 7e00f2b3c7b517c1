"""Teacher-forced passes under the reference and its suspects, kept in the cache a chunk of rows at a time."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from samemodel.auditing.scorers.weights import Weights
from samemodel.auditing.spool import Spool
from samemodel.decoding import NEARLY_GREEDY
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.logs import Entry
from samemodel.jobs.plan.suspects import as_scorer
from samemodel.jobs.plan.variants import Variant
from samemodel.jobs.specs.models import Model
from samemodel.jobs.stages.serving import serve
from samemodel.models.teacher_forcing.token_scores import MAX_TOKENS, TeacherForcing, TokenScores, is_greedy
from samemodel.models.teacher_forcing.tokenization import unbroken
from samemodel.store.files import read_as, write_atomically
from samemodel.store.spec import digest

_VERSION = 1  # of the stored scores: raise it when their formula changes
_PARSED_VERSION = 2  # likewise, of only the replies that have reasoning or tool calls
_CHUNK = 32  # rows in a file of the cache, so that a kill loses no more
_SCORED = ("reasoning", "tool_calls", "token_ids", "logprobs", "temperature")


class StoredScores:
    """One model is loaded at a time, and only for a chunk that the cache lacks."""

    def __init__(self, weights: Weights, limit: int | None):
        self.weights, self.runner, self._asked_limit = weights, weights.runner, limit
        self.limit = min(limit or MAX_TOKENS, MAX_TOKENS)
        self._last: dict[object, TeacherForcing] = {}

    def by_the_reference(self, entries: Spool) -> Iterator[tuple[Entry, TokenScores]]:
        return self._under(self.weights.model, entries, f"Scoring {len(entries):,} responses")

    def store(self, entries: Spool) -> None:
        """Score them under the reference now, so that it need not take turns with a suspect in memory."""
        deque(self.by_the_reference(entries), maxlen=0)

    def by_both(
        self, suspect: Variant, entries: Spool
    ) -> Iterator[tuple[Exchange, TokenScores, TokenScores]]:
        """Each reply with the reference's scores, which must be stored by now, and the suspect's."""
        model = as_scorer(suspect, self.weights.model)
        title = f"Scoring {len(entries):,} responses under {suspect.name}"
        theirs = self._under(model, entries, title, suspect.temperature_factor)
        for (entry, own), (_, other) in zip(self._under(self.weights.model, entries), theirs, strict=True):
            yield entry.exchange, own, other

    def greedy_replies(self, prompts: Sequence[str]) -> Iterator[Entry]:
        """The reference's own."""
        asked = Exchange("", temperature=NEARLY_GREEDY, max_tokens=self.runner.config.max_new_tokens)
        weights = self.weights.for_day_of(asked)
        for start in range(0, len(prompts), _CHUNK):
            self.runner.progress(f"Answering {len(prompts):,} prompts by the reference", start / len(prompts))
            queries = [replace(asked, prompt=prompt) for prompt in prompts[start : start + _CHUNK]]
            path = self._folder(weights.model) / f"{digest([query.to_row() for query in queries])}.json"
            if (texts := read_as(path, list[str])) is None:
                model = replace(weights.load(), will_score=False)
                texts = [reply.response or "" for reply in model.sample(queries)]
                write_atomically(path, json.dumps(texts), private=True)
            for query, text in zip(queries, texts, strict=True):
                yield Entry("", replace(query, response=text), {})

    def unload(self) -> None:
        self._last.clear()

    def _under(
        self, model: Model, entries: Spool, title: str = "", factor: float = 1
    ) -> Iterator[tuple[Entry, TokenScores]]:
        """`factor` scales each temperature."""
        waiting, done = iter(entries), 0
        while chunk := list(islice(waiting, _CHUNK)):
            if title:
                self.runner.progress(title, done / len(entries))
            answered = [entry.exchange for entry in chunk if not error_of(entry.exchange)]
            found = iter(self._stored(model, answered, factor))
            yield from ((x, TokenScores() if error_of(x.exchange) else next(found)) for x in chunk)
            done += len(chunk)

    def _stored(self, model: Model, replies: Sequence[Exchange], factor: float) -> list[TokenScores]:
        dates = [
            self.weights.for_day_of(x).codec.date if self.weights.codec.prints_date else None for x in replies
        ]
        reference = self.weights.model  # at whose near ties a greedy response is scored
        rows = [
            [*_scored_of(reply), reference.key if is_greedy(reply) else None, date, reply.decoding.changed()]
            for reply, date in zip(replies, dates, strict=True)
        ]
        path = self._folder(model, factor) / f"{digest(rows)}.json"
        if (found := read_as(path, list[TokenScores])) is not None:
            return found
        found, own = [], [] if model is reference else self._stored(reference, replies, 1)
        for date, pairs in groupby(zip(replies, dates, strict=True), lambda pair: pair[1]):
            heated = [replace(reply, temperature=factor * (reply.temperature or 0)) for reply, _ in pairs]
            forcing, guides = self._forcing(model, date), own[len(found) : len(found) + len(heated)]
            found += forcing.read_along(heated, guides, self.weights.codec) if own else forcing.read(heated)
        write_atomically(path, json.dumps(found, default=vars), private=True)
        return found

    def _folder(self, model: Model, factor: float = 1) -> Path:
        return self.runner.cache.root / "readings" / digest([model.key, self._asked_limit, factor, _VERSION])

    def _forcing(self, model: Model, date: str | None) -> TeacherForcing:
        """The last one is kept, since it holds the texts of the whole vocabulary."""
        if (model, date) not in self._last:
            self._last.clear()
            served = serve(model, self.runner.context, unpacked=model is not self.weights.model)
            codec = replace(served.codec, date=date or served.codec.date)
            self._last[model, date] = TeacherForcing(replace(served, codec=codec), self.limit)
        return self._last[model, date]


def error_of(reply: Exchange) -> str:
    """A tool call that the reply holds can be written through the chat template."""
    if not reply.error or (reply.tool_calls and reply.error in ("tool_call", "blank")):
        return ""
    return reply.error if reply.error in ERRORS else "failed"


def _scored_of(reply: Exchange) -> list[object]:
    is_plain = not (reply.reasoning or reply.tool_calls or reply.token_ids or reply.logprobs)
    response = unbroken(reply.response) if reply.response and is_plain else reply.response
    version = [_PARSED_VERSION] if reply.reasoning or reply.tool_calls else []
    return [reply.prompt, response, *(getattr(reply, name) for name in _SCORED), *version]
