"""A fingerprint is all that a trace needs of a known model, in one small safetensors file."""

import hashlib
import json
import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from samemodel.errors import UserError
from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.kinship import Sketch
from samemodel.stats.provenance.tokens import Top
from samemodel.store.files import write_atomically

_SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Origin:
    model: str
    revision: str  # a hub commit, or a hash of the files in a folder
    command: str  # that makes the file again


@dataclass(frozen=True)
class _Header:
    format: Literal[1]
    origin: Origin
    answers: list[str]
    sketched: list[str]


@dataclass(frozen=True)
class Fingerprint:
    origin: Origin
    prompts: NDArray  # their hashes, so that the file does not hold their text
    answers: Sequence[str]  # the tokens that `codes` stand for
    codes: NDArray  # (prompts, places): the likeliest first tokens, the best first and as padding
    logits: NDArray  # (prompts, places)
    sketch: Sketch

    @classmethod
    def of(cls, origin: Origin, prompts: Sequence[str], tops: Sequence[Top], sketch: Sketch) -> "Fingerprint":
        numbers: dict[Hashable, int] = {}
        packed = Tops.of([tops], numbers)
        (codes,), (logits,) = packed.codes, packed.logits
        codes = np.where(codes < 0, codes[:, :1], codes).astype(np.min_scalar_type(len(numbers)))
        hashes = np.array(list(map(_hash, prompts)), np.uint64)
        return cls(origin, hashes, list(map(str, numbers)), codes, logits.astype(np.float16), sketch)

    def covers(self, prompts: Iterable[str]) -> bool:
        return all(_hash(prompt) in self._places for prompt in prompts)

    def tops(self, prompts: Iterable[str]) -> list[Top]:
        found: list[Top] = []
        for place in (self._places[_hash(prompt)] for prompt in prompts):
            found.append({})
            for code, logit in zip(self.codes[place].tolist(), self.logits[place].tolist(), strict=True):
                found[-1].setdefault(self.answers[code], logit)
        return found

    def write(self, folder: Path) -> Path:
        header = _Header(1, self.origin, list(self.answers), list(self.sketch.tokens))
        arrays = {
            "prompts": self.prompts,
            "codes": self.codes,
            "logits": self.logits,
            "rows": self.sketch.rows,
        }
        path = folder / (re.sub(r"[^\w.-]+", "--", self.origin.model).strip(".-") + _SUFFIX)
        write_atomically(path, save(arrays, {"fingerprint": json.dumps(asdict(header))}))
        return path

    @classmethod
    def read(cls, path: Path) -> "Fingerprint":
        try:
            with safe_open(path, "numpy") as file:
                header = TypeAdapter(_Header).validate_json((file.metadata() or {})["fingerprint"])
                prompts, codes, logits, rows = map(file.get_tensor, ("prompts", "codes", "logits", "rows"))
            sketch = Sketch(tuple(header.sketched), rows)
            found = cls(header.origin, prompts, header.answers, codes, logits, sketch)
            if found._is_consistent():
                return found
        except (SafetensorError, KeyError, TypeError, ValueError):
            pass
        raise UserError(
            f"{path} is damaged, or is no fingerprint that this version can read. "
            "Remove it from the folder, or make it again with `samemodel fingerprint`."
        )

    def _is_consistent(self) -> bool:
        (count, _), (tokens, width) = self.codes.shape, self.sketch.rows.shape
        return bool(
            (self.prompts.shape, self.logits.shape) == ((count,), self.codes.shape)
            and self.codes.dtype.kind == "u"
            and self.codes.max() < len(self.answers)
            and np.isfinite(self.logits).all()
            and tokens == len(self.sketch.tokens)
            and width > 0
        )

    @cached_property
    def _places(self) -> dict[int, int]:
        return {hashed: place for place, hashed in enumerate(self.prompts.tolist())}


def read_fingerprints(folder: Path) -> dict[str, Fingerprint]:
    """By model."""
    if not (paths := sorted(folder.glob(f"*{_SUFFIX}"))):
        raise UserError(f"{folder} is no folder of fingerprints. Make one with `samemodel fingerprint`.")
    return {found.origin.model: found for found in map(Fingerprint.read, paths)}


def _hash(prompt: str) -> int:
    return int.from_bytes(hashlib.sha256(prompt.encode(errors="replace")).digest()[:8])
