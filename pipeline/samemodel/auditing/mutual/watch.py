"""A series with no reference but its own first days. Its file keeps the start of every reply."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import compress

from samemodel.auditing.mutual.gathered import Gathered, question_of, unanswered, verdict_on
from samemodel.auditing.result import Finding, Verdict, Watch
from samemodel.auditing.schedules.series import Series
from samemodel.auditing.schedules.series_state import Day, Trace
from samemodel.auditing.scorers.sides import Side, first_words
from samemodel.auditing.spool import Spool
from samemodel.errors import UserError
from samemodel.exchange import UNANSWERED, Exchange
from samemodel.jobs.running import Runner
from samemodel.models.reasoning import untagged
from samemodel.stats.drift import DriftResult, watch_drift
from samemodel.stats.features import MOST_WORDS
from samemodel.stats.observed import Effect
from samemodel.stats.sequential import HORIZON
from samemodel.store.spec import digest

REFERENCE_DAYS = 3
UNIT = "dissimilarity from the first days, prompt by prompt, on a scale of 0 to 1"
_LATE = "from before the series' last day"


class DriftSeries(Series):
    def judge(self, gathered: Gathered, most_words: int | None, runner: Runner) -> Verdict:
        """Add the new rows, and judge all the days so far."""
        notes = list(self._add(gathered, most_words))
        stored = [(day.date, Exchange(**row)) for day in self._state.days for row in day.exchanges]
        side, config = Side([reply for _, reply in stored]), runner.config
        kept = list(compress(stored, side.independent)) if stored else []
        drift = watch_drift(
            [reply.response or "" for _, reply in kept],
            [reply.prompt for _, reply in kept],
            [date.fromisoformat(day) for day, _ in kept],
            reference_days=REFERENCE_DAYS,
            alpha=config.alpha,
            horizon=HORIZON,
            seed=config.seed,
        )
        replays = side.replays("replays", "The endpoint") if stored else []
        verdict = verdict_on(
            [gathered],
            runner,
            reference=f"its own first {REFERENCE_DAYS} days",
            test="drift",
            p_value=config.alpha if drift.alarm else 1.0,  # It is a test at one level, and knows no other.
            n=len(kept),
            effect=_effect(drift),
            findings=[*notes, *replays, *self._doubts(drift), *self.save()],
        )
        return replace(verdict, series=self._watch(drift, Counter(day for day, _ in kept)))

    def _add(self, gathered: Gathered, most_words: int | None) -> Iterator[Finding]:
        """An endpoint's call is one day, and takes the place of an earlier call on that day."""
        days, by_date = self._state.days, defaultdict[str, list[Exchange]](list)
        if gathered.traffic:
            days[:] = [day for day in days if day.key != self._key]
            by_date[self._date] = [entry.exchange for entry in gathered.entries]
        elif any(day.key == self._key for day in days):
            text = "These rows are in the series already. If they are new ones, give each its time or id."
            yield Finding("counted", text)
        else:
            by_date |= self._dated(gathered)
        for day, replies in sorted(by_date.items()):
            rows = [
                {
                    "prompt": digest([question_of(reply), reply.max_tokens]),
                    "response": first_words(untagged(reply), min(most_words or MOST_WORDS, MOST_WORDS - 1)),
                    "temperature": reply.temperature,
                }
                for reply in replies
                if reply.error not in UNANSWERED
            ]
            days.append(Day(self._key, day, {}, list(map(Trace.of, replies)), len(rows), rows))

    def _dated(self, gathered: Gathered) -> dict[str, list[Exchange]]:
        """A file with no dates is today's. A late row could change the reference, or take back an alarm."""
        given = [entry.exchange for entry in gathered.entries]
        new = [entry.exchange for entry in self.new(Spool(gathered.entries))]
        self._require_told_apart(given, new)
        has_dates, last = any(reply.received for reply in given), self._last_day()
        found, tally = defaultdict(list), gathered.source.tally
        for reply in new:
            day = (reply.received or "")[:10] if has_dates else self._date
            if day and day >= last:
                found[day].append(reply)
            else:
                tally.admitted -= 1
                tally.leave_out(_LATE if day else "with no date")
        if not found:
            raise UserError(f"The series {self.name} has reached {last}. Give it its days in their order.")
        return found

    def _require_told_apart(self, given: Sequence[Exchange], new: Sequence[Exchange]) -> None:
        """Greedy replies repeat. To drop just those that look known would leave the odd ones, and accuse."""
        dropped = Counter(map(Trace.of, given)) - Counter(map(Trace.of, new))
        vague = Counter(row.minute for row in dropped.elements() if not row.call and ":" not in row.minute)
        stored = Counter(row.minute for day in self._state.days for row in day.rows)
        if any(count != stored[minute] for minute, count in vague.items()):
            raise UserError(
                f"Some rows have the texts of rows in the series {self.name}, and nothing shows whether they "
                "are new. Give each row its time or id."
            )

    def _last_day(self) -> str:
        return max((day.date for day in self._state.days), default="")

    def _doubts(self, drift: DriftResult) -> Iterator[Finding]:
        """NO EVIDENCE speaks of the last day too."""
        last = self._last_day()
        queries = sum(len(day.rows) for day in self._state.days if day.date == last)
        answered = sum(day.tested for day in self._state.days if day.date == last)
        yield from unanswered(f"on {last}", queries - answered, queries)
        compared = sum(day.replies for day in drift.days if day.day.isoformat() == last)
        if not drift.days:
            text = (
                f"The first {REFERENCE_DAYS} days of a series are its reference, and {self.name} has "
                f"{len(drift.reference)} so far. The verdicts begin on the day after them."
            )
            yield Finding("reference_days", text, explains=True)
        elif compared < answered / 2:
            text = f"Only {compared} of the {answered} responses on {last} could be compared."
            yield Finding("unmatched", text, explains=True)
        elif not drift.can_alarm:
            text = "No day had enough responses to raise an alarm, so they clear no one."
            yield Finding("too_few_a_day", text, explains=True)

    def _watch(self, drift: DriftResult, counts: Counter[str]) -> Watch:
        days, alarm = sorted(counts), drift.alarm
        raised, changed = (alarm.raised.isoformat(), alarm.changed.isoformat()) if alarm else (None, None)
        sizes = [Effect(**vars(day.effect), unit=UNIT, responses=day.replies) for day in drift.days]
        responses = [counts[day] for day in days]
        return Watch(self.name, days, responses, (), HORIZON, raised, changed, sizes, drift.tolerance)


def _effect(drift: DriftResult) -> Effect | None:
    """That of the change, up to the alarm. With no alarm, the last day's."""
    if not drift.days:
        return None
    alarm, last = drift.alarm, drift.days[-1]
    days = [day for day in drift.days if alarm.changed <= day.day <= alarm.raised] if alarm else [last]
    size = alarm.effect if alarm else last.effect
    return Effect(size.value, size.low, size.high, UNIT, sum(day.replies for day in days))
