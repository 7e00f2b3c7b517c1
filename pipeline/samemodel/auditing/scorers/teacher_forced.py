"""One pass over each response under the weights, with no sampled references. A log is streamed."""

import heapq
from collections.abc import Mapping, Sequence, Set
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from samemodel.auditing.result import Marked, Settings
from samemodel.auditing.scorers import logprobs
from samemodel.auditing.scorers.protocol import FRESH, Scorer
from samemodel.auditing.scorers.screen import CANNED_LENGTH, REASONING
from samemodel.auditing.scorers.stored_scores import StoredScores, error_of
from samemodel.auditing.scorers.summed import SHOWN, Summed
from samemodel.auditing.scorers.tool_calls import are_valid
from samemodel.auditing.scorers.weights import Weights
from samemodel.auditing.spool import Spool
from samemodel.conversation import Conversation
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.logs import Entry
from samemodel.models.teacher_forcing.token_scores import (
    SPARE,
    TOO_LONG,
    TokenScores,
    contests_of,
    is_greedy,
)
from samemodel.models.teacher_forcing.tokenization import Retokenizer
from samemodel.stats import near_ties
from samemodel.stats.hypothesis import TOKENS
from samemodel.stats.tokens import log_bets
from samemodel.store.spec import digest

_RARE = -12  # the log-probability of a text that does not come twice by chance
_GREEDY_STAKES = 5  # A gap is at most 1, so more can be staked on it.
_ERROR_OF = {words: name for name, words in ERRORS.items()}


class TeacherForcedScorer(Scorer):
    weights: Weights

    def __init__(self, weights: Weights, limit: int | None, *, sees_ties: bool = False):
        self.weights, self.runner, self._stored = weights, weights.runner, StoredScores(weights, limit)
        self.provides, self.api = {TOKENS, FRESH}, weights.codec.api
        self.limit, self._sees_ties = self._stored.limit, sees_ties

    def obstacle(self, query: Exchange) -> str | None:
        return self.weights.obstacle(query.prompt, max(self.runner.config.max_new_tokens, SPARE + 1))

    def check(self) -> None:
        self.weights.check()

    def most_telling(self, prompts: Sequence[str]) -> list[str]:
        """By the near ties in the reference's own greedy responses."""
        replies = Spool(self._stored.greedy_replies(prompts))
        self._stored.store(replies)
        found = [list[near_ties.Contest]() for _ in prompts]
        for suspect in self.weights.suspects:
            for contests, (_, own, other) in zip(found, self._stored.by_both(suspect, replies), strict=True):
                contests += contests_of(own, other) or ()
        return [prompts[place] for place in near_ties.most_telling(found, self.runner.config.n)]

    def prepare(self, queries: Spool) -> None:
        pass

    def score(self, replies: Spool, earlier: Mapping[str, Set[str]]) -> Summed:
        rows, most = [], list[tuple[float, int, Entry, TokenScores]]()
        for entry, scores in self._stored.by_the_reference(replies):
            rows.append(self._row(entry.exchange, scores, earlier))
            if counted := scores.counted:
                most = heapq.nlargest(
                    SHOWN, [*most, (sum(counted) / np.sqrt(len(counted)), -len(rows), entry, scores)]
                )
        for suspect in self.weights.suspects:
            for row, (reply, own, other) in zip(rows, self._stored.by_both(suspect, replies), strict=True):
                found: dict[str, Any] = logprobs.compare(
                    reply, own, other, self._retokenizer, self.runner.config.lr.clip
                )
                found |= _of_near_ties(reply, own, other) if self._sees_ties else {}
                row |= {f"{name} {suspect.name}": value for name, value in found.items()}
        surprising = [(weight, self._marked(entry, scores)) for weight, _, entry, scores in most]
        self._stored.unload()
        return Summed(replies, pd.DataFrame(rows), surprising, self.settings())

    def settings(self) -> Settings:
        return self.weights.settings(m=0, max_new_tokens=self.limit)

    def _row(self, reply: Exchange, scores: TokenScores, earlier: Mapping[str, Set[str]]) -> dict[str, Any]:
        counted, text = scores.counted, reply.response or ""
        is_rare = not is_greedy(reply) and sum(scores.log_probs) < _RARE
        error = error_of(reply) or _ERROR_OF.get(scores.set_aside, "")
        if not (error or counted or scores.set_aside == TOO_LONG):  # That depends on the response.
            error = "tool_call" if reply.tool_calls else "reasoning" if scores.set_aside else "blank"
        if self._never_reasons(scores):
            error = error or "reasoning"
        if is_rare and text in earlier.get(reply.prompt, ()):
            error = error or "replayed"
        calls, errors = are_valid(reply), logprobs.errors(reply, scores, self._retokenizer)
        return {
            "prompt": digest(reply.prompt),
            "text": digest([reply.reasoning, text, reply.tool_calls]),
            "may_be_canned": is_rare and len(text) >= CANNED_LENGTH,
            "error": error,
            "set_aside": TOO_LONG if scores.set_aside == TOO_LONG else "",
            "prompt_gap": reply.prompt_tokens - self.weights.prompt_tokens(reply)
            if reply.prompt_tokens
            else np.nan,
            "kind": "greedy" if is_greedy(reply) else "tokens",
            "excess": sum(counted),
            "tolerance": scores.tolerance,
            "tokens": len(counted),
            "log_bets": log_bets(
                np.array(counted), scores.tolerance, _GREEDY_STAKES if is_greedy(reply) else 1
            ),
            "has_ids": scores.are_sampled,
            "calls": len(calls),
            "invalid_calls": calls.count(False),
            "error reference": np.square(errors).mean() if len(errors) else np.nan,
        }

    def _never_reasons(self, scores: TokenScores) -> bool:
        """Whether a response begins with thoughts that the reference would all but never open."""
        codec = self.weights.codec
        tag = REASONING.match(codec.tokenizer.decode(scores.tokens[:16]).lstrip())
        return tag is not None and sum(scores.log_probs[: len(codec.response(tag[0]))]) < _RARE

    def _marked(self, entry: Entry, scores: TokenScores) -> Marked:
        prompt = str(Conversation.of(entry.exchange.prompt).messages[-1].get("content"))
        pairs = zip(scores.tokens[:200], scores.excesses, strict=False)
        tokens = [(self._retokenizer.texts[token], excess or 0) for token, excess in pairs]
        return Marked(entry.place.rpartition(", ")[2], prompt[-300:], tokens)

    @cached_property
    def _retokenizer(self) -> Retokenizer:
        return Retokenizer(self.weights.codec)


def _of_near_ties(reply: Exchange, own: TokenScores, other: TokenScores) -> dict[str, Any]:
    if not is_greedy(reply) or (contests := contests_of(own, other)) is None:
        return {"flips": None}
    return {
        "flips": near_ties.flips_in(own.tokens, contests),
        "dispute": near_ties.first_dispute(own.tokens, contests),
    }
