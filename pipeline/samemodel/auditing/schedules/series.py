"""A running watch. Each call adds its days, and false alarms are bounded over the whole horizon.

Its one file is replaced in one step, under a lock that is held for the whole call. A call has references
and a collection of its own, so one that is repeated or killed goes on from the cache.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from filelock import FileLock

from samemodel.auditing.result import Finding, Verdict, Watch
from samemodel.auditing.schedules.early import labels_in, log_bets, open_ended_shares
from samemodel.auditing.schedules.protocol import Claim, Label, Places, Schedule
from samemodel.auditing.schedules.series_state import Day, State, Trace, read_state, uncounted
from samemodel.auditing.scorers.protocol import Evidence
from samemodel.auditing.spool import Spool
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.inputs.logs import Entry
from samemodel.stats.bets import log_mean
from samemodel.stats.hypothesis import Test
from samemodel.stats.intervals import Floats
from samemodel.stats.observed import Bounds, Observed
from samemodel.stats.sequential import HORIZON, anytime, likeliest_change, log_watch
from samemodel.store.files import write_json
from samemodel.store.spec import digest

_KEPT = 200  # responses of a day, on which a configuration is fitted after an alarm


def today() -> str:
    return datetime.now(UTC).date().isoformat()


class Series(Schedule):
    looks_once, remembers = False, True

    def __init__(self, name: str, path: Path):
        self.name, self._path, self._date = name, path, today()
        self._state = read_state(path) or State({}, [], {})
        self._key, self._counted = self._date, 0  # rows of this call that an earlier one had

    @classmethod
    @contextmanager
    def open(cls, name: str, cache: Path) -> Iterator[Self]:
        if not re.fullmatch(r"\w[\w.-]{0,59}", name):
            raise UserError(f"{name!r} cannot name a series. Use letters, digits, - and _.")
        (path := cache / "series" / f"{name}.json").parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            yield cls(name, path)

    @property
    def collection(self) -> str:
        return f"{self.name}-{self._key}"

    def identify(self, rows: Iterable[Entry] | None) -> None:
        """A call is known by its file's rows, or else by its date."""
        self._key = self._date if rows is None else digest(sorted(Trace.of(row.exchange) for row in rows))

    def seed(self, given: int, rows: Iterable[Entry] | None) -> int:
        """For a file's rows, or for today. References that served two calls would tie their ranks."""
        self.identify(rows)
        return int(digest([self.name, given, self._key]), 16) % 2**32

    def require_same(self, settings: Mapping[str, Any]) -> None:
        for name, now in settings.items():
            before = self._state.settings.get(name, now)
            if now != before and not (name == "model" and before is None):
                then, here = ("the default" if value is None else value for value in (before, now))
                raise UserError(
                    f"The series {self.name} began with {name} = {then}, and this call has {here}. "
                    "Keep its settings, or begin a series with another name."
                )
        self._state.settings = dict(settings)

    def new(self, queries: Spool) -> Spool:
        if self._key == self._date:
            return queries
        others = [day for day in self._state.days if day.key != self._key]
        if not (places := uncounted([Trace.of(entry.exchange) for entry in queries], others)):
            raise UserError(
                f"Every row is in the series {self.name} already. If they are new responses with the same "
                "texts, give each its time or id."
            )
        self._counted = len(queries) - len(places)
        return Spool(
            replace(entry, exchange=replace(entry.exchange, temperature=self._state.assumed_temperature))
            if entry.exchange.temperature is None
            else entry
            for entry in queries.take(places)
        )

    def groups(self, labels: pd.DataFrame) -> dict[Label | None, float]:
        by = self._state.settings["by"]
        self._state.groups = list(dict.fromkeys([*self._state.groups, *labels_in(labels, by)]))
        return open_ended_shares(self._state.groups, is_divided=bool(by))

    def weigh(self, claims: Sequence[Claim], evidence: Evidence, seed: int) -> list[Bounds]:
        days = self._state.days
        start = next((place for place, day in enumerate(days) if day.key == self._key), len(days))
        others = [day for day in days if day.key != self._key]
        days[:] = [*others[:start], *self._days(claims, evidence, others), *others[start:]]
        is_new = [day.date not in {x.date for x in days[:place]} for place, day in enumerate(days)]
        self._bets = [self._stored(claim) for claim in claims]
        paths = [log_watch(bets, is_new) for bets in self._bets]
        self._paths = np.array(paths) + np.log([[claim.share] for claim in claims])
        self._claims, missing = claims, evidence.observed.missing
        return [anytime(path, missing[claim.rows]) for path, claim in zip(paths, claims, strict=True)]

    def least(self, test: Test, extreme: Observed, seed: int) -> float:
        responses = sum(day.tested for day in self._state.days)
        return min(1.0, HORIZON * float(np.exp(-log_mean(responses * test.log_bets(extreme).mean(0)))))

    def explain(self, places: Places, diagnose: Callable[[Places], list[Finding]]) -> list[Finding]:
        """Once for each group, on the day of its alarm. Once the server is mended, the cause is lost."""
        state, found = self._state, []
        if not (alarms := self._alarms()):
            return diagnose(places) if places else []
        for group in [group for group in alarms if group or len(alarms) == 1]:
            (alarm, change), key = alarms[group], "\t".join(group or ())
            if state.days[alarm].key == self._key:
                since = [
                    Exchange.from_row(row) for day in state.days[change : alarm + 1] for row in day.exchanges
                ]
                state.findings[key] = diagnose({group: places.get(group, ()) if group else since[-_KEPT:]})
            found.append(state.findings.get(key, []))
        return min(found, key=lambda findings: any(finding.explains for finding in findings))

    def save(self) -> list[Finding]:
        """Write its file. Say if that began the series, or if it had some of the rows."""
        text = f"The series {self.name} begins with this call: its cache had no earlier day of that name."
        findings = [] if self._path.exists() else [Finding("series_begun", text)]
        if self._counted:
            text = f"The series had {self._counted:,} of these rows already, and counts each once."
            findings.append(Finding("counted", text))
        write_json(self._path, self._state, private=True)
        return findings

    def conclude(self, verdict: Verdict) -> Verdict:
        days, alarms, findings = self._state.days, self._alarms(), [*verdict.findings, *self.save()]
        dates, tested, given = (
            [day.date for day in days],
            [day.tested for day in days],
            sum(len(day.rows) for day in days),
        )
        if verdict.verdict and not verdict.rejects and sum(tested) < given / 2:
            findings.append(
                Finding("untested", f"Only {sum(tested)} of the series' {given} rows could be tested.", True)
            )
        alarm, change = (dates[place] for place in min(alarms.values())) if alarms else (None, None)
        evidence = (self._paths.max(0) / np.log(10)).round(3).tolist()
        watch = Watch(self.name, dates, tested, evidence, HORIZON, alarm, change)
        # A test keeps its share of alpha for later days, but has passed nothing until it has had a row.
        idle = {claim.name for claim in self._claims} - {
            claim.name for claim in self._claims if any(_key(claim) in day.log_bets for day in days)
        }
        tests = {name: part for name, part in verdict.tests.items() if name not in idle}
        return replace(verdict, findings=tuple(findings), tests=tests, series=watch)

    def _days(self, claims: Sequence[Claim], evidence: Evidence, others: Sequence[Day]) -> Iterator[Day]:
        """An endpoint's call is one day. A file's rows each have their own."""
        traces = [Trace.of(entry.exchange) for entry in evidence.entries]
        dates = np.array([(self._key != self._date and trace.minute[:10]) or self._date for trace in traces])
        texts, earlier = (
            pd.Series([trace.text for trace in traces]),
            {x.text for day in others for x in day.rows},
        )
        is_copy = (texts.duplicated() | texts.isin(earlier)).to_numpy()
        observed = replace(evidence.observed, counted_flips=frozenset().union(*(day.flips for day in others)))
        made = [(claim, log_bets(claim, observed, is_copy)) for claim in claims if claim.rows.any()]
        tested = np.any([claim.rows for claim in claims], axis=0) & ~observed.missing
        for date in sorted(set(dates.tolist())):
            bets = {_key(claim): own[dates[claim.rows] == date].sum(0).tolist() for claim, own in made}
            places = np.flatnonzero(dates == date)
            latest = [entry.exchange.to_row() for entry in evidence.entries.take(places[-_KEPT:])]
            pairs = {pair for flips in observed.flips.values() for row in flips[places] for pair in row or ()}
            rows = [traces[place] for place in places]
            yield Day(self._key, date, bets, rows, int(tested[places].sum()), latest, sorted(pairs))

    def _stored(self, claim: Claim) -> Floats:
        """Shaped (days, bets). A day with no row for the claim wins and loses nothing."""
        found = [day.log_bets.get(_key(claim)) for day in self._state.days]
        nothing = [0.0] * max(1, *(len(bets or ()) for bets in found))
        return np.array([bets or nothing for bets in found])

    def _alarms(self) -> dict[Label | None, tuple[int, int]]:
        """By group: the day on which it was raised, and the likeliest first day of the change."""
        found: dict[Label | None, tuple[int, int]] = {}
        for claim, bets, path in zip(self._claims, self._bets, self._paths, strict=True):
            if len(raised := np.flatnonzero(path >= -np.log(self._state.settings["alpha"]))):
                days = int(raised[0]), likeliest_change(bets[: raised[0] + 1])
                found[claim.group] = min(days, found.get(claim.group, days))
        return found


def _key(claim: Claim) -> str:
    return "\t".join([claim.name, *(claim.group or ())])
