"""The evidence of two endpoints' replies. Whatever is done to one side's texts is done to the other's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from samemodel.auditing.counts import count_findings
from samemodel.auditing.result import Details, Finding, Verdict
from samemodel.auditing.scorers.protocol import Evidence
from samemodel.auditing.scorers.screen import CACHED, safely_within
from samemodel.auditing.scorers.sides import ComparedTexts, Side, cut_by_a_limit
from samemodel.auditing.spool import Spool
from samemodel.exchange import Exchange
from samemodel.models.reasoning import untagged
from samemodel.stats.carriers import Quoting
from samemodel.stats.comparison import carriers_of
from samemodel.stats.mmd import mean_distances
from samemodel.stats.observed import Mask, Observed, Replies
from samemodel.stats.rut import known_ranks
from samemodel.stats.scores import ScoredTokens, ScoreFunction, log_rank
from samemodel.store.spec import digest

CHARACTERS = 4  # of a token, about


@dataclass(frozen=True)
class Reply:
    exchange: Exchange
    opening: str  # the start of its thoughts and answer
    tokens: ScoredTokens | None  # of that, under a scorer


@dataclass(frozen=True)
class Hand:
    """A reply of the target's, and the trusted replies that were dealt to it alone."""

    target: Reply
    trusted: Sequence[Reply]


