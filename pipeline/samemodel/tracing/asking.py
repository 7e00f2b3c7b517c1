"""Asking local models for their first tokens and embeddings, with the pipeline's own jobs and cache."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike

from samemodel.bundle import DATA, locate
from samemodel.config.compose import compose
from samemodel.config.schema import TrustConfig
from samemodel.config.validate import POSITIVE, require_range, validate
from samemodel.errors import Unavailable, UserError
from samemodel.inputs.files import read_prompts
from samemodel.inputs.model_lists import read_models
from samemodel.inputs.tables import Source
from samemodel.jobs.plan.first_tokens import ListedModels, plan_openings
from samemodel.jobs.running import Runner
from samemodel.jobs.specs.first_tokens import FirstTokens, Openings, Probe
from samemodel.jobs.specs.models import Download, weight_bytes
from samemodel.jobs.stages.download import is_downloaded
from samemodel.jobs.stages.token_files import read_sketch, read_tops
from samemodel.progress import Progress
from samemodel.stats.provenance.kinship import Sketch
from samemodel.stats.provenance.tokens import Top
from samemodel.store import left_out
from samemodel.store.spec import ancestry

Name = str | PathLike[str]
Models = Name | Sequence[Name]  # a list, or the file that holds one


@dataclass(frozen=True)
class Observed:
    """What is known of one model."""

    tops: list[Top]
    sketch: Sketch | None

    @property
    def firsts(self) -> list[str]:
        return [next(iter(top)) for top in self.tops]

    def similarity(self, other: "Observed") -> float:
        return sum(map(operator.eq, self.firsts, other.firsts)) / len(self.tops)

    def on(self, places: Sequence[int]) -> "Observed":
        """With only the prompts at these places."""
        return replace(self, tops=[self.tops[place] for place in places])


def new_runner(dtype: str, device: str, trust: TrustConfig, cache_dir: Name, progress: Progress) -> Runner:
    config = replace(compose([]), dtype=dtype, cache_dir=str(cache_dir), models={}, trust=trust)
    config.compute.device = device
    validate(config)
    return Runner.of(config, progress)


def names_of(models: Models) -> list[str]:
    return read_models(locate(str(models))) if isinstance(models, str | PathLike) else list(map(str, models))


def plan_prompts(
    prompts: Source | None, column: str | None, count: int | None, k: int, usual: int, runner: Runner
) -> Openings:
    """k prompts for each one that the child is asked."""
    if count is not None:
        require_range("--n-prompts", count, POSITIVE)
    if prompts is None or isinstance(prompts, str | PathLike):
        name = str(path := locate(str(prompts or DATA / "prompts" / "openings.txt")))
    else:
        name, path, column = "The given data", runner.save_prompts(read_prompts(prompts, column)), None
    size = count or (usual if prompts is None else None)
    pool = plan_openings(path, column, size and size * k)
    if pool.count < (needed := (count or 1) * k):
        raise UserError(
            f"{name} has {pool.count:,} distinct prompts, and {needed:,} are needed. "
            "Lower --n-prompts or --k, or give a larger file with --prompts."
        )
    return pool


@dataclass
class Asker:
    runner: Runner
    prompts: Openings
    with_weights: bool
    skip_unusable: bool
    refused: dict[str, str] = field(default_factory=dict)  # why each listed model was left out

    def plan_child(self, name: str) -> FirstTokens:
        sources, dtype = self.runner.sources, self.runner.config.dtype
        found = sources.look_up(name)
        spec = FirstTokens(weights=found.checkpoint, dtype=dtype, prompts=self.prompts, label=name)
        if not found.is_adapter:
            return spec
        if not found.base:
            raise UserError(f"{name} is an adapter that names no base model. Merge it into its base.")
        return replace(spec, weights=sources.look_up(found.base).checkpoint, adapter=found.checkpoint)

    def plan_listed(self, names: Sequence[str], top: int) -> dict[str, FirstTokens]:
        listed = ListedModels(self.runner.sources, self.prompts, self.runner.config.dtype, top=top)
        specs, refused = listed.plan_all(names)
        self._leave_out(refused)
        return specs

    def fetch(self, specs: Sequence[FirstTokens]) -> None:
        jobs = [*specs, *(spec.sketch for spec in specs if self.with_weights)]
        downloads = [job for job in ancestry(jobs, skip=self.runner.cache.has) if isinstance(job, Download)]
        if new := [download for download in downloads if not is_downloaded(download)]:
            size = sum(weight_bytes(download.parameters, "float32") for download in new) / 1e9
            self.runner.progress(f"Models to download: {len(new)}, of up to {size:.1f} GB", 1)
        self.runner.fetch(jobs)

    def ask(self, spec: FirstTokens) -> Observed:
        count = len(spec.prompts.only) or spec.prompts.count
        self._make(spec, f"Querying {spec.label} on {count:,} prompts")
        if self.with_weights:
            self._make(spec.sketch, f"Reading the embeddings of {spec.label}")
        context = self.runner.context
        return Observed(
            read_tops(spec, context), read_sketch(spec.sketch, context) if self.with_weights else None
        )

    def ask_listed(self, specs: Iterable[FirstTokens]) -> dict[str, Observed]:
        observed = {}
        for spec in specs:
            try:
                observed[spec.label] = self.ask(spec)
            except Unavailable as refusal:
                self._leave_out({spec.label: str(refusal)})
        return observed

    def _make(self, spec: Probe, title: str) -> None:
        self.runner.make([spec], title)
        if cause := left_out.cause(self.runner.cache, spec):
            raise Unavailable(cause)

    def _leave_out(self, causes: Mapping[str, str]) -> None:
        # Without its true parent a child is apt to be given a sibling, so no model is dropped unasked.
        if causes and not self.skip_unusable:
            raise UserError("\n".join([*causes.values(), "Mend the list, or add --skip-unusable."]))
        self.refused.update(causes)
