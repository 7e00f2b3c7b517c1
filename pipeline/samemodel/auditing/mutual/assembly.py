"""From the options of an audit that has no reference, to its sources and their verdict."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from samemodel.auditing import folder
from samemodel.auditing.config import configure
from samemodel.auditing.mutual.gathered import Gathered
from samemodel.auditing.mutual.providers import MOST_PROVIDERS, TOO_MANY, compare_providers
from samemodel.auditing.mutual.watch import DriftSeries
from samemodel.auditing.options import Options
from samemodel.auditing.result import Verdict
from samemodel.auditing.sources.endpoint import Endpoint
from samemodel.auditing.sources.file import File
from samemodel.bundle import locate
from samemodel.errors import UserError
from samemodel.jobs.running import Runner
from samemodel.progress import Progress

Judged = tuple[Verdict, Sequence[File | Endpoint], Runner]


def compared(targets: Sequence[Options], progress: Progress) -> Judged:
    """The targets differ only in their file or endpoint."""
    options, by = targets[0], targets[0].method.by
    if len(targets) == 1 and options.target:
        raise UserError(
            "Give --reference, --reference-url or --reference-responses; or, with no reference, "
            "a second --base-url or --series."
        )
    if len(by) > (len(targets) == 1):
        raise UserError("With no reference, --by names the one column that divides one log into providers.")
    if len(targets) > MOST_PROVIDERS:
        raise UserError(TOO_MANY)
    sources = [_source(target, one_model=len(targets) > 1) for target in targets]
    runner = _checked(sources, options, progress)
    gathered = [Gathered.of(source, runner) for source in sources]
    verdict = compare_providers(gathered, next(iter(by), None), options.asked.max_tokens, runner)
    return verdict, sources, runner


def watched(options: Options, name: str, progress: Progress) -> Judged:
    if options.method.by:
        raise UserError("A series with no reference watches one endpoint. Pick it with --where, not --by.")
    with DriftSeries.open(name, locate(options.config["cache_dir"])) as series:
        if options.target:
            options = replace(options, target=replace(options.target, collection=series.collection))
        runner = _checked([source := _source(options, one_model=True)], options, progress)
        series.identify(source.queries() if isinstance(source, File) else None)
        series.require_same(_settings(options, source, runner))
        verdict = series.judge(Gathered.of(source, runner), options.asked.max_tokens, runner)
    return verdict, [source], runner


def _source(options: Options, *, one_model: bool) -> File | Endpoint:
    if options.log:
        return File(options.log, options.asked, one_model=one_model)
    assert options.target
    return Endpoint(
        options.target.resolved(), options.prompts, options.column, options.asked, options.method.n
    )


def _checked(sources: Sequence[File | Endpoint], options: Options, progress: Progress) -> Runner:
    """Whatever can fail is tried here, before a query is paid for."""
    runner = Runner.of(configure(sources[0].asked, **options.config), progress)
    if options.out:
        folder.check(options.out, is_live=not options.log)
    for source in sources:
        source.check(runner)
    return runner


def _settings(options: Options, source: File | Endpoint, runner: Runner) -> dict[str, Any]:
    """What every call of the series must share."""
    asked, config = source.asked, runner.config
    shared: dict[str, Any] = {
        name: getattr(asked, name) for name in ("model", "system_prompt", "temperature")
    }
    shared |= {"reference": None, "endpoint": options.target and source.name}
    shared |= {"alpha": config.alpha, "seed": config.seed, "max_tokens": options.asked.max_tokens}
    if not options.target:
        return shared
    sent = {"api": asked.api or "chat", "decoding": asked.decoding.changed()}
    return shared | sent | {"n": options.method.n, "prompts": options.call.as_text("prompts")}
