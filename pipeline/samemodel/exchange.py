"""The one record of a query and its reply, from a file or a model to the verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from samemodel.decoding import PLAIN, Decoding

# Why a query has no response, in words that follow a count.
ERRORS = {
    "failed": "failed at every attempt",
    "rejected": "rejected by the endpoint",
    "filtered": "stopped by a content filter",
    "blank": "without content",
    "reasoning": "with reasoning text that the reference does not write",
    "hidden_reasoning": "without the reasoning that came before the answer",
    "tool_call": "with a tool call, whose text the server does not return",
    "replayed": "repeated from a cache",
    "canned": "with a text that another prompt got too, as from a cache or a filter",
}
UNANSWERED = ("failed", "replayed")  # Two endpoints can still be compared on replies with any other error.
SETTINGS = ("temperature", "max_tokens", "api", "system_prompt", "template_date")


@dataclass(frozen=True)
class Exchange:
    """A query is an exchange that has no reply yet. The fields are those of a collection's lines."""

    prompt: str  # a `Conversation.prompt`, which for a plain question is its text
    response: str | None = None  # as it came
    error: str | None = None  # a key of ERRORS
    sample: int = 0  # among the queries of one prompt

    # How it was asked. None is what a file does not say.
    temperature: float | None = None
    max_tokens: int | None = None
    api: str | None = None
    system_prompt: str | None = None
    template_date: str | None = None
    seed: int | None = None
    decoding: Decoding = PLAIN
    # The fields of `decoding` that a file gives, be they on or off. It is silent on the others.
    stated: frozenset[str] = field(default=frozenset(), compare=False)

    # What came with the reply.
    reasoning: str | None = None  # thoughts that the server gave apart from the response
    tool_calls: str | None = None  # JSON, as the API gives them
    token_ids: str | None = None  # JSON: of the tokens that were sampled
    logprobs: str | None = None  # JSON: for each token, as in a chat completion's logprobs.content
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    stamp: str | None = None  # of the id, time and text, which only a replay shares with another reply
    received: str | None = None  # ISO, in UTC
    temperature_check: str | None = None  # heeded, ignored or unchecked, by an audit's queries at 0
    seed_check: str | None = None  # fixed, if an audit's repeated queries got their first responses again
    greedy_response: str | None = None  # if an audit asked this prompt again, at temperature 0

    # Who was asked, and who the reply says answered.
    endpoint: str | None = None
    model: str | None = None
    provider: str | None = None
    system_fingerprint: str | None = None

    @property
    def is_answered(self) -> bool:
        """Whether anything came back, be it only an error."""
        return self.response is not None or bool(self.reasoning or self.tool_calls or self.error)

    def to_row(self) -> dict[str, Any]:
        """JSON scalars only."""
        row = {name: x for name, x in vars(self).items() if name not in ("decoding", "stated")}
        return (
            row | self.decoding.changed() | ({"stated": " ".join(sorted(self.stated))} if self.stated else {})
        )

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Exchange":
        names = {setting.name for setting in fields(Decoding)}
        decoding = Decoding(**{name: row[name] for name in names & row.keys()})
        stated = frozenset((row.get("stated") or "").split())
        own = {name: x for name, x in row.items() if name not in names and name != "stated"}
        return cls(**own, decoding=decoding, stated=stated)
