"""First tokens, and the provenance trials that run on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from samemodel.specs.data import DataFile, SampleExamples
from samemodel.specs.models import BuildVariant, Checkpoint, Download, TrainLora, weight_bytes
from samemodel.store.spec import Spec, Value

_PROMPT_TOKENS = 10  # a guess, for estimates of time only


@dataclass(frozen=True, kw_only=True)
class TrainFull(Spec):
    """A checkpoint with every weight fine-tuned, in one pass over the examples."""

    stage = "train_full"

    base: Checkpoint
    examples: SampleExamples
    learning_rate: float
    batch_size: int
    max_tokens: int
    date: str
    seed: int

    @property
    def parameters(self) -> float:
        return self.base.parameters

    def title(self) -> str:
        return f"{self.base.title()} fine-tuned on {self.examples.title()}"

    def weight_bytes(self) -> float:
        return 4 * weight_bytes(self.parameters, "float32")  # with gradients and Adam's two moments

    def flops(self) -> float:
        return 6 * self.parameters * self.examples.count * min(self.max_tokens, 120)


@dataclass(frozen=True, kw_only=True)
class Openings(Value):
    """The first `count` prompts of a file's pool, or `only` those at these places in it."""

    source: DataFile  # its digest covers those `count` prompts alone
    count: int
    only: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class FirstTokens(Spec):
    """A model's first token after each prompt. Prompts that it has answered before are not asked again."""

    stage = "first_tokens"

    weights: Checkpoint | BuildVariant | TrainFull
    dtype: str
    adapter: Checkpoint | TrainLora | None = None
    prompts: Openings
    label: str = field(compare=False)
    borrow: bool = field(default=False, compare=False)  # download the weights, and delete them after

    @property
    def model_key(self) -> str:
        """Equal for any two specs of one model."""
        return replace(self, prompts=Openings(source=DataFile(digest="", path=""), count=0)).key

    def inputs(self) -> Iterator[Spec]:
        return (spec for spec in super().inputs() if not (self.borrowed_bytes() and spec is self.weights))

    def title(self) -> str:
        return self.label

    def weight_bytes(self) -> float:
        return weight_bytes(self.weights.parameters, self.dtype)

    def borrowed_bytes(self) -> float:
        borrowed = self.borrow and isinstance(self.weights, Download)
        return weight_bytes(self.weights.parameters, "float32") if borrowed else 0

    def flops(self) -> float:
        return 2 * self.weights.parameters * _PROMPT_TOKENS * (len(self.prompts.only) or self.prompts.count)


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

    def settled(self, cause: Callable[[Spec], str | None]) -> "ProvenanceTrials":
        failed = {name: found for name, spec in self.tokens if (found := cause(spec))}
        return replace(
            self,
            tokens=tuple(pair for pair in self.tokens if pair[0] not in failed),
            left_out=tuple(sorted([*self.left_out, *failed.items()])),
        )

    def title(self) -> str:
        return self.benchmark
