"""A request's fields, wherever a row nests them. Each is harmless, is modelled, or sets its row aside."""

import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from samemodel.decoding import CONSTRAINTS, NUMBERS, constraints
from samemodel.inputs.cells import cell, number
from samemodel.inputs.chats import structure, with_numbers
from samemodel.inputs.files import PROMPT_COLUMNS
from samemodel.inputs.rows import Row, column_key, is_blank

_SETTINGS = ("temperature", "max_tokens", "seed", *NUMBERS)
_MODELLED = (
    *(*_SETTINGS, "do_sample", "tools", "chat_template_kwargs", "reasoning_effort", "enable_thinking"),
    *("messages", "system_prompt", "continue_final_message", "add_generation_prompt", "model", "provider"),
)
_COUNTS = ("prompt_tokens", "completion_tokens", "reasoning_tokens")
# These change the model's input, its weights or what is sampled, unless they are empty or have a value here.
_UNMODELLED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["regex", "ebnf", "lora_path", "samplers", "chat_template", "images", "functions"], ()),
    **dict.fromkeys(["previous_response_id", "truncate_prompt_tokens", "echo"], ()),
    "repeat_last_n": ("64",),
}
# Likewise, but only inside a request: a table's own columns often have these names.
_UNMODELLED_IN_REQUESTS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["format", "template", "context", "suffix", "documents", "function_call"], ()),
    **dict.fromkeys(["transforms", "plugins", "embedding", "background", "prediction", "audio"], ()),
    "parallel_tool_calls": ("true",),
    "truncation": ("disabled",),
    "length_penalty": ("1", "1.0"),
    "modalities": ("['text']",),
}
# They steer transport, billing, routing or what is reported, and the model never sees them.
_HARMLESS = frozenset(
    name.replace("_", "")
    for name in (
        *("stream", "is_stream", "stream_options", "n", "num_choices", "candidate_count", "num_completions"),
        *("logprobs", "top_logprobs", "prompt_logprobs", "n_probs", "return_token_ids", "return_tokens"),
        *("return_tokens_as_token_ids", "skip_special_tokens", "include_stop_str_in_output", "include"),
        *("usage", "include_reasoning", "timings_per_token", "user", "user_id", "safety_identifier"),
        *("metadata", "store", "tags", "service_tier", "priority", "models", "route", "id", "request_id"),
        *("session_id", "prompt_cache_key", "prompt_cache_retention", "cache_prompt", "cache_salt", "cache"),
        *("id_slot", "keep_alive", "num_ctx", "num_gpu", "num_thread", "num_batch", "main_gpu", "use_mmap"),
        *("method", "url", "path", "endpoint", "headers", "extra_headers", "extra_query", "timestamp"),
        *("api_base", "base_url", "api_base_url", "api_host", "api_key", "api_key_envar", "api_version"),
        *("organization", "timeout", "request_timeout", "attempt_timeout", "max_retries", "num_retries"),
        "max_connections",
    )
)
# By their spelling with no underscores, which camel case shares.
_NAMES = (
    {name.replace("_", ""): name for name in (*_MODELLED, *_COUNTS, *CONSTRAINTS, *_UNMODELLED)}
    | dict.fromkeys(["maxcompletiontokens", "maxnewtokens", "maxoutputtokens", "maxgentoks"], "max_tokens")
    | dict.fromkeys(["numpredict", "npredict"], "max_tokens")
    | dict.fromkeys(["modelname", "modelid", "providedmodelname", "generator"], "model")
    | dict.fromkeys(["providername", "customllmprovider"], "provider")
    | dict.fromkeys(["system", "systemmessage"], "system_prompt")
    | dict.fromkeys(["stopsequences", "stopseqs", "until"], "stop")
    | {"repeatpenalty": "repetition_penalty", "temp": "temperature", "randomseed": "seed"}
    | {"inputtokens": "prompt_tokens", "outputtokens": "completion_tokens", "echoprompt": "echo"}
)
_LIFTED = frozenset(_NAMES.values())
_REQUEST = re.compile(
    r"(\w+_)?request(_?(body|json|data|payload))?|(extra_?)?body|inputs?|generation_?config"
    r"|(?!hidden|litellm|chat_template)\w*(param(eter)?s|kwargs)"
)
_MAYBE_OPTIONS = re.compile(r"request|body|param|setting|config|option|args")
_NOTES = ("metadata", "usage", "completion_tokens_details")  # objects of which only the known fields count
_WHOLE = ("tools", "chat_template_kwargs", "response", "output", "logprobs", *CONSTRAINTS)
_OWN, _NOTED, _SENT = "a row's own column", "a note", "a request's field"


@dataclass(frozen=True)
class Flat(Row):
    """A row with what its nested objects say of the request as columns, under one spelling each."""

    obstacle: str = ""  # why the request cannot be reproduced, in words that follow a count
    is_request: bool = False  # the prompt is from a request as it was sent, and not a table's column


