"""From the evidence to one p-value, and to whatever would make a pass mean nothing."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from samemodel.auditing.counts import MISCOUNTED, count_findings, miscounted
from samemodel.auditing.result import Answerer, Details, Finding, Group, Part, Settings, Usage, Verdict
from samemodel.auditing.schedules.protocol import Claim, Label, Places, Schedule, large_groups
from samemodel.auditing.scorers.protocol import Evidence
from samemodel.auditing.scorers.screen import CACHED
from samemodel.auditing.sources.protocol import Tally
from samemodel.auditing.tests import Tests
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.stats.hypothesis import Test, bonferroni
from samemodel.stats.observed import Bounds, Effect, Mask

MAX_GROUPS = 1000
UNSTATED_SHARE = 0.5  # of alpha, for the test that some ordinary configuration fits, where a file states none
_MOST_CHOSEN = 0.1  # of the rows, that may be set aside on the provider's own word
_PLACES, _SAMPLE = 4, 200  # the groups that a diagnosis looks at, and the rows of each


def decide(
    evidence: Evidence, tests: Tests, schedule: Schedule, tally: Tally, unstated: float | None
) -> "Decision":
    """`unstated` is the p-value that some ordinary configuration fits, if one had to be inferred."""
    replies, labels = _accounts(evidence)
    if (labels.nunique() > MAX_GROUPS).any():
        raise UserError(f"The rows fall in over {MAX_GROUPS:,} groups. Give --by a column with fewer values.")
    rows, counts = evidence.rows, pd.Series([reply.prompt_tokens for reply in replies], dtype=float)
    is_miscounted = miscounted(
        counts, rows["prompt_gap"], (_rows_of(label, labels) for label in large_groups(labels))
    )
    reasons = rows["set_aside"].mask(is_miscounted & (rows["error"] == ""), MISCOUNTED)
    kept, observed = (reasons == "").to_numpy(), evidence.observed

    parts = tests.that_apply(observed.take(kept)) if schedule.looks_once else tests.parts
    groups, rest = schedule.groups(labels[kept]), 1 if unstated is None else 1 - UNSTATED_SHARE
    claims = [
        Claim(name, group, test, kept & _rows_of(group, labels) & test.rows(observed), rest * share * weight)
        for group, weight in groups.items()
        for name, (test, share) in parts.items()
    ]
    found = schedule.weigh(claims, evidence, observed.seed(tests.seed))
    return Decision(
        evidence,
        tests,
        schedule,
        tally,
        replies,
        labels,
        reasons,
        list(zip(claims, found, strict=True)),
        unstated,
    )


@dataclass(frozen=True)
class Decision:
    evidence: Evidence
    tests: Tests
    schedule: Schedule
    tally: Tally
    replies: Sequence[Exchange]  # without their texts
    labels: pd.DataFrame
    reasons: pd.Series  # for which each row was set aside, or nothing
    outcomes: Sequence[tuple[Claim, Bounds]]
    unstated: float | None

    @cached_property
    def kept(self) -> Mask:
        return (self.reasons == "").to_numpy()

    @cached_property
    def parts(self) -> dict[str, Part]:
        found = {claim.name: (bounds.pvalue, claim.share) for claim, bounds in self._of(None)}
        if share := sum(claim.share for claim, _ in self.outcomes if claim.group):
            least = min(bounds.pvalue / claim.share for claim, bounds in self.outcomes if claim.group)
            found["groups"] = min(1, least * share), share
        if self.unstated is not None:
            found["configuration"] = self.unstated, UNSTATED_SHARE
        return {
            name: Part(p, share, bool(p / share <= self.tests.alpha)) for name, (p, share) in found.items()
        }

    @cached_property
    def p_value(self) -> float:
        return min([1.0, *(part.p_value / part.share_of_alpha for part in self.parts.values())])

    @property
    def rejects(self) -> bool:
        return self.p_value <= self.tests.alpha

    @property
    def rules_out_a_temperature(self) -> bool:
        return not all(test.sees_the_sampler for test in self._rejecting)

    @cached_property
    def places(self) -> Places:
        """Where a diagnosis should look: the groups that reject most clearly, and then all rows."""
        if self._rejecting and not any(test.sees_the_sampler for test in self._rejecting):
            return {}
        if not (self.rejects or any(finding.name == "narrow_sampling" for finding in self._noticed)):
            return {}
        labels = [(group.column, group.value) for group in self._groups if group.rejects][:_PLACES]
        return {label: self._sample(label) for label in (*labels, None)}

    def verdict(self, target: str, settings: Settings, explanations: Sequence[Finding]) -> Verdict:
        """A finding of the diagnosis takes the place of an untested one of its name."""
        rows, tally, outcomes = self.evidence.rows, self.tally, self._of(None)
        least = min(self.p_value, bonferroni((bounds, claim.share) for claim, bounds in outcomes).least)
        noticed = [replace(x, explains=x.explains and not self.rejects) for x in self._noticed]
        doubts = list(self._selection() if self.rejects else self._doubts(least))
        findings = {finding.name: finding for finding in (*noticed, *explanations, *doubts)}
        errors = rows["error"][self.kept & (rows["error"] != "")]
        return Verdict(
            target=target,
            p_value=self.p_value,
            least_p_value=least,
            tests=self.parts,
            n=int(self._tested(None).sum()),
            effect=self._effect(None),
            missing={str(name): int(count) for name, count in errors.value_counts().items()},
            findings=tuple(findings.values()),
            settings=settings.with_decoding(self.replies),
            usage=Usage.of(self.replies),
            set_aside=dict(tally.set_aside + Counter(self.reasons[~self.kept])),
            answered_by=Answerer.of(self.replies),
            details=Details(self._groups, tally.bad_rows) if self._groups or tally.bad_rows else None,
        )

    def _doubts(self, least: float) -> Iterator[Finding]:
        """NO EVIDENCE needs a test that could have rejected, on most of what was given."""
        tally, scored, tested = self.tally, len(self.replies), int(self._tested(None).sum())
        admitted = tally.admitted / (tally.admitted + tally.untested)
        chosen = (
            tally.by_reply / (tally.admitted + tally.untested)
            + self.reasons.isin([MISCOUNTED, CACHED]).mean()
        )
        missing = int((self.evidence.observed.missing & self.kept).sum())
        if missing and (least <= self.tests.alpha or missing > scored / 2):
            text = f"{missing} of {scored} queries have no response, and those could change the result."
            yield Finding("missing", text, explains=True)
        elif admitted * tested / scored < 0.5:
            text = f"Only {admitted * tested / scored:.0%} of the responses could be tested."
            yield Finding("untested", text, explains=True)
        elif chosen > _MOST_CHOSEN:
            text = f"{chosen:.0%} of the responses were set aside for something that the provider controls."
            yield Finding("untested", text, explains=True)
        elif label := self._untested_group():
            text = f"Most of the responses of {label[0]} {label[1][:60]} could not be tested."
            yield Finding("untested", text, explains=True)
        elif not self._could_reject():
            text = f"Only {tested} responses were tested, which is too few to show any difference."
            yield Finding("too_few", text, explains=True)

    def _untested_group(self) -> Label | None:
        """An outage is no cause for doubt, since it does not depend on the response."""
        answered, tested = (self.evidence.rows["error"] != "failed").to_numpy(), self._tested(None)
        for label in large_groups(self.labels[answered]):
            if tested[answered & _rows_of(label, self.labels)].mean() < 0.5:
                return label
        return None

    def _selection(self) -> Iterator[Finding]:
        """Rows that were set aside by their reply, such as the long ones that a logger cut, leave odd ones.

        Without its lowest share s, the mean of a normal score moves by φ(Φ⁻¹(s)) / (1 - s) deviations.
        """
        if not (share := self.tally.by_reply / (self.tally.admitted + self.tally.by_reply)):
            return
        normal, tested = scipy.stats.norm, self._tested(None).sum()
        shift = np.sqrt(tested) * normal.pdf(normal.ppf(share)) / (1 - share)
        if normal.sf(normal.isf(self.p_value) - shift) > self.tests.alpha:
            text = (
                f"{share:.0%} of the rows were set aside because of their reply. "
                "The rest are not a fair sample, which could explain the difference."
            )
            yield Finding("untested", text, explains=True)

    def _could_reject(self) -> bool:
        observed, seed = self.evidence.observed, self.tests.seed
        return any(
            self.schedule.least(claim.test, extreme, seed) <= claim.share * self.tests.alpha
            for claim, _ in self._of(None)
            if (rows := claim.rows & ~observed.missing).sum() > (1 if self.schedule.looks_once else 0)
            for extreme in claim.test.extremes(observed.take(rows))
        )

    @cached_property
    def _rejecting(self) -> list[Test]:
        return [x.test for x, bounds in self.outcomes if bounds.pvalue <= x.share * self.tests.alpha]

    @cached_property
    def _noticed(self) -> list[Finding]:
        return [*count_findings(self.evidence.rows["prompt_gap"][self.kept]), *self.evidence.findings()]

    @cached_property
    def _groups(self) -> list[Group]:
        """The most telling first."""
        found, total = [], sum(claim.share for claim, _ in self.outcomes if claim.group)
        for label in dict.fromkeys(claim.group for claim, _ in self.outcomes):
            if label and (effect := self._effect(label)):
                least = min(bounds.pvalue / claim.share for claim, bounds in self._of(label))
                found.append(Group(*label, effect, min(1, least * total), bool(least <= self.tests.alpha)))
        return sorted(found, key=lambda group: (group.p_value, -abs(group.effect.value)))

    def _of(self, group: Label | None) -> list[tuple[Claim, Bounds]]:
        return [(claim, bounds) for claim, bounds in self.outcomes if claim.group == group]

    def _tested(self, group: Label | None) -> Mask:
        none = np.zeros(len(self.replies), bool)
        return (
            np.any([none, *(claim.rows for claim, _ in self._of(group))], axis=0)
            & ~self.evidence.observed.missing
        )

    def _effect(self, group: Label | None) -> Effect | None:
        """That of the first test which rejects, or else of the first."""
        observed = self.evidence.observed
        for claim, _ in sorted(self._of(group), key=lambda x: x[1].pvalue > x[0].share * self.tests.alpha):
            if (rows := claim.rows & ~observed.missing).sum() > 1:
                return claim.test.effect(observed.take(rows))
        return None

    def _sample(self, group: Label | None) -> list[Exchange]:
        """Spread over the rows of the tests that reject, if any does."""
        failed = [x.rows for x, bounds in self._of(group) if bounds.pvalue <= x.share * self.tests.alpha]
        rows = np.flatnonzero(self._tested(group) & (np.any(failed, axis=0) if failed else True))
        chosen = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLE)).round().astype(int)]
        return [entry.exchange for entry in self.evidence.entries.take(chosen)]


def _rows_of(group: Label | None, labels: pd.DataFrame) -> Mask:
    return (labels[group[0]] == group[1]).to_numpy() if group else np.ones(len(labels), bool)


def _accounts(evidence: Evidence) -> tuple[list[Exchange], pd.DataFrame]:
    """The replies without their texts, so that memory hardly grows with the log; and their labels."""
    replies, labels = [], []
    for entry in evidence.entries:
        texts = dict.fromkeys(
            [
                "response",
                "greedy_response",
                "reasoning",
                "tool_calls",
                "token_ids",
                "logprobs",
                "system_prompt",
            ]
        )
        replies.append(replace(entry.exchange, prompt="", **texts))  # type: ignore[arg-type]
        labels.append(entry.labels)
    return replies, pd.DataFrame(labels)
