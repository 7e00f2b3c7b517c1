"""From an audit's options to its source, scorer, tests and schedule. Only here do their kinds matter."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from samemodel.auditing import folder
from samemodel.auditing.advice import next_command
from samemodel.auditing.audit import run_audit
from samemodel.auditing.config import as_list, configure
from samemodel.auditing.mutual.assembly import compared, watched
from samemodel.auditing.options import Options
from samemodel.auditing.result import Verdict
from samemodel.auditing.schedules.early import EarlyStop
from samemodel.auditing.schedules.fixed import Fixed
from samemodel.auditing.schedules.protocol import Schedule
from samemodel.auditing.schedules.series import Series
from samemodel.auditing.scorers.protocol import FRESH, Scorer
from samemodel.auditing.scorers.trusted import TrustedScorer
from samemodel.auditing.scorers.trusted_replies import (
    COLLECTION,
    LiveReplies,
    SavedReplies,
    TrustedReplies,
    as_sent,
)
from samemodel.auditing.sources.endpoint import Endpoint
from samemodel.auditing.sources.file import File
from samemodel.auditing.sources.protocol import Source
from samemodel.auditing.tests import Tests
from samemodel.bundle import locate
from samemodel.conversation import Conversation
from samemodel.decoding import GREEDY
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.jobs.running import Runner
from samemodel.progress import Progress
from samemodel.stats.hypothesis import TOKENS

_OF_A_SERIES = ("reference", "revision", "dtype", "api", "system_prompt", "alpha", "scorer", "m")


@contextmanager
def audited(targets: Sequence[Options], command: str, progress: Progress) -> Iterator[Verdict]:
    """Of one target, or of several that are compared with each other.

    An endpoint's replies count as used only once this is left, so a kill before that loses none.
    """
    options = targets[0]
    if options.has_reference:
        verdict, sources, runner = _against_reference(options, progress)
    elif options.method.series:
        verdict, sources, runner = watched(options, options.method.series, progress)
    else:
        verdict, sources, runner = compared(targets, progress)
    verdict = replace(verdict, command=command)
    if options.out:
        verdict = folder.save(verdict, options.out, runner.cache, quote=options.quote)
    yield verdict
    for source in sources:
        source.finish(verdict)


def _against_reference(options: Options, progress: Progress) -> tuple[Verdict, Sequence[Source], Runner]:
    name, cache = options.method.series, locate(options.config["cache_dir"])
    with Series.open(name, cache) if name else nullcontext() as series:
        source, scorer, tests, schedule = _parts(options, series, progress)
        verdict = run_audit(source, scorer, tests, schedule)
    return replace(verdict, next_command=next_command(verdict, options.call)), [source], scorer.runner


def _parts(
    options: Options, series: Series | None, progress: Progress
) -> tuple[Source, Scorer, Tests, Schedule]:
    """Whatever can fail is tried here, before a query is paid for."""
    method, keys, saved, file = options.method, dict(options.config), None, None
    if options.trusted_log:
        saved = File(options.trusted_log, replace(options.asked, system_prompt=None), one_model=False)
    if options.log:
        file = File(options.log, options.asked, method.n, one_model="model" not in method.by)
    source = file or _endpoint(options, saved, series)
    if series:
        keys["seed"] = series.seed(keys["seed"], file.queries() if file else None)
    shown = _without_steps(progress) if method.stop_early else progress
    runner = Runner.of(configure(source.asked, **keys), shown)
    tests = _tests(options, source.asked, runner)
    if options.out:
        folder.check(options.out, is_live=not file)
    source.check(runner)
    scorer = _scorer(options, source.asked, saved, series, tests, runner)
    scorer.check()
    tests.require(scorer.provides)
    if not series:
        return (
            source,
            scorer,
            tests,
            EarlyStop(method.by, keys["seed"], progress) if method.stop_early else Fixed(),
        )
    if FRESH not in scorer.provides:
        raise UserError(f"A series needs {FRESH}, which saved replies lack. Give --reference-url.")
    series.require_same(_series_settings(options, source, scorer, tests))
    return source, scorer, tests, series


def _endpoint(options: Options, saved: File | None, series: Series | None) -> Endpoint:
    """Against saved replies, it is asked as they were."""
    assert options.target
    access = replace(options.target, collection=series.collection) if series else options.target
    asked, prompts = options.asked, options.prompts
    if saved:
        if saved.asked.temperature is None:
            raise UserError(
                f"{saved.name} does not say at what temperature to ask. Give that with --temperature."
            )
        asked = replace(saved.asked, system_prompt=asked.system_prompt, model=None)
        if prompts is None:  # A system prompt that a flag gives is the endpoint's own, and is not sent.
            replies = (entry.exchange for entry in saved.queries())
            prompts = [
                Conversation.of(x.prompt if asked.system_prompt else as_sent(x)).fields() for x in replies
            ]
    return Endpoint(
        access.resolved(), prompts, options.column, asked, options.method.n, options.method.choose_from
    )


def _tests(options: Options, asked: Exchange, runner: Runner) -> Tests:
    method, is_trusted = options.method, bool(options.trusted or options.trusted_log)
    # Greedy responses cannot be ranked, and the ranks of nearly greedy ones would show honest rounding.
    is_nearly_greedy = asked.temperature is not None and asked.temperature < GREEDY
    if not is_trusted and (asked.temperature == 0 or (is_nearly_greedy and not options.implies_ranks)):
        default = "tokens"
    else:
        default = "sequential" if method.stop_early or method.series else "wording" if is_trusted else "pit"
    # In less precision, the reference's own rounding would be a part of every suspect's push.
    sees_ties = asked.temperature == 0 and runner.config.dtype == "float32"
    tests = Tests.choose(method.test or default, runner.config, is_trusted=is_trusted, sees_ties=sees_ties)
    if method.choose_from and not tests.has_near_ties:
        raise UserError(
            "--choose-from is for near ties, which need --temperature 0 and a --dtype of float32."
        )
    if TOKENS in tests.needs:
        options.require_unsampled()
    if method.series and tests.name == "sequential":
        parts = {name.replace("sequential", "series"): part for name, part in tests.parts.items()}
        return replace(tests, parts=parts)
    return tests


def _scorer(
    options: Options, asked: Exchange, saved: File | None, series: Series | None, tests: Tests, runner: Runner
) -> Scorer:
    trusted: TrustedReplies | None = None
    if saved:
        trusted = SavedReplies(saved.name, (entry.exchange for entry in saved.queries()))
    if access := options.trusted:
        access = replace(access, collection=f"{COLLECTION}-{series.collection}") if series else access
        trusted = LiveReplies(access.resolved(), asked.api or "chat", runner)
    comparing = partial(TrustedScorer, most_words=options.asked.max_tokens, quote=options.quote)
    if trusted and not options.config["reference"]:
        return comparing(trusted, None, asked, tests.scores, runner)

    # These load torch, which a comparison of two endpoints does without.
    from samemodel.auditing.scorers.sampled import SampledScorer
    from samemodel.auditing.scorers.teacher_forced import TeacherForcedScorer
    from samemodel.auditing.scorers.weights import Weights

    # A scorer reads a prompt in its own way.
    weights = Weights.open(
        runner,
        replace(asked, api=None) if trusted else asked,
        own_precision=not (options.config["dtype"] or tests.has_near_ties),
        sees_ties=tests.has_near_ties,
    )
    if options.asked.template_date and not weights.codec.prints_date:
        runner.progress("The chat template prints no date, so --template-date changes nothing.", None)
    if trusted:
        return comparing(trusted, weights, asked, tests.scores, weights.runner)
    if TOKENS in tests.needs:
        return TeacherForcedScorer(weights, options.asked.max_tokens, sees_ties=tests.has_near_ties)
    return SampledScorer(
        weights, tests.scores, forecast=bool(options.target) and not options.method.stop_early
    )


def _series_settings(options: Options, source: Source, scorer: Scorer, tests: Tests) -> dict[str, Any]:
    """What every call of a series must share."""
    settings, method = scorer.settings(), options.method
    shared = {name: getattr(settings, name) for name in _OF_A_SERIES}
    shared |= {
        "seed": options.config["seed"],
        "model": source.asked.model,
        "test": tests.name,
        "by": method.by,
    }
    shared |= {"suspects": as_list(options.config["suspect"]), "endpoint": options.target and source.name}
    if not options.target:  # A log's rows are each tested at their own settings.
        return shared
    temperature = settings.temperature if source.asked.temperature is None else source.asked.temperature
    asked = {"temperature": temperature, "max_new_tokens": settings.max_new_tokens}
    return shared | asked | {"n": method.n, "prompts": options.call.as_text("prompts")}


def _without_steps(progress: Progress) -> Progress:
    """An early stop takes every step many times, and shows one bar for them all."""
    return lambda text, share: progress(text, None) if share is None else None
