"""What an audit asks of its scorer, and the evidence that it gets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Protocol, Self

import pandas as pd

from samemodel.auditing.result import Finding, Settings, Verdict
from samemodel.auditing.spool import Spool
from samemodel.exchange import Exchange
from samemodel.jobs.running import Runner
from samemodel.stats.observed import Mask, Observed

if TYPE_CHECKING:  # It loads torch, which a comparison of two endpoints does without.
    from samemodel.auditing.scorers.weights import Weights

FRESH = "new references for each day"  # what a series needs of a scorer


class Evidence(ABC):
    """Some scored responses. `entries`, `rows` and `observed` have them in the same order."""

    entries: Spool

    @abstractmethod
    def __add__(self, more: Self) -> Self: ...

    @property
    @abstractmethod
    def rows(self) -> pd.DataFrame:
        """With `error`, a key of ERRORS or nothing; `set_aside`, a reason or nothing; and `prompt_gap`.

        That is how many more prompt tokens the server counted than the reference, or NaN with no count.
        """

    @property
    @abstractmethod
    def observed(self) -> Observed: ...

    @abstractmethod
    def findings(self) -> list[Finding]:
        """What the scorer saw on its way. One that `explains` could hide a difference from the tests."""

    @abstractmethod
    def annotate(self, verdict: Verdict, kept: Mask) -> Verdict:
        """With what only this kind of evidence has. The rows that are not `kept` were set aside."""


class Scorer(Protocol):
    runner: Runner
    weights: Weights | None  # the reference's own, on which a diagnosis tries other configurations
    provides: Set[str]  # of what tests and schedules may need
    api: str
    limit: int  # the tokens of a response that it looks at

    def obstacle(self, query: Exchange) -> str | None:
        """Why it cannot score a reply to this query, in words that follow a count."""

    def check(self) -> None:
        """Find whatever would fail, before a query is paid for."""

    def most_telling(self, prompts: Sequence[str]) -> Sequence[str]:
        """The n of these that are most worth a query."""
        return prompts[: self.runner.config.n]

    def prepare(self, queries: Spool) -> None:
        """Refuse what it cannot do for these queries, and say what power they have."""

    def score(self, replies: Spool, earlier: Mapping[str, Set[str]]) -> Evidence:
        """`earlier` has, by prompt, the responses that a cache could be giving again."""

    def settings(self) -> Settings: ...
