"""What an audit asks of its source."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Protocol

from samemodel.auditing.result import Verdict
from samemodel.auditing.scorers.protocol import Evidence, Scorer
from samemodel.auditing.spool import Spool
from samemodel.exchange import Exchange
from samemodel.inputs.logs import Entry
from samemodel.jobs.running import Runner

_NAMED = 10  # bad rows


@dataclass
class Tally:
    """What became of the rows that a source has."""

    admitted: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)  # by the reason, in words that follow a count
    untested: int = 0  # of those, the responses; a prompt that was never sent is none, and nor is a copy
    by_reply: int = 0  # and of those, the ones set aside for something that the provider chose
    bad_rows: list[str] = field(default_factory=list)

    def leave_out(self, reason: str, error: str = "", *, by_reply: bool = False) -> None:
        self.set_aside[reason] += 1
        self.untested += 1
        self.by_reply += by_reply
        if error and len(self.bad_rows) < _NAMED:
            self.bad_rows.append(error)


class Source(Protocol):
    name: str
    asked: Exchange  # the settings that its rows share, or that the flags give
    n: int | None  # the most rows to test
    tally: Tally
    earlier: Mapping[str, Set[str]]  # by prompt, the responses that it gave before this audit

    def check(self, runner: Runner) -> None:
        """Find a wrong address or key, at no cost."""

    def queries(self, scorer: Scorer) -> Iterable[Entry]:
        """Those of a file have their replies already."""

    def answer(self, queries: Spool) -> Spool: ...

    def probe(self, replies: Sequence[Exchange]) -> Exchange:
        """Ask these again, if it can be asked. The result has its `temperature_check` and `seed_check`."""

    def ask_greedily(self, replies: Sequence[Exchange]) -> Sequence[Exchange]:
        """These, the first few with a `greedy_response`. A file that an audit saved has them already."""
        return replies

    def annotate(self, verdict: Verdict, evidence: Evidence) -> Verdict:
        """With what only the source knows."""

    def finish(self, verdict: Verdict) -> None:
        """The verdict has reached the user."""
