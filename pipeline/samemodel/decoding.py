"""Fields of a request that change what is sampled. The reference is sampled with all of them off."""

import re
from collections.abc import Mapping

# Each turns off a default that some server has. Servers differ in which of them they know.
STANDARD_OFF = {"frequency_penalty": 0, "presence_penalty": 0}
NEUTRAL = STANDARD_OFF | {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "repeat_penalty": 1}
_OFF = NEUTRAL | {"top_p": 1, "logit_bias": None, "stop": None}
_WIDE_TOP_K = 1000  # for a server that takes neither 0 nor -1


def switched_on(fields: Mapping[str, object]) -> list[str]:
    """The fields under which the reference's own weights would fail the test."""
    return [name for name in _OFF if not _is_off(name, fields.get(name))]


def _is_off(name: str, value: object) -> bool:
    if value in (None, "", [], {}):
        return True
    if name == "stop":  # An end-of-turn token stops the reference too.
        return all(
            re.fullmatch(r"<\S+>", str(each)) for each in (value if isinstance(value, list) else [value])
        )
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return not str(value).strip()
    return not 0 < number < _WIDE_TOP_K if name == "top_k" else number == _OFF[name]
