"""One audit, top to bottom: source -> admit -> score -> test -> decide -> diagnose -> verdict.

No step asks what kind of source, scorer, test or schedule it has. `assembly.py` chooses those.
"""

from functools import partial
from itertools import accumulate

from samemodel.auditing.admission import admit
from samemodel.auditing.decide import decide
from samemodel.auditing.diagnose.diagnosis import diagnose
from samemodel.auditing.result import DIFFERENT, NO_EVIDENCE, Verdict
from samemodel.auditing.schedules.protocol import Schedule
from samemodel.auditing.scorers.protocol import Scorer
from samemodel.auditing.sources.protocol import Source
from samemodel.auditing.tests import Tests
from samemodel.auditing.unstated import Assumption, assumptions


def run_audit(source: Source, scorer: Scorer, tests: Tests, schedule: Schedule) -> Verdict:
    queries = schedule.new(admit(source, scorer))
    scorer.prepare(queries)
    verdicts = []
    # Where a file leaves out how it was sampled, it takes every plausible configuration to accuse.
    for assumed in assumptions(queries, scorer, schedule):
        verdict = _judge(source, assumed, scorer, tests, schedule)
        if not schedule.remembers and (named := assumed.with_named_settings(verdict)):
            verdict = _better(verdict, _judge(source, named, scorer, tests, schedule), tests)
        verdicts.append(verdict)
        if verdict.verdict == NO_EVIDENCE:
            return verdict
    return max(verdicts, key=lambda verdict: (verdict.verdict is None, verdict.p_value))


def _judge(source: Source, assumed: Assumption, scorer: Scorer, tests: Tests, schedule: Schedule) -> Verdict:
    diagnosis = partial(diagnose, source=source, scorer=scorer, is_estimate=assumed.is_estimate)
    batches = map(assumed.as_served, map(source.answer, schedule.batches(assumed.queries)))
    for evidence in accumulate(scorer.score(batch, source.earlier) for batch in batches):
        decision = decide(evidence, tests, schedule, source.tally, assumed.p_value)
        explain = partial(diagnosis, heeds_temperature=decision.rules_out_a_temperature)
        explanations = [] if assumed.named else schedule.explain(decision.places, explain)
        verdict = decision.verdict(source.name, scorer.settings(), [*assumed.findings, *explanations])
        if schedule.stops(verdict):
            break
    return schedule.conclude(source.annotate(evidence.annotate(verdict, decision.kept), evidence))


def _better(as_asked: Verdict, as_named: Verdict, tests: Tests) -> Verdict:
    """Named settings are only near the true ones. So only a test that no sampler sways can accuse."""
    unswayed = {name for name, (test, _) in tests.parts.items() if not test.sees_the_sampler}
    rejecting = {name for name, part in as_named.tests.items() if part.rejects}
    accuses = as_named.verdict == DIFFERENT and bool(rejecting & unswayed)
    return as_named if accuses or as_named.verdict == NO_EVIDENCE else as_asked
