"""Experiments that measure how well the provenance tester names each child's parent."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

from samemodel.choices import TESTERS
from samemodel.config.names import require_known
from samemodel.config.schema import BenchmarkConfig, Config, ExperimentConfig
from samemodel.errors import UserError
from samemodel.inputs.model_lists import read_lineage, read_models
from samemodel.jobs.plan.first_tokens import ListedModels, plan_openings
from samemodel.jobs.plan.sources import PLACEHOLDER, Sources
from samemodel.jobs.specs.data import DataFile
from samemodel.jobs.specs.first_tokens import Openings
from samemodel.store import left_out
from samemodel.workflow.plan.code import with_code
from samemodel.workflow.plan.fetch import local_copy
from samemodel.workflow.plan.made_children import plan_made
from samemodel.workflow.specs.provenance import Child, Design, Family, ProvenanceTrials
from samemodel.workflow.specs.results import Rows

log = logging.getLogger(__name__)

_OFFLINE = "set provenance.lists to a folder with the lists and provenance.prompts to a file"


def plan(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    if not experiment.benchmarks:
        raise UserError("A provenance experiment needs a benchmark. Add benchmark=NAME.")
    settings = config.provenance
    for tester in settings.testers:
        require_known("tester", tester, TESTERS)
    if unused := set(settings.with_weights) - set(settings.testers):
        raise UserError(f"provenance.with_weights has {min(unused)}. Add it to provenance.testers too.")
    prompts = _openings(config, sources)
    listed_models = ListedModels(
        sources, prompts, settings.dtype, settings.retry, borrow=settings.disk_gb is not None
    )
    for name in experiment.benchmarks:
        require_known("benchmark", name, config.benchmarks)
        if trials := _trials(name, replace(listed_models, revision=config.benchmarks[name].revision), config):
            trials = with_code(trials)
            yield Rows(
                source=trials if settings.retry else trials.settled(partial(left_out.cause, sources.cache)),
                labels=(("benchmark", name),),
                settings=(("pool_prompts", prompts.count), ("dtype", settings.dtype), ("experiment", None)),
            )


def _openings(config: Config, sources: Sources) -> Openings:
    if path := local_copy(config.prompts.file or config.provenance.prompts, sources, _OFFLINE):
        return plan_openings(path, config.prompts.column, config.provenance.pool)
    return Openings(source=DataFile(digest=PLACEHOLDER, path=""), count=config.provenance.pool)


def _trials(name: str, listed_models: ListedModels, config: Config) -> ProvenanceTrials | None:
    """None if this is a dry run, and the lists have yet to be downloaded."""
    benchmark = config.benchmarks[name]
    lists = {role: getattr(benchmark, role) for role in ("parents", "controls", "children")}
    copies = {
        role: local_copy(source, listed_models.sources, _OFFLINE) for role, source in lists.items() if source
    }
    paths = {role: path for role, path in copies.items() if path}
    if paths != copies:
        size = f" They come to {benchmark.size}." if benchmark.size else ""
        log.warning("The plan leaves out the models of %s, whose lists are not here yet.%s", name, size)
        return None
    parents = read_models(paths["parents"])
    controls = read_models(paths["controls"]) if "controls" in paths else []
    controls = [name for name in controls if name not in parents]
    # As in the authors' code, a child that is itself a known model is skipped.
    children = [
        Child(name=child, parent=parent, note=benchmark.notes.get(child, ""))
        for child, parent in (read_lineage(paths["children"]) if "children" in paths else [])
        if child not in parents and child not in controls
    ]

    tokens, refused = listed_models.plan_all([*parents, *controls, *(child.name for child in children)])
    for made in benchmark.made:
        parent = made.parent if made.parent in parents else None
        for spec in plan_made(made, listed_models.prompts, config, listed_models.sources):
            if spec.label not in tokens:
                tokens[spec.label] = spec
                note = benchmark.notes.get(spec.label) or ("" if parent else "its parent is not listed")
                children.append(Child(name=spec.label, parent=parent, origin="made", note=note))
    if len(parents) + len(controls) < 2 or not children:
        raise UserError(f"The benchmark {name} needs two known models or more, and a child that is not one.")
    design = _design(config, tuple(_families(benchmark, [*tokens, *refused])))
    tokens |= {
        model: replace(tokens[model], top=design.top) for model in tokens.keys() & {*parents, *controls}
    }
    return ProvenanceTrials(
        benchmark=name,
        parents=tuple(parents),
        controls=tuple(controls),
        children=tuple(children),
        tokens=tuple(tokens.items()),
        left_out=tuple(sorted(refused.items())),
        design=design,
        sketches=tuple((model, spec.sketch) for model, spec in tokens.items() if design.with_weights),
    )


def _families(benchmark: BenchmarkConfig, models: Collection[str]) -> Iterator[Family]:
    members = [model for lineages in benchmark.families.values() for lineage in lineages for model in lineage]
    for model in members:
        if model not in models:
            raise UserError(f"{model} is in a benchmark's families but on none of its lists. Add it to one.")
        if members.count(model) > 1:
            raise UserError(f"{model} is twice in a benchmark's families. Keep it in one lineage.")
    for name, lineages in benchmark.families.items():
        if name in ("all", "other"):
            raise UserError(f"The tables have a family named {name} already. Rename yours.")
        yield Family(name=name, lineages=tuple(map(tuple, lineages)))


def _design(config: Config, families: tuple[Family, ...]) -> Design:
    settings = config.provenance
    testers = tuple(name for name in TESTERS if name != "paper" and name in settings.testers)
    return Design(
        n_prompts=settings.n_prompts,
        alpha=config.alpha,
        sizes=tuple(sorted(set(settings.sizes))),
        ks=tuple(sorted(set(settings.k))),
        alphas=tuple(sorted(set(settings.alphas))),
        budgets=tuple(sorted(set(settings.budgets))),
        draws=settings.draws,
        subsets=settings.subsets,
        sets=settings.sets,
        set_size=settings.set_size,
        seed=config.seed,
        testers=testers,
        families=families if testers else (),
        with_weights=tuple(name for name in testers if name in settings.with_weights),
    )
