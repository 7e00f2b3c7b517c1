"""How a log is read, with no model: what `samemodel inspect` shows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from samemodel.conversation import Conversation
from samemodel.decoding import NUMBERS
from samemodel.exchange import ERRORS, UNANSWERED, Exchange
from samemodel.inputs.cells import cell
from samemodel.inputs.logs import Log, LoggedCall

UNSTATED = "unstated"
_MOST_VALUES, _MOST_ERRORS = 20, 5


@dataclass
class Summary:
    formats: Counter[str] = field(default_factory=Counter)
    usable: int = 0
    comparable: int = 0  # with another endpoint's, which needs no weights
    set_aside: Counter[str] = field(default_factory=Counter)  # by the reason, in words that follow a count
    errors: list[str] = field(default_factory=list)  # of the first rows that cannot be read
    models: dict[str, None] = field(default_factory=dict)  # that were asked for, or that answered
    settings: dict[str, Counter[str]] = field(default_factory=dict)  # each one's values in the calls
    first: Exchange | None = None  # the first call that has a text reply

    @classmethod
    def of(cls, log: Log) -> "Summary":
        summary = cls()
        for call in log.calls():
            summary._add(call)
        return summary

    @property
    def calls(self) -> int:
        return self.usable + self.set_aside.total()

    @property
    def format(self) -> str:
        return ", ".join(name for name, _ in self.formats.most_common())

    def to_dict(self) -> dict[str, Any]:
        first = None
        if self.first:
            asked = Conversation.of(self.first.prompt)
            first = {"prompt": asked.last_question, "response": self.first.response, **asked.fields()}
        return {
            "format": self.format,
            "calls": self.calls,
            "usable": self.usable,
            "comparable": self.comparable,
            "set_aside": dict(self.set_aside.most_common()),
            "errors": self.errors,
            "models": list(self.models),
            "settings": {name: dict(values.most_common()) for name, values in self.settings.items()},
            "first": first,
        }

    def _add(self, call: LoggedCall) -> None:
        self.formats.update(filter(None, [call.format]))
        self.models |= dict.fromkeys(
            filter(None, (cell(call.row, name) for name in ("model_requested", "model")))
        )
        if call.skipped:
            self.set_aside[call.skipped.reason] += 1
            self.errors += (
                [call.skipped.error] if call.skipped.error and len(self.errors) < _MOST_ERRORS else []
            )
        if not (reply := call.exchange):
            return
        self.comparable += not call.skipped and reply.error not in UNANSWERED
        if not call.skipped and reply.error and not (reply.error == "tool_call" and reply.tool_calls):
            self.set_aside[ERRORS[reply.error]] += 1
        elif not call.skipped:
            self.usable += 1
        if not self.first and (reply.response or "").strip():
            self.first = reply
        given = {name: getattr(reply, name) for name in ("provider", "api", "temperature", "max_tokens")}
        given |= {name: getattr(reply.decoding, name) if name in reply.stated else None for name in NUMBERS}
        given["day"] = reply.received and reply.received[:10]
        for name, value in given.items():
            values = self.settings.setdefault(name, Counter())
            shown = UNSTATED if value is None else f"{value:g}" if isinstance(value, float) else str(value)
            values[shown if shown in values or len(values) < _MOST_VALUES else "others"] += 1
