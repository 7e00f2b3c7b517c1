"""Prompts, the responses to them, and their scores."""

from dataclasses import dataclass, field, replace
from typing import Any

from samemodel.jobs.specs.data import DataFile, Dataset
from samemodel.jobs.specs.models import Checkpoint, Model
from samemodel.store.spec import Spec, Value

_PROMPT_TOKENS = 50  # a guess, for estimates of time only
_SLOWDOWN = 2  # int8 quantizes the activations at every layer, and `generate` shares no response's prefix
_BYTES_A_TOKEN = 13


@dataclass(frozen=True, kw_only=True)
class SamplePrompts(Spec):
    """The first `count` prompts that fit the reference, in a seeded random order."""

    stage = "sample_prompts"
    network = True
    first = True
    holds_prompts = True

    source: DataFile | Dataset
    reference: Checkpoint
    date: str
    max_tokens: int
    reserve: int  # tokens of the reference's context that a prompt must leave free
    count: int
    seed: int

    def title(self) -> str:
        return self.source.title()


@dataclass(frozen=True, kw_only=True)
class Block(Value):
    """The prompts of one job."""

    sample: SamplePrompts
    start: int
    stop: int

    def identity(self) -> dict[str, Any]:
        # A larger sample begins with the same prompts, so it reuses the blocks that exist.
        return super().identity() | {"sample": replace(self.sample, count=0).identity()}

    def title(self) -> str:
        return f"{self.sample.title()} {self.start + 1}-{self.stop}"


@dataclass(frozen=True, kw_only=True)
class Generate(Spec):
    """`count` responses to each prompt of a block. A reference's come with their scores."""

    stage = "generate"

    model: Model
    block: Block
    count: int
    temperature: float
    max_new_tokens: int
    seed: int
    is_reference: bool = False
    use_generate: bool = False
    decoding: tuple[tuple[str, float], ...] = ()  # the fields of `Decoding` that are on
    stream: str = ""  # names other random numbers, for a second sample of one model
    batch_size: int | None = None  # the most prompts in one pass; otherwise memory decides
    label: str = field(default="", compare=False)

    def title(self) -> str:
        return f"{self.label or self.model.title()} on {self.block.title()}"

    def tokens(self) -> float:
        return (self.block.stop - self.block.start) * (_PROMPT_TOKENS + self.count * self.max_new_tokens)

    def weight_bytes(self) -> float:
        return self.model.weight_bytes()

    def loads(self) -> str:
        return self.model.loaded

    def disk_bytes(self) -> float:
        return _BYTES_A_TOKEN * self.tokens()

    def flops(self) -> float:
        int8 = getattr(self.model.weights, "quantization", None) == "int8"
        return self.model.flops(self.tokens()) * (_SLOWDOWN if int8 or self.use_generate else 1)


@dataclass(frozen=True, kw_only=True)
class Score(Spec):
    """A target's responses, scored under the reference."""

    stage = "score"

    target: Generate
    reference: Generate

    def title(self) -> str:
        return self.target.title()

    def weight_bytes(self) -> float:
        return self.reference.weight_bytes()

    def loads(self) -> str:
        return self.reference.loads()

    def disk_bytes(self) -> float:
        return self.target.disk_bytes()

    def flops(self) -> float:
        return self.reference.model.flops(self.target.tokens())
