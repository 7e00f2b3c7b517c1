"""The models and prompts that are timed: a real model, or random weights at the papers' sizes."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerFast

from samemodel.bundle import DATA
from samemodel.models.engine import Engine
from samemodel.models.loading import load_model, load_tokenizer
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec

REAL, LARGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM3-3B"
TEMPERATURE, NEW_TOKENS, PROMPTS = 0.5, 30, 20
_DATE = "2024-07-26"

# The shapes of Llama-3.2-3B and gemma-2-9b.
SHAPES: dict[str, dict[str, Any]] = {
    "random-3b": {
        "model_type": "llama",
        "hidden_size": 3072,
        "intermediate_size": 8192,
        "num_hidden_layers": 28,
        "num_attention_heads": 24,
        "num_key_value_heads": 8,
        "vocab_size": 128_256,
    },
    "random-9b": {
        "model_type": "gemma2",
        "hidden_size": 3584,
        "intermediate_size": 14336,
        "num_hidden_layers": 42,
        "num_attention_heads": 16,
        "num_key_value_heads": 8,
        "head_dim": 256,
        "vocab_size": 256_000,
        "attn_implementation": "eager",  # as `load_model` chooses, for the cap on attention logits
    },
}


@dataclass(frozen=True)
class Subject:
    source: str  # a hub id, a folder or one of SHAPES
    model: PreTrainedModel
    codec: Codec
    prompts: list[str]  # ten times PROMPTS, of which any first tenth or more is varied
    openings: list[str]

    @property
    def name(self) -> str:
        return self.source.rpartition("/")[2]

    @property
    def on_cpu(self) -> bool:
        return self.model.device.type == "cpu"

    @property
    def is_large(self) -> bool:
        """For a CPU, where it gets less work."""
        return self.on_cpu and self.model.num_parameters() > 1e9

    def local(self, memory_gb: float | None = None) -> LocalModel:
        return LocalModel(Engine(self.model, memory_gb), self.codec)

    def blocks(self, size: int, count: int = PROMPTS) -> list[list[str]]:
        """The timed prompts, sorted by length, which spares `generate` most of its padding."""
        prompts = sorted(self.prompts[:count], key=lambda prompt: -len(self.codec.prompt(prompt)))
        return [prompts[start : start + size] for start in range(0, count, size)]


def open_subject(name: str, dtype: str, device: str) -> Subject:
    subject = _random(name, dtype, device) if name in SHAPES else _real(name, dtype, device)
    with torch.inference_mode():  # so that no side pays for reading the weights in
        subject.model(torch.zeros(1, 2, dtype=torch.long, device=subject.model.device))
    return subject


def _real(name: str, dtype: str, device: str) -> Subject:
    chat, code, maths = (
        [json.loads(line)["prompt"] for line in _lines(f"{kind}.jsonl")] for kind in ("chat", "code", "maths")
    )
    mixed = [prompt for group in zip(chat[::2], code, chat[1::2], maths, strict=True) for prompt in group]
    model, codec = (
        load_model(Path(name), dtype=dtype, device=device),
        Codec(load_tokenizer(Path(name)), _DATE),
    )
    return Subject(name, model, codec, mixed[: 10 * PROMPTS], _lines("openings.txt"))


def _lines(name: str) -> list[str]:
    return (DATA / "prompts" / name).read_text("utf-8").splitlines()


def _random(name: str, dtype: str, device: str) -> Subject:
    """Its words are the tokens' numbers. With a head tied to its input it would only repeat one of them."""
    config = AutoConfig.for_model(**SHAPES[name], max_position_embeddings=8192, tie_word_embeddings=False)
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForCausalLM.from_config(config, dtype=getattr(torch, dtype)).eval()
    words = Tokenizer(models.WordLevel({str(token): token for token in range(config.vocab_size)}, "0"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    codec = Codec(PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<eos>"), _DATE)
    codec.tokenizer.eos_token = None
    rng = np.random.default_rng(0)

    def texts(count: int, shortest: int, longest: int) -> list[str]:
        lengths = rng.integers(shortest, longest + 1, count)
        return [" ".join(map(str, rng.integers(config.vocab_size, size=length))) for length in lengths]

    return Subject(name, model, codec, texts(10 * PROMPTS, 30, 130), texts(3000, 5, 20))
