"""What provenance tests see of a model: its first token after each prompt, and a sketch of its weights."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace

from samemodel.jobs.specs.data import DataFile
from samemodel.jobs.specs.models import Checkpoint, Download, TrainLora, Weights, weight_bytes
from samemodel.store.spec import Spec, Value

_PROMPT_TOKENS = 10  # a guess, for estimates of time only


@dataclass(frozen=True, kw_only=True)
class Openings(Value):
    """The first `count` prompts of a file's pool, or `only` those at these places in it."""

    source: DataFile  # its digest covers those `count` prompts alone
    count: int
    only: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Probe(Spec):
    """A job that looks at one model."""

    weights: Weights
    dtype: str
    adapter: Checkpoint | TrainLora | None = None
    label: str = field(compare=False)
    borrow: bool = field(default=False, compare=False)  # download the weights, and delete them after

    def inputs(self) -> Iterator[Spec]:
        return (spec for spec in super().inputs() if not (self.borrowed_bytes() and spec is self.weights))

    def title(self) -> str:
        return self.label

    def weight_bytes(self) -> float:
        return weight_bytes(self.weights.parameters, self.dtype)

    def borrowed_bytes(self) -> float:
        borrowed = self.borrow and isinstance(self.weights, Download)
        return weight_bytes(self.weights.parameters, "float32") if borrowed else 0


@dataclass(frozen=True, kw_only=True)
class SketchEmbeddings(Probe):
    """The input embeddings of a sample of the model's tokens."""

    stage = "sketch_embeddings"


@dataclass(frozen=True, kw_only=True)
class FirstTokens(Probe):
    """A model's first token after each prompt. Prompts that it has answered before are not asked again."""

    stage = "first_tokens"

    prompts: Openings
    top: int = 1  # the likeliest tokens that are kept, with their logits

    @property
    def model_key(self) -> str:
        """Equal for any two specs of one model."""
        return replace(self, prompts=Openings(source=DataFile(digest="", path=""), count=0), top=1).key

    @property
    def sketch(self) -> SketchEmbeddings:
        """The job that reads the same model's weights."""
        return SketchEmbeddings(**{part.name: getattr(self, part.name) for part in fields(Probe)})

    def flops(self) -> float:
        return 2 * self.weights.parameters * _PROMPT_TOKENS * (len(self.prompts.only) or self.prompts.count)
