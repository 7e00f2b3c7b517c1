"""Experiments that run the whole audit many times. Each audit has prompts of its own."""

import json
from collections.abc import Iterator
from dataclasses import replace

from samemodel.bundle import CONF
from samemodel.config.schema import AuditsConfig, Config, ExperimentConfig, PoolConfig
from samemodel.config.validate import between, require_range
from samemodel.decoding import NEARLY_GREEDY
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.specs.models import Checkpoint
from samemodel.jobs.specs.responses import Score
from samemodel.workflow.plan.code import with_code
from samemodel.workflow.plan.pools import Case, cases, plan_pool
from samemodel.workflow.specs.audits import Audits, BuildGguf, Server
from samemodel.workflow.specs.results import Rows

_READ_GGUF = ("llama-server", "ollama")
_AT_ONCE = 5  # audits in one artifact, which share a server's start


def plan(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    sources.pins.is_bundled = False  # An audit needs the model, so it keeps no pools for --from.
    if experiment.variants:
        raise UserError("An experiment of audits takes no variant=. Each of its cases names its own.")
    for name, entry in experiment.audits.items():
        _check(name, entry)
        references = [entry.reference] if entry.reference else experiment.references
        for case in cases(
            replace(experiment, references=references, variants=[entry.variant]), config, sources
        ):
            yield from _rows(name, entry, case, config, sources)


def _rows(name: str, entry: AuditsConfig, case: Case, config: Config, sources: Sources) -> Iterator[Rows]:
    if case.is_endpoint:
        raise UserError(f"The audits {name} name an endpoint. Use samemodel audit for it.")
    options = {"n": config.n, "max_tokens": config.max_new_tokens, "alpha": config.alpha, **entry.options}
    size = options.get("choose_from") or options["n"]
    require_range(f"In the audits {name}, n", size, between(2, 100_000))
    sampled = replace(
        config,
        temperature=options.get("temperature", config.temperature) or NEARLY_GREEDY,
        max_new_tokens=options["max_tokens"],
        compute=replace(config.compute, block=size),
    )
    pool = plan_pool(case, PoolConfig(size * entry.count, 1, 2), sampled, sources)
    responses = [scored.target for scored in pool.targets if isinstance(scored, Score)]
    server = _server(entry, sources.weights(case.reference))
    name += f", epoch {case.variant.training.epoch}" if case.variant.training else ""
    labels = {"case": name, "reference": case.reference, "prompts": case.prompts}
    settings = {
        "server": entry.server,
        "served": entry.format if server else case.variant.name,
        "dtype": config.dtype,
        "queries": options["n"],
        "max_tokens": options["max_tokens"],
        "alpha": options["alpha"],
        "options": json.dumps(entry.options),
    }
    read = [*CONF.glob("test/*"), *CONF.glob("variant/*")]  # by each audit, for its tests and suspects
    for start in range(0, entry.count, _AT_ONCE):
        own = tuple(responses[start : start + _AT_ONCE])
        audits = Audits(
            reference=pool.references[0].model,
            blocks=tuple(generated.block for generated in own),
            server=server,
            responses=() if server else own,
            options=json.dumps(options, sort_keys=True),
            label=name,
        )
        yield Rows(
            source=with_code(audits, files=read),
            labels=tuple(labels.items()),
            settings=tuple(settings.items()),
        )


def _server(entry: AuditsConfig, checkpoint: Checkpoint) -> Server | None:
    if not entry.server:
        return None
    weights = BuildGguf(base=checkpoint, format=entry.format) if entry.server in _READ_GGUF else checkpoint
    return Server(program=entry.server, weights=weights, format=entry.format)


def _check(name: str, entry: AuditsConfig) -> None:
    if entry.server and entry.variant != AuditsConfig.variant:
        raise UserError(f"The audits {name} have a server, which takes a format and not a variant.")
    if not entry.server and entry.format != AuditsConfig.format:
        raise UserError(f"The audits {name} have a format, which needs a server. Or name a variant.")
    if entry.server and entry.server not in _READ_GGUF and entry.format.startswith("q"):
        raise UserError(f"The audits {name} need llama-server or ollama for {entry.format}.")
