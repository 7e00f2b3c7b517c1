"""An experiment's results in words. Every claim rests on whole intervals, never on point estimates."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from samemodel.report.content import Note, listed
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import HONEST, Case, Estimate, Experiment, grouped
from samemodel.report.rank.measure import GOOD_POWER, Measure, clear_winner, largest_q
from samemodel.report.rank.naming import Names

_MOST_NAMED = 4  # more cases than this are counted
_GOOD = f"at least {GOOD_POWER:.0%} power"


def findings(experiment: Experiment) -> list[Note]:
    names = Names(case.subject for case in _substitutes(experiment.base))
    final = _substitutes(experiment.final)
    sentences = [*_detection(final, names), *_comparison(final, names), *_training(experiment, names)]
    for setting, series in experiment.sweeps.items():
        sentences += _sweep(setting, [cases for cases in series if len(_substitutes(cases)) > 1])
    return [Note(sentence) for sentence in sentences]


def _substitutes(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.subject.variant != HONEST and largest_q(case) > 0]


def _detection(cases: Sequence[Case], names: Names) -> list[str]:
    """What the tests make of each variant, the best detected first."""
    ranked = sorted(cases, key=lambda case: -len(_well_powered(case)))
    return _by_verdict([(case, _verdict(case, from_q=len(cases) <= _MOST_NAMED)) for case in ranked], names)


def _verdict(case: Case, *, from_q: bool) -> str:
    q = largest_q(case)
    power, good = case.power_at(q), _well_powered(case)
    weak = [test for test in power if test not in good and power[test].low > case.settings["alpha"]]
    blind = [test for test in power if test not in good + weak]
    if not good and not weak:
        return f"no test is shown to reject more often than α, even at q = {q:g}"
    clauses = []
    if good and from_q:
        starts = grouped((_good_from(case.power[test]), test) for test in good)
        each = ", ".join(f"by {_tests(starts[start])} from q = {start:g}" for start in sorted(starts))
        clauses.append(f"detected with {_GOOD} {each}")
    elif good:
        clauses.append(f"detected with {_GOOD} by {_tests(good)} at q = {q:g}")
    if weak:
        clauses.append(f"rejected more often than α by {_tests(weak)} at q = {q:g}")
    if blind:
        clauses.append(f"not shown to be detected by {_tests(blind)}")
    return "; ".join(clauses)


def _well_powered(case: Case) -> list[str]:
    return [test for test, power in case.power_at(largest_q(case)).items() if power.low >= GOOD_POWER]


def _good_from(curve: Mapping[float, Estimate]) -> float:
    short = max((q for q, power in curve.items() if power.low < GOOD_POWER), default=-1)
    return min(q for q in curve if q > short)


def _comparison(cases: Sequence[Case], names: Names) -> list[str]:
    """Which test is best, where the intervals tell."""
    cases = [case for case in cases if len(case.power) > 1]
    if not cases:
        return []
    measure = Measure.of(cases)
    winners = grouped((clear_winner(measure(case)), case) for case in cases)
    sentences = [
        f"{look(test).label} has the highest {measure.name} on {_which(winners[test], len(cases), names)}, "
        "with an interval above every other test's."
        for test in in_order(filter(None, winners))
    ]
    if None in winners:
        which = _which(winners[None], len(cases), names)
        sentences.append(f"On {which}, the best tests' intervals of {measure.name} overlap.")
    return [" ".join(sentences)]


def _training(experiment: Experiment, names: Names) -> list[str]:
    """The first epoch at which each test has good power."""
    verdicts = []
    for cases in experiment.by_epoch:
        first = {test: case.subject.epoch for case in reversed(cases) for test in _well_powered(case)}
        if len(_substitutes(cases)) > 1 and first:
            epochs = grouped((first[test], test) for test in in_order(first))
            when = ", ".join(f"by {_tests(tests)} after epoch {epoch}" for epoch, tests in epochs.items())
            whole = replace(cases[0], subject=replace(cases[0].subject, epoch=None))
            verdicts.append((whole, f"at q = {largest_q(cases[-1]):g}, first detected with {_GOOD} {when}"))
    return _by_verdict(verdicts, names)


def _sweep(setting: str, series: Sequence[Sequence[Case]]) -> list[str]:
    """Whether the two ends of a sweep differ."""
    verdicts = []
    for cases in series:
        measure = Measure.of(cases)
        before, after = measure(cases[0]), measure(cases[-1])
        changes = grouped((_change(before[test], after[test]), test) for test in before if test in after)
        if changes:
            ends = f"from {setting} = {cases[0].settings[setting]:g} to {cases[-1].settings[setting]:g}"
            each = ", and ".join(f"{change} for {_tests(tests)}" for change, tests in changes.items())
            verdicts.append((cases[0], f"{ends}, {measure.name} {each}"))
    return _by_verdict(verdicts, Names(cases[0].subject for cases in series))


def _change(before: Estimate, after: Estimate) -> str:
    if after.low > before.high:
        return "rises"
    return "falls" if after.high < before.low else "is not shown to change"


def _by_verdict(verdicts: Sequence[tuple[Case, str]], names: Names) -> list[str]:
    """One sentence for all the cases with the same verdict."""
    groups = grouped((verdict, case) for case, verdict in verdicts)
    return [f"{_which(cases, len(verdicts), names)}: {verdict}." for verdict, cases in groups.items()]


def _which(cases: Sequence[Case], total: int, names: Names) -> str:
    if len(cases) <= (2 if len(cases) == total else _MOST_NAMED):
        return listed(names.phrase(case.subject) for case in cases)
    count = f"all {total} cases" if len(cases) == total else f"{len(cases)} of {total} cases"
    return f"{count} (with stand-ins)" if any(case.subject.stand_in for case in cases) else count


def _tests(tests: Iterable[str]) -> str:
    return listed(look(test).label for test in tests)