def flattened(row: Row) -> Flat:
    cells: dict[str, Any] = {}
    unknown, is_request = [], False
    waiting = deque((key, value, _OWN) for key, value in row.cells.items())
    while waiting:
        key, value, origin = waiting.popleft()
        outer, dot, rest = key.partition(".")
        if dot and origin == _OWN and _REQUEST.fullmatch(outer):  # as pandas flattens a request
            key, origin = rest, _SENT
        if origin == _SENT and (value in (None, "") or _is_harmless(key, value)):
            continue
        if nested := _nested(key, value, origin):
            waiting += ((column_key(str(name)), x, nested[1]) for name, x in nested[0].items())
            continue
        name = _NAMES.get(key.rpartition(".")[2].replace("_", ""), key)
        if origin == _SENT and _is_prompt(name, value):
            is_request = True
        elif origin != _OWN and name not in _LIFTED and not (origin == _SENT and name == "api"):
            unknown += [key] if origin == _SENT else []
            continue
        _merge(row, cells, name, value)
    if cells.get("instructions") and cells.get("input"):  # OpenAI's Responses API
        cells["system_prompt"] = cells.pop("instructions")
    if isinstance(text := cells.get("text"), Mapping):
        cells |= {"text": None, "response_format": text.get("format")}
    return Flat(row.place, cells, _obstacle(Row(row.place, cells), unknown), is_request)


def _merge(row: Row, cells: dict[str, Any], name: str, value: object) -> None:
    """The outermost value holds, but a setting must not be given two ways."""
    if is_blank(cells.get(name)):
        cells[name] = value
    elif name in _SETTINGS and not is_blank(value):
        if number(Row(row.place, cells), name) != number(Row(row.place, {name: value}), name):
            raise row.error(f"it gives {name} twice, as {cells[name]} and as {value}. Remove the wrong one.")
    elif name in CONSTRAINTS or name in _UNMODELLED:
        cells[name] = cells[name] if _is_on(name, cells[name]) else value


def _nested(key: str, value: object, origin: str) -> tuple[Mapping[str, Any], str] | None:
    """An object's fields, and what they are."""
    if origin == _SENT and (fields := _translated(key, value)) is not None:
        return fields, _SENT
    if key in _WHOLE or key.startswith(("response", "reply")):
        return None
    is_named = bool(_REQUEST.fullmatch(key)) or (origin == _SENT and key in ("options", "config"))
    may_be = is_named or key in _NOTES or _MAYBE_OPTIONS.search(key)
    inner = structure(value) if may_be else value
    if not isinstance(inner, Mapping) or "role" in inner or "choices" in inner:
        return None
    if isinstance(value, str) and key in PROMPT_COLUMNS and "messages" not in inner:
        return None  # a prompt that is written in JSON
    if is_named or origin == _SENT:
        return (inner, _SENT) if is_named else None
    if not (may_be or "temperature" in inner):
        return None
    names = {_NAMES.get(column_key(str(name)).replace("_", ""), name) for name in inner}
    holds_request = key not in _NOTES and not names.isdisjoint([*_SETTINGS, "messages", "prompt"])
    return inner, _SENT if holds_request else _NOTED


def _translated(key: str, value: Any) -> dict[str, Any] | None:
    """One server's field as the fields that we model. What is left over keeps its whole name."""
    if key == "think":  # Ollama
        return {"enable_thinking" if str(value).lower() in ("true", "false") else "reasoning_effort": value}
    if key == "raw":  # Ollama
        return {"api": "completions"} if str(value).lower() == "true" else {}
    if key not in ("reasoning", "text") or not isinstance(value, Mapping):
        return None
    known = {"effort": "reasoning_effort", "enabled": "enable_thinking", "format": "response_format"}
    shown = ("summary", "exclude")  # They only choose what the reply shows.
    return {known.get(name, f"{key}_{name}"): x for name, x in value.items() if name not in shown}


def _is_prompt(name: str, value: object) -> bool:
    """The Responses API's `conversation` names turns that the server has stored."""
    return name in PROMPT_COLUMNS and (name != "conversation" or isinstance(value, list))


def _is_harmless(key: str, value: object) -> bool:
    name = key.partition(".")[0]
    if name in _UNMODELLED_IN_REQUESTS:
        return not _is_on(name, value)
    is_routing = name == "provider" and (isinstance(value, Mapping) or "." in key)
    return is_routing or name.replace("_", "") in _HARMLESS or name.startswith("litellm_")


def _is_on(name: str, value: object) -> bool:
    if name in CONSTRAINTS:
        return bool(constraints({name: with_numbers(structure(value))}))
    off = {**_UNMODELLED, **_UNMODELLED_IN_REQUESTS}[name]
    written = cell(Row("", {name: value}), name).lower()
    return written not in ("", "[]", "{}", *(off or ("false", "0")))


def _obstacle(row: Row, unknown: list[str]) -> str:
    for name, value in row.cells.items():
        if name in _UNMODELLED and _is_on(name, value):
            unknown = [*unknown, name]
        elif name in CONSTRAINTS and name != "continue_final_message" and _is_on(name, value):
            is_moot = name == "tool_choice" and value == "none" and not structure(row.cells.get("tools"))
            if not is_moot:
                return f"with {name}, which constrains what is sampled"
    if "echo" in unknown:
        return "with echo, which puts the prompt in the reply"
    return f"with {unknown[0][:40]}, a request field that the reference cannot follow" if unknown else ""