@dataclass(frozen=True)
class Compared(Evidence):
    entries: Spool
    hands: Sequence[Hand]
    scores: Mapping[str, ScoreFunction]
    limit: int  # the tokens that are scored
    most: int  # of the trusted replies among which one of the target's is ranked
    most_words: int | None  # of a reply, that the wording test reads
    quote: bool

    def __add__(self, more: Self) -> Self:
        """The first batch settles m, so that no bet changes afterwards."""
        return replace(
            self,
            entries=Spool(chain(self.entries, more.entries)),
            hands=[*self.hands, *more.hands],
            most=self._m,
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        target = self._sides[0]
        errors = np.where(target.answered, "", [reply.error or "" for reply in target.replies])
        return pd.DataFrame(
            {"error": errors, "set_aside": np.where(target.independent, "", CACHED), "prompt_gap": np.nan}
        )

    @cached_property
    def observed(self) -> Observed:
        target, trusted = self._sides
        ranked = self._ranked()
        scores = {name: (values[:, 1:], values[:, 0]) for name, values in ranked.items()}
        own, theirs = self._replies()
        texts = np.array([digest([reply.prompt, untagged(reply)]) for reply in target.replies])
        return Observed(
            scores,
            ~target.answered,
            texts=texts,
            replies=(own, theirs.take(trusted.usable)),
        )

    def findings(self) -> list[Finding]:
        """With no weights to try them on, none of these excuses a difference."""
        gaps = [
            (hand.target.exchange.prompt_tokens or np.nan)
            - (hand.trusted[0].exchange.prompt_tokens or np.nan)
            for hand in self.hands
            if hand.trusted
        ]
        target, trusted = self._sides
        return [
            *count_findings(pd.Series(gaps, dtype=float)),
            *self._texts.findings,
            *target.replays("replays", "The endpoint"),
            *trusted.replays("trusted_replays", "The trusted endpoint"),
        ]

    def annotate(self, verdict: Verdict, kept: Mask) -> Verdict:
        """Unless asked, only words that come under several prompts are quoted."""
        observed = self.observed.take(kept)
        quoting = Quoting() if self.quote else Quoting(least_replies=np.inf)
        carriers = carriers_of(observed, quoting) if verdict.rejects else ()
        ranked = observed.take(~np.isnan(observed.scores["log_rank"][1]))
        ranks = (
            ()
            if "wording" in verdict.tests
            else known_ranks(ranked, "log_rank", ranked.seed(verdict.settings.seed))
        )
        return replace(
            verdict,
            ranks=tuple(map(float, ranks)),
            settings=replace(verdict.settings, m=self._m),
            details=replace(verdict.details or Details(), carriers=carriers) if carriers else verdict.details,
            references=tuple(self._sides[1].replies),
        )

    @cached_property
    def _trusted(self) -> list[Reply]:
        return [reply for hand in self.hands for reply in hand.trusted]

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        return Side([hand.target.exchange for hand in self.hands]), Side([x.exchange for x in self._trusted])

    @cached_property
    def _texts(self) -> ComparedTexts:
        return ComparedTexts.of(self._sides, self.most_words)

    @cached_property
    def _usable(self) -> list[list[int]]:
        """Of each hand, the places on the trusted side of the replies that can be references."""
        usable, ends = self._sides[1].usable, np.cumsum([len(hand.trusted) for hand in self.hands])
        return [
            [i for i in range(end - len(hand.trusted), end) if usable[i]]
            for hand, end in zip(self.hands, ends, strict=True)
        ]

    @cached_property
    def _m(self) -> int:
        counts = [len(places) for places in self._usable if places] or [1]
        return min(self.most, int(np.quantile(counts, 0.1, method="lower")))

    def _ranked(self) -> dict[str, np.ndarray]:
        """Each score, shaped (n, 1 + m) with the target's first; NaN with too few trusted replies."""
        names = ["distance", "log_rank", *self.scores]
        found = {name: np.full((len(self.hands), 1 + self._m), np.nan) for name in names}
        own_cut, their_cut = cut_by_a_limit(self._sides)
        for row, places in enumerate(self._usable):
            if len(places := places[: self._m]) < self._m:
                continue
            group = [self.hands[row].target, *(self._trusted[place] for place in places)]
            is_cut = [own_cut[row], *their_cut[places]]
            lengths = [len(reply.opening) for reply, cut in zip(group, is_cut, strict=True) if cut]
            characters = safely_within(min([CHARACTERS * self.limit, *lengths]))
            # Two texts are equally far from each other, so it takes three to rank them.
            distances = mean_distances([x.opening[:characters] for x in group]) if self._m > 1 else np.nan
            scored = self._scored(group, is_cut)
            for name in names:  # With no scorer, the distance stands for every score.
                found[name][row] = scored.get(name, distances)
        return found

    def _scored(self, group: Sequence[Reply], is_cut: Sequence[bool]) -> dict[str, list[float]]:
        """Replies to one prompt, as far as the shortest that was cut. Empty with no scorer."""
        if not (found := [reply.tokens for reply in group if reply.tokens]):
            return {}
        lengths = [len(tokens.tokens) for tokens, cut in zip(found, is_cut, strict=True) if cut]
        length = safely_within(min([self.limit, *lengths]))
        found = [ScoredTokens(*(column[:length] for column in vars(tokens).values())) for tokens in found]
        return {
            name: list(map(score, found)) for name, score in {"log_rank": log_rank, **self.scores}.items()
        }

    def _replies(self) -> tuple[Replies, Replies]:
        replies = [*(hand.target for hand in self.hands), *self._trusted]
        is_cut = np.concatenate(cut_by_a_limit(self._sides))
        asked = [hand.target.exchange for hand in self.hands]
        asked += [hand.target.exchange for hand in self.hands for _ in hand.trusted]
        prompts = [digest([query.prompt, query.temperature, query.decoding.changed()]) for query in asked]
        by_prompt, scores = defaultdict(list), np.zeros((len(replies), 2 if replies[0].tokens else 0))
        for place, prompt in enumerate(prompts if scores.size else ()):
            by_prompt[prompt].append(place)
        for places in by_prompt.values():
            found = self._scored([replies[place] for place in places], is_cut[places].tolist())
            scores[places] = np.transpose([found["log_rank"], found["surprise"]])
        texts = np.array(self._texts.texts, object)
        both = Replies(texts, np.array(prompts, object), self._texts.is_cut, scores)
        is_target = np.arange(len(replies)) < len(self.hands)
        return both.take(is_target), both.take(~is_target)
