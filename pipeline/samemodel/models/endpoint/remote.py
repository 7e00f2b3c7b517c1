"""A model behind an endpoint. Each reply is stored as it comes, and never asked for again."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np

from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import SETTINGS, Exchange
from samemodel.models.endpoint.client import Client
from samemodel.models.endpoint.request import Request
from samemodel.models.endpoint.servers import server_behind
from samemodel.models.interface import LanguageModel, settings_of
from samemodel.progress import Progress, quiet
from samemodel.stats.scores import ScoredTokens
from samemodel.store.cache import Cache
from samemodel.store.journal import Journal
from samemodel.store.spec import digest

Slot = tuple[str, int]  # a prompt, and which of its samples

_FAILURES_IN_A_ROW = 8  # after which the endpoint is taken to be down
_RESUME_SECONDS = 86400


@dataclass
class RemoteModel(LanguageModel):
    client: Client
    cache: Cache
    collection: str | None = None  # by default one that was interrupted, or else a new one
    progress: Progress = quiet
    scoring: bool = False
    _failures: int = 0  # in a row; threads may miscount it by one, which only delays the stop

    def sample(self, queries: Sequence[Exchange]) -> list[Exchange]:
        """Each query is sent with its own settings, and the replies keep the queries' order.

        A query that failed is not stored, so the next call on this collection tries it again.
        """
        replies: dict[int, Exchange] = {}
        for group in self._by_request(queries):
            replies.update(zip(group, self._sample_alike(list(group.values())), strict=True))
        return [replies[place] for place in range(len(queries))]

    def _by_request(self, queries: Sequence[Exchange]) -> list[dict[int, Exchange]]:
        """The queries by their places, in groups that are sent and stored alike."""
        groups = defaultdict[Request, dict[int, Exchange]](dict)
        for place, query in enumerate(queries):
            groups[self.request([query])][place] = query
        return list(groups.values())

    def _sample_alike(self, queries: Sequence[Exchange]) -> list[Exchange]:
        client, request, journal = self.client, self.request(queries), self.journal(queries)
        journal.path.parent.mkdir(parents=True, exist_ok=True)
        with journal.lock():
            replies = journal.read()
            for reply in replies.values():
                client.recognise(server_behind(reply))
            # Repeats of a prompt are sent far apart, as a user's would be.
            waiting = sorted((q for q in queries if _slot(q) not in replies), key=lambda query: query.sample)
            step = f"Sending {len(waiting)} queries to {client.endpoint.title()}, "
            step += f"with a token limit of {request.max_tokens}"
            self.progress(*((step, 0) if waiting else ("Nothing needs to be sent", None)))
            ask = partial(self._ask, journal, replies)
            self._failures = 0
            # The first query finds out what the endpoint takes, and a mistake then costs only one.
            while waiting and not client.proven:
                ask(waiting.pop(0))
            with ThreadPoolExecutor(client.endpoint.concurrency) as pool:
                try:
                    futures = [pool.submit(ask, query) for query in waiting]
                    for done, future in enumerate(as_completed(futures), 1):
                        future.result()
                        self.progress(step, done / len(waiting))
                except KeyboardInterrupt:
                    client.stop()
                    raise
                finally:
                    pool.shutdown(cancel_futures=True)  # waits for those in flight, which are paid for
        # A stored line may lack the settings, which its collection implies.
        answered = [
            replace(replies[_slot(query)], **{name: getattr(query, name) for name in SETTINGS})
            for query in queries
        ]
        return _mark_replays(answered, journal.earlier())

    def score(self, exchanges: Sequence[Exchange]) -> list[ScoredTokens]:
        """By vLLM's `prompt_logprobs`, which come before the temperature and without entropies."""
        prompts = [
            Conversation.of(exchange.prompt).answered(exchange.response or "").prompt
            for exchange in exchanges
        ]
        given = dict.fromkeys(x for x, exchange in zip(prompts, exchanges, strict=True) if exchange.response)
        queries = [Exchange(prompt, temperature=1.0, max_tokens=1) for prompt in given]
        replies = replace(self, scoring=True).sample(queries) if queries else []
        found = {reply.prompt: json.loads(reply.logprobs or "[]") for reply in replies}
        try:
            return [
                _last(found.get(x, []), exchange.response or "")
                for x, exchange in zip(prompts, exchanges, strict=True)
            ]
        except (IndexError, KeyError, TypeError, ValueError):
            title = self.client.endpoint.title()
            raise UserError(f"{title} cannot score a given text. That takes the weights.") from None

    def request(self, queries: Sequence[Exchange]) -> Request:
        temperature, max_tokens = settings_of(queries)
        (decoding,) = {query.decoding for query in queries}
        if decoding.penalises:
            raise UserError(
                "An endpoint is not asked with a penalty, since servers differ on what it counts."
            )
        return Request(
            endpoint=self.client.endpoint,
            temperature=temperature,
            max_tokens=max_tokens,
            scoring=self.scoring,
            top_k=int(decoding.top_k),
            top_p=float(decoding.top_p),
            min_p=float(decoding.min_p),
        )

    def journal(self, queries: Sequence[Exchange]) -> Journal:
        key = self.request(queries).key
        self.collection = self.collection or self._interrupted(key) or f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        return Journal.of(self.cache, key, self.collection)

    def stored(self, queries: Sequence[Exchange]) -> list[Exchange]:
        """Those that have their reply."""
        found: list[Exchange] = []
        for group in self._by_request(queries):
            replies = self.journal(list(group.values())).read()
            found += [query for query in group.values() if _slot(query) in replies]
        return found

    def begin(self, queries: Sequence[Exchange]) -> Journal:
        """Check that the budget allows these queries, and mark their collection as unfinished."""
        journal, new = self.journal(queries), len(queries) - len(self.stored(queries))
        if kept := len(queries) - new:
            self.progress(f"{kept} replies are already in the collection {journal.collection}.", None)
        if new > self.client.budget - self.client.sent:
            raise UserError(f"{new} queries are needed, which is over the budget. Raise --max-requests.")
        journal.begin()
        return journal

    def _ask(self, journal: Journal, replies: dict[Slot, Exchange], query: Exchange) -> None:
        # Some servers seed every request alike unless it has a seed of its own.
        seed = int(digest([journal.path.parent.name, journal.collection, *_slot(query)]), 16) % 2**31
        reply = replies[_slot(query)] = self.client.ask(self.request([query]), replace(query, seed=seed))
        if reply.error != "failed":
            journal.add(reply)
        self._failures = self._failures + 1 if reply.error == "failed" else 0
        if self._failures >= (_FAILURES_IN_A_ROW if self.client.proven or len(replies) > 1 else 1):
            raise UserError(
                f"{self.client.endpoint.title()} keeps failing: {self.client.last_failure}\n"
                "Check the URL, or try later. Any replies are kept; the same command goes on from them."
            )

    def _interrupted(self, key: str) -> str | None:
        journal = Journal.unfinished(self.cache, key)
        if not journal or not journal.path.exists():
            return None
        if time.time() - journal.path.stat().st_mtime > _RESUME_SECONDS:
            raise UserError(
                "An unfinished collection from this endpoint is over a day old. "
                f"Go on with --collection {journal.collection}, "
                f"or delete {journal.path.with_suffix('.open')} to start afresh."
            )
        return journal.collection


def _last(scored: Sequence[Mapping[str, Any]], text: str) -> ScoredTokens:
    """The tokens at the end that make up this text."""
    count = characters = 0
    while characters < len(text):
        count += 1
        characters += len(scored[-count]["token"])
    ids, ranks, logs = (
        [token[name] for token in scored[len(scored) - count :]] for name in ("id", "rank", "logprob")
    )
    return ScoredTokens(np.array(ids, int), np.array(ranks, int), np.array(logs, float), np.zeros(count))


def _slot(exchange: Exchange) -> Slot:
    return exchange.prompt, exchange.sample


def _mark_replays(replies: Sequence[Exchange], earlier: Sequence[Exchange]) -> list[Exchange]:
    """A cache may answer one query with another's reply. The first to arrive is the one that was sampled."""
    seen = {reply.stamp for reply in earlier}
    marked = list(replies)
    for index, reply in sorted(enumerate(replies), key=lambda pair: pair[1].received or ""):
        if reply.stamp and reply.stamp in seen and not reply.error:
            marked[index] = replace(reply, error="replayed")
        seen.add(reply.stamp)
    return marked
