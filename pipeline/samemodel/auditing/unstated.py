"""Settings that a file leaves out are unknown: the null is the reference under any ordinary configuration."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from samemodel.auditing.decide import UNSTATED_SHARE
from samemodel.auditing.result import Finding, Verdict
from samemodel.auditing.schedules.protocol import Schedule
from samemodel.auditing.scorers.protocol import Scorer
from samemodel.auditing.spool import Spool
from samemodel.decoding import NEARLY_GREEDY, Decoding
from samemodel.errors import UserError
from samemodel.inputs.logs import Entry

if TYPE_CHECKING:
    from samemodel.models.serving.fit import Inferred

_RESPONSES, _COHORTS = 400, 20  # at most: from which one configuration is inferred; configurations

Cohort = tuple[str, float | None, Decoding]  # a provider, and the settings that its rows state


@dataclass(frozen=True)
class Assumption:
    queries: Spool  # with every setting filled in
    findings: Sequence[Finding] = ()
    p_value: float | None = None  # that the reference gave them under some ordinary configuration
    is_estimate: bool = False  # a temperature was inferred that fits, and the true one is only near it
    named: Mapping[str, Any] = field(default_factory=dict)  # settings that the server adds to every query

    def as_served(self, replies: Spool) -> Spool:
        if not self.named:
            return replies
        return Spool(
            replace(x, exchange=replace(x.exchange, decoding=replace(x.exchange.decoding, **self.named)))
            for x in replies
        )

    def with_named_settings(self, verdict: Verdict) -> Assumption | None:
        """If a fitted configuration alone withholds the verdict, and greedy replies bear it out."""
        causes = [finding.name for finding in verdict.findings if finding.explains]
        named = [finding for finding in verdict.findings if finding.settings]
        if causes != ["fitted_set_up"] or not named or len(verdict.settings.decoding) > 1:
            return None
        return replace(self, findings=[*self.findings, *named], named=named[0].settings)


def assumptions(queries: Spool, scorer: Scorer, schedule: Schedule) -> Iterator[Assumption]:
    """The likeliest first. Rows that state a temperature are first tried as they stand."""
    cohorts = defaultdict[Cohort, list[int]](list)
    for place, entry in enumerate(queries if scorer.weights else ()):
        # What an audit sent itself is known in full.
        if entry.exchange.is_answered and not entry.exchange.endpoint:
            cohorts[_cohort(entry)].append(place)
    unknown = {cohort: places for cohort, places in cohorts.items() if cohort[1] is None}
    if unknown and schedule.remembers:
        raise UserError(
            "A series would keep a wrong guess for good, so rows with no temperature need --temperature."
        )
    if len(unknown) > _COHORTS:
        raise UserError(
            f"Rows of over {_COHORTS} providers or settings state no temperature. Give --temperature."
        )
    if not unknown:
        yield Assumption(queries)
    if not cohorts or schedule.remembers:
        return
    largest = sorted(cohorts, key=lambda cohort: (cohort[1] is not None, -len(cohorts[cohort])))[:_COHORTS]
    inferred = {cohort: _infer(cohort, queries.take(cohorts[cohort]), scorer) for cohort in largest}
    p_value = min(1.0, len(inferred) * min(found.p_value for found in inferred.values()))
    # If no configuration fits the responses' words, no other need be tried.
    fits = p_value > UNSTATED_SHARE * scorer.runner.config.alpha
    for rank in range(max(len(found.plausible) for found in inferred.values()) if fits else 1):
        if findings := _findings(inferred, rank):
            filled = Spool(_filled(entry, inferred, rank, scorer) for entry in queries)
            yield Assumption(filled, findings, p_value, is_estimate=fits and bool(unknown))


def _cohort(entry: Entry) -> Cohort:
    return entry.labels.get("provider", ""), entry.exchange.temperature, entry.exchange.decoding


def _infer(cohort: Cohort, entries: Spool, scorer: Scorer) -> Inferred:
    # They load torch, which a comparison of two endpoints does without.
    from samemodel.auditing.diagnose.alternatives import FIT_TOKENS, Sample
    from samemodel.models.serving.fit import infer_configuration

    assert scorer.weights
    (_, temperature, decoding), runner = cohort, scorer.runner
    runner.progress("Finding the sampling settings that the rows leave out", None)
    chosen = [entry.exchange for entry in entries[:: -(-len(entries) // _RESPONSES)]]
    replies = [replace(reply, temperature=1) for reply in chosen if not reply.error] or chosen[:1]
    sample = Sample.alike(replies, scorer.weights, min(scorer.limit, FIT_TOKENS))
    stated = frozenset.intersection(*(reply.stated for reply in chosen))
    engine, ignored = sample.forcing.model.engine, sample.ignored
    return infer_configuration(
        engine, sample.texts, decoding, ignored, runner.config.seed, temperature=temperature, off=stated
    )


def _filled(entry: Entry, inferred: Mapping[Cohort, Inferred], rank: int, scorer: Scorer) -> Entry:
    reply, found = entry.exchange, inferred.get(_cohort(entry))
    if reply.endpoint or not found:
        return entry
    plausible = found.plausible
    reply = replace(
        reply, **vars(plausible[min(rank, len(plausible) - 1)].replacing(reply.decoding.changed()))
    )
    if reply.temperature == 0 and scorer.obstacle(reply):
        reply = replace(reply, temperature=NEARLY_GREEDY)
    return replace(entry, exchange=reply)


def _findings(inferred: Mapping[Cohort, Inferred], rank: int) -> list[Finding]:
    """None if nothing is assumed beyond what the rows state."""
    from samemodel.models.serving.configuration import Configuration, worded

    sentences = []
    for (provider, temperature, decoding), found in inferred.items():
        stated = Configuration(-1 if temperature is None else temperature, decoding)
        if changes := found.plausible[min(rank, len(found.plausible) - 1)].changes(stated):
            whose = f"The rows of {provider[:60]}" if provider else "The rows"
            left_out = "state no temperature" if temperature is None else "leave some settings out"
            source = f" ({found.source})" if found.source and not rank else ""
            sentences.append(
                f"{whose} {left_out}, so they were tested at what fits: {worded(changes)}{source}."
            )
    return [Finding("inferred_settings", " ".join(sentences))] if sentences else []
