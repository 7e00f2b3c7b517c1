"""An experiment's results in words. Every claim rests on whole intervals, never on point estimates."""

from collections.abc import Sequence
from dataclasses import replace

from samemodel.report.content import Note, listed
from samemodel.report.palette import in_order, look
from samemodel.report.rank.experiments import HONEST, Case, Experiment, grouped
from samemodel.report.rank.measure import GOOD_POWER, Measure, clear_winner, largest_q
from samemodel.report.rank.naming import Names

_CHANGES = ("rises", "falls", "is not shown to change")
_MOST_NAMED = 4  # more cases than this are counted
_GOOD = f"at least {GOOD_POWER:.0%} power"


def findings(experiment: Experiment) -> list[Note]:
    base, final = _substitutes(experiment.base), _substitutes(experiment.final)
    names = Names(case.subject for case in base)
    sentences = [
        *_detection(final, names),
        *_comparison(final, names),
        *(_training(cases, names) for cases in experiment.by_epoch if len(_substitutes(cases)) > 1),
        *(_sweep(setting, series) for setting, series in experiment.sweeps.items()),
    ]
    return [Note(sentence) for sentence in sentences if sentence]


def _substitutes(cases: Sequence[Case]) -> list[Case]:
    return [case for case in cases if case.subject.variant != HONEST and largest_q(case) > 0]


def _detection(cases: Sequence[Case], names: Names) -> list[str]:
    """What the tests make of each variant when it answers the most queries."""
    groups = grouped(((largest_q(case), _verdict(case)), case) for case in cases)
    return [
        f"{_which(group, cases, names)}: at q = {q:g}, {verdict}." for (q, verdict), group in groups.items()
    ]


def _verdict(case: Case) -> str:
    power = case.power_at(largest_q(case))
    good = _well_powered(case)
    some = [test for test in power if test not in good and power[test].low > case.settings["alpha"]]
    blind = [test for test in power if test not in good + some]
    clauses = [
        good and f"{_tests(good)} {'has' if len(good) == 1 else 'have'} {_GOOD}",
        some and f"{_tests(some)} {'rejects' if len(some) == 1 else 'reject'} more often than α",
        blind
        and f"{_tests(blind)} {'is' if len(blind) == 1 else 'are'} not shown to reject more often than α",
    ]
    return "; ".join(clause for clause in clauses if clause)


def _well_powered(case: Case) -> list[str]:
    return [test for test, power in case.power_at(largest_q(case)).items() if power.low >= GOOD_POWER]


def _comparison(cases: Sequence[Case], names: Names) -> list[str]:
    """Which test is best, where the intervals tell."""
    cases = [case for case in cases if len(case.power) > 1]
    if not cases:
        return []
    measure = Measure.of(cases)
    winners = grouped((clear_winner(measure(case)), case) for case in cases)
    sentences = [
        f"{look(test).label} has the highest {measure.name} on {_which(winners[test], cases, names)}, "
        "with an interval above every other test's."
        for test in in_order(filter(None, winners))
    ]
    if None in winners:
        which = _which(winners[None], cases, names)
        sentences.append(
            f"No test is shown to have the highest {measure.name} on {which}: the intervals overlap."
        )
    return [" ".join(sentences)]


def _training(cases: Sequence[Case], names: Names) -> str:
    """The first epoch at which each test has good power."""
    first: dict[str, int | None] = {}
    for case in reversed(cases):
        first |= dict.fromkeys(_well_powered(case), case.subject.epoch)
    if not first:
        return ""
    epochs = grouped((first[test], test) for test in in_order(first))
    when = listed(f"epoch {epoch} for {_tests(tests)}" for epoch, tests in epochs.items())
    name = names.phrase(replace(cases[0].subject, epoch=None))
    return f"{name}: at q = {largest_q(cases[-1]):g}, {_GOOD} is first shown at {when}."


def _sweep(setting: str, series: Sequence[Sequence[Case]]) -> str:
    """Whether the two ends of a sweep differ."""
    series = [cases for cases in series if len(_substitutes(cases)) > 1]
    if not series:
        return ""
    measure = Measure.of([case for cases in series for case in cases])
    changes = []
    for cases in series:
        before, after = measure(cases[0]), measure(cases[-1])
        for test in before.keys() & after.keys():
            rises, falls = after[test].low > before[test].high, after[test].high < before[test].low
            changes.append("rises" if rises else "falls" if falls else "is not shown to change")
    if not changes:
        return ""
    counts = listed(f"{change} in {changes.count(change)}" for change in _CHANGES if change in changes)
    values = [case.settings[setting] for cases in series for case in cases]
    return (
        f"As {setting} goes from {min(values):g} to {max(values):g}, {measure.name} {counts} "
        f"of the {len(changes)} pairs of a variant and a test."
    )


def _which(some: Sequence[Case], cases: Sequence[Case], names: Names) -> str:
    if len(some) <= _MOST_NAMED:
        return listed(names.phrase(case.subject) for case in some)
    return f"all {len(cases)} cases" if len(some) == len(cases) else f"{len(some)} of {len(cases)} cases"


def _tests(tests: Sequence[str]) -> str:
    return listed(look(test).label for test in tests)
