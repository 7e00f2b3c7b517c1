"""The experiment that audits hosted endpoints, beside a local baseline. Planning sends nothing."""

from collections.abc import Iterator
from dataclasses import fields, replace

from samemodel.config.names import require_known
from samemodel.config.schema import Config, ExperimentConfig
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.workflow.plan import power
from samemodel.workflow.plan.code import with_code
from samemodel.workflow.specs.providers import ScoreReplies
from samemodel.workflow.specs.results import Rows
from samemodel.workflow.specs.trials import ProviderTrials, Trials


def plan(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    if any(vars(experiment.sweep).values()):
        raise UserError("An experiment on providers takes no sweep. Give each setting a run of its own.")
    if not experiment.endpoints:
        sources.problems.append(
            "Name the endpoints to query, as in endpoint=[NAME,NAME]. Your own go in DIR/endpoint/NAME.yaml, "
            f"with --config-dir DIR. There are: {', '.join(config.endpoints)}."
        )
    claims: dict[str, list[str]] = {}
    for name in dict.fromkeys(experiment.endpoints):
        require_known("endpoint", name, config.endpoints)
        if name in (*experiment.variants, *config.variants):
            raise UserError(f"{name} names both an endpoint and a variant. Rename the endpoint.")
        claims.setdefault(config.endpoints[name].reference or config.reference, []).append(name)
    for reference, names in (claims or {config.reference: []}).items():
        served = replace(experiment, references=[reference], variants=[*experiment.variants, *names])
        # The baseline's pool is that of any other experiment, so they share it.
        for rows in power.plan(replace(served, routing=["constant"]), replace(config, q=[1.0]), sources):
            yield _rows(rows, rows.source) if isinstance(rows.source, Trials) else rows


def _rows(local: Rows, planned: Trials) -> Rows:
    trials = ProviderTrials(**{field.name: getattr(planned, field.name) for field in fields(Trials)})
    trials = replace(trials, calibrate=True)  # unused here, but part of the artifact's name
    collect = first.target if isinstance(first := trials.targets[0], ScoreReplies) else None
    labels, settings = dict(local.labels), dict(local.settings)
    return Rows(
        source=with_code(trials, *trials.definitions),
        labels=(
            ("reference", labels["reference"]),
            ("provider", labels["variant"]),
            ("prompts", labels["prompts"]),
        ),
        settings=(
            ("endpoint", collect.request.endpoint.title() if collect else None),
            ("collection", collect.collection if collect else None),
            *((name, settings[name]) for name in settings if name not in ("routing", "sweep", "stand_in")),
        ),
    )
