"""What an audit found, and the verdict that follows from it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from samemodel.config.schema import Config
from samemodel.exchange import Exchange
from samemodel.report.audit import text
from samemodel.stats.carriers import Carrier
from samemodel.stats.near_ties import Lean
from samemodel.stats.observed import Effect
from samemodel.stats.outliers import OutlierResult
from samemodel.stats.tokens import Excess

DIFFERENT, NO_EVIDENCE = "different", "no-evidence"


@dataclass(frozen=True)
class Finding:
    """Something that a reader of the verdict should know."""

    name: str
    text: str
    explains: bool = False  # it withholds the verdict: it could cause a rejection, or prevent one
    settings: Mapping[str, Any] = field(default_factory=dict)  # of the server's, which were not asked for


@dataclass(frozen=True)
class Settings:
    reference: str
    revision: str  # a commit, or the digest of a folder
    dtype: str
    api: str
    temperature: float | None  # the commonest; None where two files are compared, and the target's has none
    max_new_tokens: int
    system_prompt: str | None
    template_date: str
    m: int
    alpha: float
    seed: int
    suspects: Sequence[str]
    precisions: Sequence[str]  # that the lr test takes for honest
    decoding: Sequence[
        Mapping[str, Any]
    ] = ()  # each temperature, with its truncation, penalties and `queries`
    trusted: bool = False  # the reference is another endpoint, so revision and dtype are the scorer's
    scorer: str | None = None

    @classmethod
    def of(cls, config: Config, **fields: Any) -> Settings:
        shared = ("dtype", "temperature", "max_new_tokens", "template_date", "m", "alpha", "seed")
        usual: dict[str, Any] = {name: getattr(config, name) for name in shared}
        usual |= {"suspects": (), "precisions": ()}
        return cls(**usual | fields)

    def with_decoding(self, replies: Iterable[Exchange]) -> Settings:
        counts = Counter((reply.temperature, reply.decoding) for reply in replies).most_common()
        stated = [
            (temperature, decoding, n) for (temperature, decoding), n in counts if temperature is not None
        ]
        decoding = [{"temperature": hot, **rest.changed(), "queries": n} for hot, rest, n in stated]
        return replace(self, temperature=stated[0][0] if stated else None, decoding=decoding)


@dataclass(frozen=True)
class Part:
    """One of the tests behind a verdict."""

    p_value: float
    share_of_alpha: float
    rejects: bool


@dataclass(frozen=True)
class Share:
    """The share of queries that the likeliest suspect answers, if any does, with a 95% interval."""

    suspect: str
    q: float
    ci_low: float
    ci_high: float
    fits: bool  # whether any share of it could give these responses


@dataclass(frozen=True)
class Group:
    """The rows of a log that have one value in a column."""

    column: str
    value: str
    effect: Effect
    p_value: float  # times the number of tests that share alpha
    rejects: bool


@dataclass(frozen=True)
class Marked:
    """A surprising response."""

    place: str
    prompt: str
    tokens: Sequence[tuple[str, float]]  # each with its excess


@dataclass(frozen=True)
class Details:
    """Where the difference lies, and what the test of tokens or a comparison of wording adds."""

    groups: Sequence[Group] = ()
    bad_rows: Sequence[str] = ()  # the first few, each with its line
    effects: Mapping[str, Excess] = field(default_factory=dict)  # "tokens" for sampled rows, and "greedy"
    surprising: Sequence[Marked] = ()
    with_token_ids: int = 0
    tool_calls: int = 0
    invalid_tool_calls: int = 0  # they break their own schema
    logprob_errors: Mapping[str, float] = field(default_factory=dict)  # rms, from each model's logits
    carriers: Sequence[Carrier] = ()  # the openings, words and lengths in which two endpoints differ
    providers: OutlierResult | None = None  # with no reference, every two of them compared
    leans: Mapping[str, Lean] = field(default_factory=dict)  # of the flips at near ties, toward each suspect


@dataclass(frozen=True)
class Watch:
    """A series, up to the day that was just added."""

    name: str
    days: Sequence[str]
    responses: Sequence[int]
    evidence: Sequence[float]  # log10; the alarm is at 1 / alpha
    horizon: int
    alarm: str | None  # the day on which it was raised
    change: str | None  # the likeliest first day of the difference
    # With no reference but the first days, these take the place of `evidence`.
    sizes: Sequence[Effect] = ()  # of each day after those
    tolerance: float | None = None


@dataclass(frozen=True)
class Usage:
    """The counts of tokens are the endpoint's own."""

    queries: int
    prompt_tokens: int
    completion_tokens: int
    first_reply: str | None
    last_reply: str | None

    @classmethod
    def of(cls, replies: Sequence[Exchange]) -> Usage:
        times = [reply.received for reply in replies if reply.received]
        return cls(
            queries=len(replies),
            prompt_tokens=sum(reply.prompt_tokens or 0 for reply in replies),
            completion_tokens=sum(reply.completion_tokens or 0 for reply in replies),
            first_reply=min(times, default=None),
            last_reply=max(times, default=None),
        )


