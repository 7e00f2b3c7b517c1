"""From replies and their references to a verdict: at once, or as soon as the evidence is in."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from samemodel.auditing import explain
from samemodel.auditing.endpoint import Live
from samemodel.auditing.measured import Measured
from samemodel.auditing.reference import Reference, Suspected
from samemodel.auditing.rivals import Rivals
from samemodel.auditing.saved import Saved
from samemodel.auditing.screen import Screened
from samemodel.auditing.test import Tests, estimate, ruled_out
from samemodel.auditing.trusted import Trusted
from samemodel.auditing.verdict import Answerer, Finding, Usage, Verdict
from samemodel.exchange import Exchange
from samemodel.progress import quiet
from samemodel.stats.rut import known_ranks

_ENOUGH_TO_FIT = 100  # responses; on fewer, other weights often pass for another temperature


def measure(source: Saved | Live, reference: Reference | Trusted, queries: Sequence[Exchange]) -> Measured:
    exchanges = source.answer(queries, reference.runner.progress)
    return dated(source, reference, exchanges).measure(exchanges)


def dated(
    source: Saved | Live, reference: Reference | Trusted, exchanges: Sequence[Exchange]
) -> Reference | Trusted:
    return reference.on(source.asked.template_date or Usage.of(exchanges).first_reply)


def stop_early(
    source: Saved | Live, reference: Reference | Trusted, queries: Sequence[Exchange], tests: Tests
) -> Verdict:
    """A few queries at a time, in the order drawn, since the first replies to come are the short ones."""
    progress = reference.runner.progress
    title = f"Testing up to {len(queries)} queries, until the evidence is in"
    silent = replace(reference, runner=replace(reference.runner, progress=quiet))
    measured, done, least = measure(source, silent, queries[:2]), 2, 0
    while done < len(queries):
        progress(title, done / len(queries))
        if (
            done >= least
            and tests.run(silent.screen(measured, tests.scores, source.earlier))[0].pvalue <= tests.alpha
        ):
            if (verdict := judge(source, reference, measured, tests)).verdict or done >= _ENOUGH_TO_FIT:
                return verdict
            least = min(4 * done + 10, _ENOUGH_TO_FIT)
        measured += measure(source, silent, queries[done : (done := done + max(2, done // 5))])
    return judge(source, reference, measured, tests)


def judge(source: Saved | Live, reference: Reference | Trusted, measured: Measured, tests: Tests) -> Verdict:
    reference = dated(source, reference, measured.exchanges)
    screened, suspected = reference.screen(measured, tests.scores, source.earlier), Suspected()
    if isinstance(reference, Reference):
        sides = measured.targets, measured.references
        suspected = reference.score_suspects(measured.blocks, *sides, screened.compared_tokens)
    tests = tests.with_ratios(suspected.ratios)
    together, parts = tests.run(screened)
    exchanges, findings = diagnosed(source, reference, measured, screened, tests, together.pvalue)
    errors = dict(zip(measured.targets["prompt"], screened.errors, strict=True))
    return Verdict(
        target=source.name,
        p_value=together.pvalue,
        least_p_value=together.least,
        tests=parts,
        share=estimate(suspected.names, suspected.ratios, screened),
        ruled_out=ruled_out(suspected.names, suspected.ratios, screened),
        ranks=tuple(known_ranks(screened.observed(), "log_rank", screened.seed(tests.seed)).tolist()),
        missing=screened.missing,
        findings=(*findings, *suspected.findings),
        settings=reference.settings(suspected.names, exchanges),
        usage=Usage.of(exchanges),
        set_aside=dict(Counter(source.set_aside) + measured.set_aside),
        answered_by=Answerer.of(exchanges),
        exchanges=tuple(replace(each, error=errors[each.prompt] or None) for each in exchanges),
        references=tuple(measured.replies),
        artifacts=suspected.artifacts,
    )


def diagnosed(
    source: Saved | Live,
    reference: Reference | Trusted,
    measured: Measured,
    screened: Screened,
    tests: Tests,
    pvalue: float,
) -> tuple[list[Exchange], list[Finding]]:
    """The exchanges, with what any further queries showed; and the signs of another set-up."""
    exchanges, references = list(measured.exchanges), measured.references
    if isinstance(reference, Trusted):
        findings = [*explain.plain_signs(screened, references), *reference.signs(measured)]
    else:
        findings = explain.diagnose(screened, references, tests, pvalue)
    if pvalue > tests.alpha:
        return exchanges, findings
    exchanges = source.probe(exchanges, explain.probe_prompts(screened.responses, references))
    probed = list(explain.probe_findings(exchanges[0]))
    if isinstance(reference, Trusted):
        return exchanges, [
            *findings,
            *(replace(x, explains=x.name != "temperature_unchecked") for x in probed),
        ]
    return exchanges, Rivals(reference, measured.blocks, exchanges, screened).explain([*findings, *probed])
