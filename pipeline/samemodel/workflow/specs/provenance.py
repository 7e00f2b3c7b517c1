"""The provenance trials."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from samemodel.jobs.specs.first_tokens import FirstTokens, SketchEmbeddings
from samemodel.stats.provenance.testers import TESTERS
from samemodel.store.spec import Spec, Value


@dataclass(frozen=True, kw_only=True)
class Child(Value):
    name: str
    parent: str | None  # the right answer; None if that is "no parent on the list"
    origin: str = "real"  # or "made", by the pipeline
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Family(Value):
    """Base models of one maker and kind of data. Those of a lineage are related by descent; no others are."""

    name: str
    lineages: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Design(Value):
    """What the trials vary. A setting that needs more prompts than the pool has is skipped."""

    n_prompts: int  # for whatever does not vary T
    alpha: float
    sizes: tuple[int, ...]
    ks: tuple[int, ...]
    alphas: tuple[float, ...]
    budgets: tuple[int, ...]
    draws: int
    subsets: int
    sets: int
    set_size: int
    seed: int
    testers: tuple[str, ...] = ()  # beside the paper's
    families: tuple[Family, ...] = ()
    with_weights: tuple[str, ...] = ()  # those of the testers that are also tried with embeddings

    @property
    def top(self) -> int:
        """How many of each known model's likeliest tokens the testers need."""
        return max((TESTERS[name].top for name in self.testers), default=1)


@dataclass(frozen=True, kw_only=True)
class ProvenanceTrials(Spec):
    """Every table of one benchmark. Each listed model is in `tokens` or in `left_out`."""

    stage = "provenance_trials"

    benchmark: str = field(compare=False)
    parents: tuple[str, ...]
    controls: tuple[str, ...]
    children: tuple[Child, ...]
    tokens: tuple[tuple[str, FirstTokens], ...]
    left_out: tuple[tuple[str, str], ...]  # each model, and the cause
    design: Design
    sketches: tuple[tuple[str, SketchEmbeddings], ...] = ()  # of the same models, if the design needs them

    def settled(self, cause: Callable[[Spec], str | None]) -> "ProvenanceTrials":
        jobs = (*self.sketches, *self.tokens)
        failed = {name: found for name, spec in jobs if (found := cause(spec))}
        return replace(
            self,
            tokens=tuple(pair for pair in self.tokens if pair[0] not in failed),
            sketches=tuple(pair for pair in self.sketches if pair[0] not in failed),
            left_out=tuple(sorted([*self.left_out, *failed.items()])),
        )

    def title(self) -> str:
        return self.benchmark
