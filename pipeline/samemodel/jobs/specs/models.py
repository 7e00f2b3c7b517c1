"""Weights, and the models that are served from them."""

from dataclasses import dataclass, field

from samemodel.jobs.specs.data import SampleExamples
from samemodel.plugins.plugin import Plugin
from samemodel.store.spec import Spec, Value


@dataclass(frozen=True, kw_only=True)
class Download(Spec):
    """A hub model or adapter. Its artifact links to the files in the Hugging Face cache."""

    stage = "download"
    network = True

    repository: str
    commit: str
    code: bool = False  # it has the model's own Python files
    files: tuple[str, ...] = field(compare=False)
    parameters: float = field(compare=False)

    def title(self) -> str:
        return self.repository

    def disk_bytes(self) -> float:
        return 2 * self.parameters


@dataclass(frozen=True, kw_only=True)
class Folder(Value):
    """A model or adapter of the user's own, which is read where it lies."""

    digest: str
    path: str = field(compare=False)
    parameters: float = field(compare=False)

    def title(self) -> str:
        return self.path.rpartition("/")[2]


Checkpoint = Download | Folder

# For each weight, embeddings included.
_PACKED_BYTES = {"int8": 1.1, "fp8": 1.1, "nf4": 0.7, "fp4": 0.7, "w4a16": 0.7}


def weight_bytes(parameters: float, dtype: str) -> float:
    return parameters * (4 if dtype == "float32" else 2)


@dataclass(frozen=True, kw_only=True)
class BuildVariant(Spec):
    """A checkpoint made from another, by one of our quantizers or by a plug-in."""

    stage = "build_variant"

    base: Checkpoint
    quantization: str
    dtype: str  # of what stays unquantized, and of the arithmetic
    plugin: Plugin | None = None

    @property
    def parameters(self) -> float:
        return self.base.parameters

    def title(self) -> str:
        return f"{self.base.title()} in {self.quantization}"

    def weight_bytes(self) -> float:
        return weight_bytes(self.parameters, self.dtype)

    def disk_bytes(self) -> float:
        return self.parameters * _PACKED_BYTES.get(self.quantization, self.weight_bytes() / self.parameters)


@dataclass(frozen=True, kw_only=True)
class Recipe(Value):
    rank: int
    alpha: float
    learning_rate: float
    batch_size: int
    max_tokens: int


@dataclass(frozen=True, kw_only=True)
class TrainLora(Spec):
    """One epoch of a LoRA's training. It goes on from the adapter and optimiser state of the epoch before."""

    stage = "train_lora"

    base: Checkpoint
    dtype: str
    examples: SampleExamples
    recipe: Recipe
    date: str
    seed: int
    previous: "TrainLora | None" = None

    @property
    def epoch(self) -> int:
        return self.previous.epoch + 1 if self.previous else 1

    def title(self) -> str:
        return f"LoRA on {self.examples.title()}, epoch {self.epoch}"

    def weight_bytes(self) -> float:
        return weight_bytes(self.base.parameters, self.dtype)

    def loads(self) -> str:
        return self.previous.loads() if self.previous else self.key

    def disk_bytes(self) -> float:
        return 12 * 4e-4 * self.recipe.rank * self.base.parameters  # with the optimiser's state

    def flops(self) -> float:
        return 4 * self.base.parameters * self.examples.count * min(self.recipe.max_tokens, 120)


@dataclass(frozen=True, kw_only=True)
class TrainFull(Spec):
    """A checkpoint with every weight fine-tuned."""

    stage = "train_full"

    base: "Weights"
    examples: SampleExamples
    learning_rate: float
    batch_size: int
    max_tokens: int
    date: str
    seed: int
    epochs: int = 1
    teacher: "Weights | None" = None  # whose distributions it learns, in place of the examples' tokens

    @property
    def parameters(self) -> float:
        return self.base.parameters

    def title(self) -> str:
        return f"{self.base.title()} fine-tuned on {self.examples.title()}"

    def weight_bytes(self) -> float:
        return 4 * weight_bytes(self.parameters, "float32")  # with gradients and Adam's two moments

    def flops(self) -> float:
        return 6 * self.parameters * self.epochs * self.examples.count * min(self.max_tokens, 120)


@dataclass(frozen=True, kw_only=True)
class Derive(Spec):
    """A checkpoint made from others, by a function of `samemodel.models.derivations`."""

    stage = "derive"

    method: str
    bases: tuple["Weights", ...]

    @property
    def parameters(self) -> float:
        return self.bases[0].parameters

    def title(self) -> str:
        return f"{self.bases[0].title()}, {self.method}"

    def weight_bytes(self) -> float:
        return len(self.bases) * weight_bytes(self.parameters, "float32")


Weights = Checkpoint | BuildVariant | TrainFull | Derive


@dataclass(frozen=True, kw_only=True)
class Model(Value):
    """All that decides the distribution of a response, but for the decoding settings."""

    weights: Checkpoint | BuildVariant
    dtype: str
    date: str  # for chat templates that print one
    adapter: Checkpoint | TrainLora | None = None
    system_prompt: str | None = None
    chat: bool = True  # false: it continues the prompt's raw text even if it has a chat template

    @property
    def loaded(self) -> str:
        """Equal for models that differ only in how they are prompted."""
        return Model(weights=self.weights, dtype=self.dtype, date="", adapter=self.adapter).key

    def title(self) -> str:
        parts = [
            self.weights.title(),
            self.adapter and self.adapter.title(),
            self.system_prompt and "persona",
        ]
        return " + ".join(part for part in parts if part)

    def weight_bytes(self) -> float:
        return weight_bytes(self.weights.parameters, self.dtype)

    def flops(self, tokens: float) -> float:
        return 2 * self.weights.parameters * tokens
