"""All the replies of some sources, and what every verdict on them says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from samemodel.auditing.config import require_enough
from samemodel.auditing.result import Answerer, Details, Finding, Part, Settings, Traffic, Usage, Verdict
from samemodel.auditing.scorers.trusted_replies import as_sent
from samemodel.auditing.sources.endpoint import Endpoint
from samemodel.auditing.sources.file import File
from samemodel.auditing.spool import Spool
from samemodel.exchange import UNANSWERED, Exchange
from samemodel.inputs.logs import Entry
from samemodel.jobs.running import Runner
from samemodel.stats.observed import Effect
from samemodel.store.spec import digest

_MOST_MISSING = 0.1  # a larger share could have hidden a difference


@dataclass(frozen=True)
class Gathered:
    source: File | Endpoint
    entries: Sequence[Entry]
    traffic: Traffic | None

    @classmethod
    def of(cls, source: File | Endpoint, runner: Runner) -> "Gathered":
        """One seed gives every endpoint, on every day, the same prompts."""
        traffic, tally = None, source.tally
        if isinstance(source, File):
            entries = list(source.queries())
        else:
            prompts = source.prompts(runner, api := source.asked.api or "chat")
            queries = source.begin(prompts, api, runner, samples=runner.config.m, warns_of_reuse=False)
            entries = list(source.answer(Spool(Entry("", query, {}) for query in queries)))
            traffic = source.traffic()
        tally.admitted = len(entries)
        require_enough(len(entries), None, source.name, tally.set_aside, tally.bad_rows)
        return cls(source, entries, traffic)

    def doubts(self) -> Iterator[Finding]:
        tally = self.source.tally
        rows = tally.admitted + tally.untested
        if tally.untested > rows / 2 or tally.by_reply > _MOST_MISSING * rows:
            text = f"{tally.untested / rows:.0%} of the responses of {self.source.name} were set aside."
            yield Finding("untested", text, explains=True)


def question_of(reply: Exchange) -> str:
    """Equal for the replies that can be compared."""
    return digest([as_sent(reply), reply.temperature, reply.decoding.changed()])


def unanswered(whose: str, missing: int, queries: int) -> Iterator[Finding]:
    if missing > _MOST_MISSING * queries:
        yield Finding("missing", f"{missing} of {queries} queries {whose} have no response.", explains=True)


def verdict_on(
    gathered: Sequence[Gathered],
    runner: Runner,
    *,
    reference: str,
    test: str,
    p_value: float,
    n: int,
    effect: Effect | None,
    findings: Sequence[Finding],
) -> Verdict:
    """A doubt withholds NO EVIDENCE. With no weights to try it on, it never excuses a difference."""
    sources, rejects = [own.source for own in gathered], p_value <= runner.config.alpha
    replies = [entry.exchange for own in gathered for entry in own.entries]
    findings = [*findings, *(doubt for own in gathered for doubt in own.doubts())]
    traffic, asked = [own.traffic for own in gathered if own.traffic], sources[0].asked
    settings = Settings.of(
        runner.config,
        reference=reference,
        revision="",
        api=asked.api or "chat",
        system_prompt=asked.system_prompt,
    )
    return Verdict(
        target=sources[0].name,
        p_value=p_value,
        least_p_value=p_value,
        tests={test: Part(p_value, 1, rejects)},
        n=n,
        effect=effect,
        missing=dict(Counter(str(reply.error) for reply in replies if reply.error in UNANSWERED)),
        findings=tuple(replace(finding, explains=finding.explains and not rejects) for finding in findings),
        settings=settings.with_decoding(replies),
        usage=Usage.of(replies),
        traffic=_in_all(traffic) if traffic else None,
        set_aside=dict(sum((source.tally.set_aside for source in sources), Counter[str]())),
        answered_by=Answerer.of(replies),
        details=Details(bad_rows=[row for source in sources for row in source.tally.bad_rows]),
        exchanges=tuple(replies) if traffic else (),
    )


def _in_all(traffic: Sequence[Traffic]) -> Traffic:
    collections = ", ".join(dict.fromkeys(own.collection for own in traffic))
    faults = sum((Counter(own.faults) for own in traffic), Counter[str]())
    fields = traffic[0].fields if len(traffic) == 1 else {}
    return Traffic(collections, sum(own.requests for own in traffic), dict(faults), fields)
