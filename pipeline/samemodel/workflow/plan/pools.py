"""The pools of scored responses from which the rank test's experiments draw."""

import operator
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from itertools import product
from pathlib import Path

from samemodel.config.names import require_known
from samemodel.config.schema import Config, DataConfig, ExperimentConfig, PoolConfig
from samemodel.errors import UserError
from samemodel.jobs.plan.references import plan_references
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.plan.variants import Variant, plan_reference, plan_variant
from samemodel.jobs.specs.responses import Generate, SamplePrompts, Score
from samemodel.store.pools import Pins
from samemodel.store.spec import digest
from samemodel.workflow.plan.endpoints import plan_collect
from samemodel.workflow.specs.providers import ScoreReplies
from samemodel.workflow.specs.results import Cells, Rows

_RESERVE = 128  # tokens; one figure for all usual response lengths lets them share their prompts


@dataclass(frozen=True)
class Case:
    """One variant of one reference, on one set of prompts."""

    reference: str
    variant: Variant
    prompts: str
    data: DataConfig
    is_endpoint: bool = False

    @property
    def labels(self) -> Cells:
        return (("reference", self.reference), ("variant", self.variant.name), ("prompts", self.prompts))


@dataclass(frozen=True)
class PoolJobs:
    references: tuple[Generate, ...]  # a block each
    targets: tuple[Score | ScoreReplies, ...]
    settings: Cells
    rows: list[Rows]  # of the tables that say how its prompts were chosen and its variant was trained


def cases(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Case]:
    for key in ("references", "variants", "prompts", "routing"):
        if not getattr(experiment, key):
            raise UserError(f"An experiment of this run lists no {key}. It needs at least one.")
    for reference, name in product(dict.fromkeys(experiment.references), dict.fromkeys(experiment.variants)):
        if is_endpoint := name in config.endpoints and name not in config.variants:
            variants = [Variant(name, plan_reference(reference, config, sources), False, False, 1)]
        else:
            variants = plan_variant(name, reference, config, sources)
        for variant, (prompts, data) in product(variants, _prompt_sets(experiment, config).items()):
            yield Case(reference, variant, prompts, data, is_endpoint)


def plan_pool(case: Case, size: PoolConfig, config: Config, sources: Sources) -> PoolJobs:
    variant, reference = case.variant, plan_reference(case.reference, config, sources)
    size = _size(case, size, config, sources)
    sample = SamplePrompts(
        source=sources.prompts(case.data, size.prompts),
        reference=sources.weights(case.reference),
        date=config.template_date,
        max_tokens=config.prompts.max_tokens,
        reserve=max(_RESERVE, config.max_new_tokens),
        count=size.prompts,
        seed=config.seed,
    )
    references = plan_references(
        reference, sample, size.references, replace(config, reference=case.reference)
    )
    epoch = variant.training.epoch if variant.training else None
    label = f"{variant.name}{f' (epoch {epoch})' if epoch else ''} as {case.reference}"
    target = replace(
        references[0],
        model=variant.model,
        count=size.responses,
        temperature=variant.temperature(config),
        decoding=variant.decoding,
        is_reference=False,
        use_generate=variant.use_generate,
        batch_size=variant.batch_size,
        label=label,
    )
    targets: tuple[Score | ScoreReplies, ...]
    if case.is_endpoint:
        collect = plan_collect(variant.name, references[0], size.responses, config, sources)
        targets = tuple(ScoreReplies(target=collect, reference=block) for block in references)
    else:
        targets = tuple(
            Score(target=replace(target, block=block.block), reference=block) for block in references
        )
    settings: dict[str, str | float | None] = {
        "epoch": epoch,
        "temperature": config.temperature,
        "max_new_tokens": config.max_new_tokens,
        "dtype": config.dtype,
        "pool_prompts": size.prompts,
        "pool_responses": size.responses,
        "pool_references": size.references,
        "stand_in": variant.stand_in,
        "reference_id": sample.reference.title(),
    }
    rows = [Rows(source=sample, labels=(case.labels[0], case.labels[2]))]
    if variant.training:
        rows.append(Rows(source=variant.training, labels=(*case.labels[:2], ("stand_in", variant.stand_in))))
    return PoolJobs(references, targets, tuple(settings.items()), rows)


def _size(case: Case, least: PoolConfig, config: Config, sources: Sources) -> PoolConfig:
    """With --from, that of the smallest stored pool that is large enough."""
    key = digest(
        [case.labels, case.variant.model.key, config.temperature, config.max_new_tokens, config.seed]
    )
    size = astuple(least)
    if stored := sources.earlier and sources.earlier.sizes.get(key):
        if not (enough := [pool for pool in stored if all(map(operator.ge, pool, size))]):
            has, needs = (
                "{} prompts, each with {} responses and {} references".format(*x) for x in (max(stored), size)
            )
            raise UserError(
                f"The pool of {case.variant.name} in {config.from_run} has {has}. "
                f"These settings need {needs}. Lower n, m, mmd.samples or pool.*, or run without --from."
            )
        size = min(enough)
    sources.pins.update(Pins(sizes={key: [size]}))
    return PoolConfig(*size)


def _prompt_sets(experiment: ExperimentConfig, config: Config) -> dict[str, DataConfig]:
    if file := config.prompts.file:
        return {Path(file).stem: DataConfig(file=file, column=config.prompts.column)}
    for name in experiment.prompts:
        require_known("prompt set (for a file, use prompts.file=)", name, config.prompt_sets)
    return {name: config.prompt_sets[name] for name in experiment.prompts}
