"""The one diagnosis. It reads the responses again under the weights, whichever test rejected them.

A sign withholds a verdict only if the responses pass under the configuration that it points to. So a
provider gains little by faking one. A sign never accuses, so it adds no false alarms.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from samemodel.auditing.counts import added_tokens, count_findings
from samemodel.auditing.result import Finding
from samemodel.auditing.schedules.protocol import Label, Places
from samemodel.auditing.scorers.protocol import Scorer
from samemodel.auditing.sources.protocol import Source
from samemodel.exchange import Exchange

if TYPE_CHECKING:
    from samemodel.auditing.diagnose.alternatives import Sample

_ESTIMATE = 1.1  # times an inferred temperature: a bound on the true one
_HOTTER = 1.5  # times the temperature: a bound on the luck of one seed


def diagnose(
    places: Places,
    source: Source,
    scorer: Scorer,
    *,
    is_estimate: bool = False,
    heeds_temperature: bool = False,
) -> list[Finding]:
    """Each group that rejects needs an explanation of its own, so honest groups are no excuse for another.

    `is_estimate` says that the rows' temperature was inferred, and `heeds_temperature` that no other
    could have caused the rejection.
    """
    if not scorer.weights:  # Between two endpoints nothing can be tried, so nothing excuses.
        return []
    # It loads torch, which a comparison of two endpoints does without.
    from samemodel.auditing.diagnose.alternatives import Sample

    scorer.runner.progress("Checking whether other sampling settings explain the difference", None)
    samples = {label: Sample.of(rows, scorer.weights, scorer.limit) for label, rows in places.items()}
    if not (readable := {label: sample for label, sample in samples.items() if sample}):
        return []
    whole = readable.get(None) or next(iter(readable.values()))
    checks, found = source.probe(whole.least_certain()), dict[str, Finding]()
    checks = replace(checks, temperature_check="heeded") if heeds_temperature else checks
    for label in [label for label in readable if label or len(readable) == 1]:
        findings = list(_explanations(readable[label], whole, checks, source))
        findings += _near_the_estimate(readable[label]) if is_estimate else []
        if not any(finding.explains for finding in findings):
            return findings
        found = {finding.name: _in(label, finding) for finding in findings} | found
    return list(found.values())


def _explanations(sample: Sample, whole: Sample, checks: Exchange, source: Source) -> Iterator[Finding]:
    """A small group may fit nothing by itself, and still pass under what fits all the rows."""
    # They load torch and transformers.
    from samemodel.auditing.diagnose.greedy import against_greedy_replies
    from samemodel.models.serving.configuration import Configuration, worded

    fitted = sample.fitted
    if not fitted and whole.fitted and sample.passes_under(whole.fitted):
        fitted = whole.fitted
    if fitted and sample is whole and checks.temperature_check != "ignored":
        fitted, findings = against_greedy_replies(fitted, sample, source, checks)
        yield from findings
    changes = fitted.changes(sample.stated) if fitted else {}
    for sign in count_findings(sample.gaps):
        gap = added_tokens(sample.gaps)
        yield _tested(sign, explains=not fitted and sample.passes_after_a_system_prompt(gap)) if gap else sign
    yield from _sampling(sample)
    if sample.writes_on():
        text = (
            "Responses go on where the reference would end them. The endpoint may miss the token that ends "
            "a turn, or it may serve a wordier model."
        )
        unstopped = Configuration(sample.stated.temperature, replace(sample.stated.decoding, ignore_eos=True))
        yield _tested(Finding("stop_token", text), explains=sample.passes_under(unstopped))
    if checks.temperature_check == "ignored":
        text = "At temperature 0, repeated prompts got different responses. So the temperature is ignored."
        yield Finding("temperature_ignored", text, explains="temperature" in changes)
    if checks.temperature_check == "unchecked":
        yield Finding(
            "temperature_unchecked",
            "The queries that check whether the temperature is heeded got no response.",
        )
    if checks.seed_check:
        # One seed for every query moves all the responses together, as another temperature would.
        text = "Prompts that were asked again got the same response. The server may fix its random seed."
        hotter = replace(sample.stated, temperature=_HOTTER * sample.stated.temperature)
        yield _tested(Finding("fixed_seed", text), explains=bool(fitted) or sample.passes_under(hotter))
    if fitted:
        text = f"The responses fit the reference's own weights, if those are served with {worded(changes)}."
        yield Finding("fitted_set_up", text, explains=True)


def _near_the_estimate(sample: Sample) -> Iterator[Finding]:
    """A long log shows an error in the temperature that the estimate could not."""
    if sample.passes_under(replace(sample.stated, temperature=_ESTIMATE * sample.stated.temperature)):
        text = "The temperature is only an estimate, and one near it would pass. Give it with --temperature."
        yield Finding("estimated_temperature", text, explains=True)


def _sampling(sample: Sample) -> Iterator[Finding]:
    """Other weights make text less likely under the reference, and not more."""
    if sample.is_greedy_within_rounding():
        text = (
            "At so low a temperature, rounding decides between tokens that are almost equally likely. "
            "That can explain the difference. --test tokens allows for it."
        )
        yield Finding("rounding", text, explains=True)
    if not sample.is_too_likely():
        return
    if (share := sample.greedy_share()) >= 0.8:
        text = (
            f"{share:.0%} of the responses are the reference's most likely text. So the endpoint ignores "
            "the temperature, and does not sample."
        )
        yield Finding("greedy", text, explains=True)
    else:
        text = (
            "The responses keep closer to the reference's most likely tokens than its own samples do. "
            "A lower temperature does that, and so does a hidden top_p, top_k or min_p."
        )
        yield Finding("narrow_sampling", text, explains=True)


def _tested(sign: Finding, *, explains: bool) -> Finding:
    can = "That can" if explains else "That alone cannot"
    return Finding(sign.name, f"{sign.text} {can} explain the difference.", explains)


def _in(label: Label | None, finding: Finding) -> Finding:
    return replace(finding, text=f"For {label[0]} {label[1][:60]}: {finding.text}") if label else finding
