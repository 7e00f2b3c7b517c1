"""Whole audits, of a variant's stored responses or of a real server."""

from dataclasses import dataclass, field

from samemodel.jobs.specs.models import Checkpoint, Model, weight_bytes
from samemodel.jobs.specs.responses import Block, Generate
from samemodel.store.spec import Spec, Value

_TOKENS_A_PROMPT = 1000  # a guess, for estimates of time only


@dataclass(frozen=True, kw_only=True)
class BuildGguf(Spec):
    """A checkpoint as llama-server and Ollama read it."""

    stage = "build_gguf"

    base: Checkpoint
    format: str

    def title(self) -> str:
        return f"{self.base.title()} as {self.format}"

    def weight_bytes(self) -> float:
        return weight_bytes(self.base.parameters, "float32")

    def disk_bytes(self) -> float:
        return self.weight_bytes()


@dataclass(frozen=True, kw_only=True)
class Server(Value):
    program: str
    weights: Checkpoint | BuildGguf
    format: str


@dataclass(frozen=True, kw_only=True)
class Audits(Spec):
    """An audit for each block of prompts. Its seed is the number of the block's first prompt."""

    stage = "audits"

    reference: Model
    blocks: tuple[Block, ...]
    server: Server | None = None
    responses: tuple[Generate, ...] = ()  # to each block, if there is no server
    options: str  # JSON: keywords of `samemodel.audit`
    label: str = field(compare=False)

    def title(self) -> str:
        return f"{self.label}, prompts {self.blocks[0].start + 1}-{self.blocks[-1].stop}"

    def weight_bytes(self) -> float:
        return self.reference.weight_bytes() * (2 if self.server else 1)

    def loads(self) -> str:
        return self.reference.loaded

    def flops(self) -> float:
        return self.reference.flops(_TOKENS_A_PROMPT * (self.blocks[-1].stop - self.blocks[0].start))