@dataclass(frozen=True)
class Answerer:
    """Who some replies say answered. That is the provider's own word."""

    model: str | None
    provider: str | None
    system_fingerprint: str | None
    replies: int

    @classmethod
    def of(cls, replies: Sequence[Exchange]) -> tuple[Answerer, ...]:
        counts = Counter((reply.model, reply.provider, reply.system_fingerprint) for reply in replies)
        return tuple(cls(*said, count) for said, count in counts.most_common() if any(said))


@dataclass(frozen=True)
class Traffic:
    """What this command sent."""

    collection: str
    requests: int  # retries included
    faults: Mapping[str, int]
    fields: Mapping[str, Any]  # beside the prompt


@dataclass(frozen=True, repr=False)
class Verdict:
    """What `audit` returns. Printing it gives the command's text."""

    target: str
    p_value: float  # the largest that the missing responses allow
    least_p_value: float
    tests: Mapping[str, Part]
    n: int  # the responses that were tested
    effect: Effect | None  # None if no response was
    missing: Mapping[str, int]  # by key of ERRORS
    findings: Sequence[Finding]
    settings: Settings
    usage: Usage
    share: Share | None = None
    ranks: Sequence[float] = ()
    traffic: Traffic | None = None
    folder: str | None = None  # in which it was saved
    set_aside: Mapping[str, int] = field(default_factory=dict)  # rows, by the reason
    answered_by: Sequence[Answerer] = ()
    ruled_out: Mapping[str, float] = field(default_factory=dict)  # each suspect's share is below this
    details: Details | None = None
    series: Watch | None = None
    command: str = field(default="", compare=False)  # that repeats the audit
    next_command: str | None = field(default=None, compare=False)  # with no verdict, what to run next
    exchanges: tuple[Exchange, ...] = ()  # an endpoint's, with what screening found wrong in them
    references: tuple[Exchange, ...] = ()  # a trusted endpoint's
    artifacts: tuple[str, ...] = ()  # of the cache

    def __repr__(self) -> str:
        return "\n".join(text.as_lines(self))

    def _repr_html_(self) -> str:
        return text.as_html(self)

    def to_dict(self) -> dict[str, Any]:
        """What `samemodel audit --json` prints."""
        head = {"verdict": self.verdict, "p_value": self.p_value, "n": self.n, "summary": self.summary}
        fields = asdict(replace(self, exchanges=(), references=()))
        del fields["exchanges"], fields["references"], fields["artifacts"], fields["command"]
        return json.loads(json.dumps(head | fields))

    @property
    def summary(self) -> str:
        return text.summary(self)

    @property
    def rejects(self) -> bool:
        return self.p_value <= self.settings.alpha

    @property
    def verdict(self) -> str | None:
        """Either "different" or "no-evidence", or None where a finding withholds both."""
        if any(finding.explains for finding in self.findings):
            return None
        return DIFFERENT if self.rejects else NO_EVIDENCE
