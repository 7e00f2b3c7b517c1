"""The settings that change what is sampled, beside the temperature."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

# The range of each setting that the reference can be sampled under.
NUMBERS = {
    "top_k": (-1, 10**9),
    "top_p": (1e-9, 1),
    "min_p": (0, 1),
    "repetition_penalty": (1e-9, 10),
    "frequency_penalty": (-10, 10),
    "presence_penalty": (-10, 10),
}
TRUNCATIONS = ("top_k", "top_p", "min_p")
PENALTIES = ("repetition_penalty", "frequency_penalty", "presence_penalty")
# Fields that it cannot be sampled under, each with the values that leave it off.
CONSTRAINTS: dict[str, tuple[object, ...]] = {
    **dict.fromkeys(["logit_bias", "stop", "bad_words", "allowed_token_ids", "grammar", "json_schema"], ()),
    **dict.fromkeys(["structured_outputs", "guided_json", "guided_regex", "guided_choice"], ()),
    **dict.fromkeys(["guided_grammar", "use_beam_search", "continue_final_message", "ignore_eos"], ()),
    **dict.fromkeys(["min_tokens", "mirostat", "dry_multiplier", "xtc_probability", "top_a"], ()),
    **dict.fromkeys(["dynatemp_range", "no_repeat_ngram_size"], ()),
    **dict.fromkeys(["typical_p", "tfs_z", "best_of", "num_beams"], (1,)),
    "response_format": ("text", {"type": "text"}),
    "tool_choice": ("auto",),
}
GREEDY = 0.1  # Under this temperature, rounding decides more tokens than sampling does.
NEARLY_GREEDY = 1e-3  # a temperature that stands for 0, where a local model has to sample
_WIDE_TOP_K = 1000  # for a server that takes neither 0 nor -1

_END_OF_TURN = re.compile(r"<[|｜]\S+[|｜]>|</s>|<eos>|<end_of_turn>")  # and not a tag such as </answer>


# The fields of `Decoding` that each choose a server's order of sampling. At most one is on.
ORDERS = {"llama_cpp": "llama.cpp", "vllm": "vLLM", "sglang": "SGLang"}


@dataclass(frozen=True)
class Decoding:
    """In transformers' order, unless another is set: penalties, temperature, top_k, top_p, min_p.

    All are off by default.
    """

    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0  # on the prompt's tokens too
    frequency_penalty: float = 0.0
    presence_penalty: float = 0.0
    # No request states the rest. An audit tries them when it fits a serving configuration.
    llama_cpp: bool = False  # penalties look at the last 64 tokens, and the temperature comes last
    ignore_eos: bool = False  # an end-of-turn token is sampled, and ends nothing
    vllm: bool = False  # min_p comes before top_p
    sglang: bool = False  # no penalty looks at the prompt, and top_p does not renormalise after top_k

    @classmethod
    def of(cls, request: Mapping[str, Any]) -> "Decoding":
        """From a request's fields. Raises ValueError for one out of range."""
        given = {name: request[name] for name in NUMBERS if request.get(name) is not None}
        for name, value in given.items():
            if not (isinstance(value, int | float) and NUMBERS[name][0] <= value <= NUMBERS[name][1]):
                raise ValueError(f"{name} is {value}, which no server takes")
        top_k = int(given.pop("top_k", 0))
        return cls(top_k if 0 < top_k < _WIDE_TOP_K else 0, **given)

    @property
    def penalises(self) -> bool:
        return bool(self.repetition_penalty != 1 or self.frequency_penalty or self.presence_penalty)

    @property
    def truncates(self) -> bool:
        return bool(self.top_k or self.top_p < 1 or self.min_p)

    def changed(self) -> dict[str, Any]:
        """The settings that are on."""
        return {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}


PLAIN = Decoding()


def constraints(request: Mapping[str, Any]) -> list[str]:
    """The fields under which the reference's own weights would fail the test."""
    return [name for name in CONSTRAINTS if not _is_off(name, request.get(name))]


def _is_off(name: str, value: Any) -> bool:
    if not value or value in CONSTRAINTS[name]:
        return True
    if name == "stop":  # An end-of-turn token stops the reference too.
        ends = value if isinstance(value, list) else [value]
        if all(_END_OF_TURN.fullmatch(str(end)) for end in ends):
            return True
    written = re.sub(r"[.,]0*$", "", str(value).strip().lower())  # as in a spreadsheet
    off = ["", "0", "false", "null", "nan", *map(str, CONSTRAINTS[name])]
    return written in off or (written == "none" and name != "tool_choice")
