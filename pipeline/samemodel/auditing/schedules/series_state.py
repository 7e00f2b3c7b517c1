"""A series' one file: its settings, and for each day the bets and the rows that they were made on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from samemodel.auditing.result import Finding
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.store.files import read_as
from samemodel.store.spec import digest

FORMAT = 2
_OVERLAP = 10  # rows in a run, from which on equal texts alone show that two exports overlap


class Trace(NamedTuple):
    """What tells a row from the others."""

    text: str  # a digest of the prompt and the response
    call: str  # of its id
    minute: str

    @classmethod
    def of(cls, reply: Exchange) -> "Trace":
        minute = (reply.received or "")[:16].replace(" ", "T")
        return cls(digest([reply.prompt, reply.response]), reply.stamp or "", minute)

    def is_call_of(self, other: "Trace") -> bool | None:
        """Of two with the same text. None if nothing tells."""
        if self.call and other.call:
            return self.call == other.call
        return self.minute == other.minute if self.minute and other.minute else None


@dataclass
class Day:
    key: str  # of the call that added it: for an endpoint its date, and for a file the digest of its rows
    date: str
    log_bets: dict[str, list[float]]  # by claim
    rows: list[Trace]
    tested: int  # of those
    exchanges: list[dict[str, Any]]  # the latest, for a diagnosis
    flips: list[str] = field(default_factory=list)  # the pairs of tokens, which no later day counts again


@dataclass
class State:
    settings: dict[str, Any]
    days: list[Day]
    findings: dict[str, list[Finding]]  # for each group that raised an alarm, and under "" for all rows
    groups: list[tuple[str, str]] = field(default_factory=list)  # in the order in which they first came
    assumed_temperature: float | None = None  # that the first format took for rows with none
    format: int = FORMAT


@dataclass
class _FirstDay:
    key: str
    date: str
    log_bets: list[float]
    exchanges: list[dict[str, Any]]


@dataclass
class _FirstFormat:
    settings: dict[str, Any]
    days: list[_FirstDay]
    findings: list[Finding]

    def migrated(self) -> State:
        rows = [list(map(Exchange.from_row, day.exchanges)) for day in self.days]
        days = [
            Day(
                day.key,
                day.date,
                {"series": day.log_bets},
                list(map(Trace.of, own)),
                sum(not x.error for x in own),
                day.exchanges,
            )
            for day, own in zip(self.days, rows, strict=True)
        ]
        models = [reply.model for own in rows for reply in own if reply.model and not reply.endpoint]
        implied: dict[str, Any] = {
            "test": "sequential",
            "by": [],
            "suspects": [],
            "model": next(iter(models), None),
        }
        return State(self.settings | implied, days, {"": self.findings}, [], self.settings.get("temperature"))


def read_state(path: Path) -> State | None:
    """None if the series has not begun. A file that lacks its days is damaged, and never a new series."""
    if (stored := read_as(path, dict[str, Any])) is None:
        return None
    if stored.get("format", 1) not in (1, FORMAT):
        raise UserError(f"{path} was written by a newer samemodel. Upgrade, or name another series.")
    first = None if "format" in stored else read_as(path, _FirstFormat)
    if not (state := first.migrated() if first else read_as(path, State)) or not state.days:
        raise UserError(f"{path} is damaged. Restore or delete it, and run again.")
    return state


def uncounted(rows: Sequence[Trace], days: Sequence[Day]) -> list[int]:
    """The places of the rows that no day has.

    An equal text alone is no proof. Honest responses repeat, and dropping those would leave the odd ones.
    So without an id or a time, it takes nearly a whole day of them, or a run at the start of the file.
    """
    stored = defaultdict[str, list[tuple[int, Trace]]](list)
    for number, day in enumerate(days):
        for trace in day.rows:
            stored[trace.text].append((number, trace))
    counted, alike = set[int](), defaultdict[int, set[int]](set)
    for place, row in enumerate(rows):
        candidates = stored[row.text]
        if same := next((pair for pair in candidates if row.is_call_of(pair[1])), None):
            counted.add(place)
        elif same := next((pair for pair in candidates if row.is_call_of(pair[1]) is None), None):
            alike[same[0]].add(place)
        if same:
            candidates.remove(same)
    every = counted.union(*alike.values())
    run = list(takewhile(every.__contains__, range(len(rows))))
    counted.update(run if len(run) >= _OVERLAP else ())
    counted.update(
        *(places for number, places in alike.items() if len(places) >= 0.9 * len(days[number].rows))
    )
    return [place for place in range(len(rows)) if place not in counted]
