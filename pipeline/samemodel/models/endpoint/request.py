"""An endpoint, and what is sent to it."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from samemodel.conversation import Conversation
from samemodel.decoding import PLAIN, TRUNCATIONS, Decoding, constraints
from samemodel.errors import UserError
from samemodel.models.endpoint import effort
from samemodel.models.endpoint.optional import with_truncation
from samemodel.store.spec import Value

APIS = ("chat", "completions")
REQUESTS_PER_QUERY = 3  # the default budget

_SECRET = re.compile(
    r'"[^"]*(api.?key|secret|password|authori[sz]ation|access.?token)[^"]*"\s*:', re.IGNORECASE
)
_SCORING = {"prompt_logprobs": 0, "continue_final_message": True, "add_generation_prompt": False}
_RESERVED = {
    "seed": "one seed for every query makes the responses depend on each other",
    **dict.fromkeys(["model", "messages", "prompt", "temperature", "n", "stream"], "samemodel sets it"),
}


@dataclass(frozen=True, kw_only=True)
class Endpoint(Value):
    base_url: str
    model: str
    api: str = "chat"
    extra: str = "{}"  # JSON: the provider's own fields; null leaves a field out
    key_variable: str | None = field(default=None, compare=False)
    concurrency: int = field(default=4, compare=False)
    timeout: float = field(default=60, compare=False)
    retries: int = field(default=4, compare=False)

    def __post_init__(self) -> None:
        _check_url(self.base_url)
        _check_extra(self.extra)
        if self.api not in APIS:
            raise UserError(f"An endpoint's api is {' or '.join(APIS)}, not {self.api!r}.")
        if not (1 <= self.concurrency <= 256 and 0 < self.timeout <= 3600 and 0 <= self.retries <= 100):
            raise UserError("Concurrency must be 1 to 256, retries 0 to 100, and the timeout up to 3600 s.")
        if self.key_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.key_variable):
            raise UserError("Give the name of the key's environment variable, in capitals, not the key.")

    def title(self) -> str:
        return f"{self.model} at {self.base_url}"

    def as_rendered(self, prompt: str) -> str:
        """The prompt, with what the extra fields give the server's chat template."""
        extra, given = json.loads(self.extra), Conversation.of(prompt)
        level = {effort.FIELD: level} if (level := extra.get(effort.FIELD)) else {}
        arguments = {**given.chat_template_kwargs, **level, **(extra.get(effort.ARGUMENTS) or {})}
        return replace(given, tools=extra.get("tools") or given.tools, chat_template_kwargs=arguments).prompt

    def api_key(self) -> str | None:
        """No variable is read unless it is named, so that one provider's key never goes to another."""
        if not self.key_variable:
            return None
        key = os.environ.get(self.key_variable, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            raise UserError(
                f"{self.key_variable} holds no API key. Export the key for {self.base_url} in it."
            )
        return key


@dataclass(frozen=True, kw_only=True)
class Request(Value):
    """All of a query but its prompt."""

    endpoint: Endpoint
    temperature: float
    max_tokens: int
    scoring: bool = False  # the conversation ends with a response, whose tokens vLLM is to score
    top_k: int = PLAIN.top_k
    top_p: float = PLAIN.top_p
    min_p: float = PLAIN.min_p

    def __post_init__(self) -> None:
        for name in sorted(self.truncation.keys() & json.loads(self.endpoint.extra).keys()):
            raise UserError(f"The queries set {name}, so the extra fields cannot. Leave it out of them.")

    @property
    def truncation(self) -> dict[str, float]:
        """The settings that are on."""
        return {name: x for name in TRUNCATIONS if (x := getattr(self, name)) != getattr(PLAIN, name)}

    def body(self, prompt: str, optional: dict[str, Any]) -> dict[str, Any]:
        endpoint, extra = self.endpoint, json.loads(self.endpoint.extra)
        if endpoint.api == "chat":
            given = Conversation.of(endpoint.as_rendered(prompt)).request()
            if extra.get(effort.ARGUMENTS) is not None:  # They are among the conversation's by now.
                del extra[effort.ARGUMENTS]
        else:
            given = {"prompt": Conversation.of(prompt).text}
        body = {
            "model": endpoint.model,
            **effort.in_both_places(given),
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            **with_truncation(optional, self.truncation),
            **extra,
            **(_SCORING if self.scoring else {}),
        }
        return {name: value for name, value in body.items() if value is not None}


def base_of(url: str) -> str:
    """People often copy the address of the route."""
    path, mark, query = url.partition("?")
    return path.rstrip("/").removesuffix("/chat/completions").removesuffix("/completions") + mark + query


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    # The URL is printed and saved, so neither message repeats one that may hold a secret.
    if not sound or not re.fullmatch(r"\S+", url) or not url.isprintable():
        raise UserError("The base URL must look like https://api.example.com/v1.")
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(r"(api-version=[\w.-]{1,24})?", parts.query):
        raise UserError(
            "The base URL cannot hold a password, or any query but api-version. A key goes in a variable."
        )


def _check_extra(extra: str) -> None:
    try:
        fields = json.loads(extra)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise UserError('The extra fields must be a JSON object, such as {"top_k": 0}.')
    for name in sorted(
        fields.keys() & _RESERVED.keys() - ({"seed"} if fields.get("seed") is None else set())
    ):
        raise UserError(f"The extra fields cannot set {name}: {_RESERVED[name]}.")
    if not isinstance(fields.get("chat_template_kwargs") or {}, dict):
        raise UserError("chat_template_kwargs must be a JSON object.")
    try:
        decoding = Decoding.of({"repetition_penalty": fields.get("repeat_penalty")} | fields)
    except ValueError as error:
        raise UserError(f"In the extra fields, {error}.") from None
    for name in [*decoding.changed(), *constraints(fields)]:
        raise UserError(f"The extra fields cannot switch on {name}: the reference is sampled without it.")
    if _SECRET.search(extra):
        raise UserError("The extra fields are saved, so they cannot hold a key. A key goes in a variable.")
