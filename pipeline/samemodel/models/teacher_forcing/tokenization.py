"""From a logged reply back to the tokens that the model drew, as nearly as the log allows."""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any

from samemodel.conversation import Conversation
from samemodel.exchange import Exchange
from samemodel.inputs.chats import Irreproducible, structure
from samemodel.models.reasoning import opens_thoughts
from samemodel.models.text import Codec


@dataclass(frozen=True)
class Tokenization:
    tokens: list[int]
    are_sampled: bool = False  # they are the server's own ids
    is_rendered: bool = False  # the server parsed the text, and the template wrote it again
    calls_from: int | None = None  # the first token of the tool calls


@dataclass(frozen=True)
class Retokenizer:
    codec: Codec

    def tokenize(self, reply: Exchange) -> Tokenization:
        text, codec = reply.response or "", self.codec
        if (ids := self._ids(reply)) and self._spell(ids, reply):
            return Tokenization(ids, are_sampled=True)
        if not (reply.reasoning or reply.tool_calls):
            return Tokenization(codec.response(unbroken(text).rstrip()))
        return self.written_back(reply)

    def written_back(self, reply: Exchange, *, is_spaced: bool = True) -> Tokenization:
        """A reply that the server parsed. It dropped any line breaks between the thoughts and their tags."""
        tokens = self.codec.response(self._rendered(reply, calls_of(reply), is_spaced))
        if not reply.tool_calls:
            return Tokenization(tokens, is_rendered=True)
        plain = self.codec.response(self._rendered(reply, [], is_spaced))
        return Tokenization(tokens, is_rendered=True, calls_from=shared_length(tokens, plain))

    def inside(self, text: str) -> list[int] | None:
        """The tokens of a part of a word, with no space put before it. None if there are none."""
        if not text or text in self._by_text:
            return [self._by_text[text]] if text else []
        tokens = self.codec.response(text)
        return tokens if "".join(self.texts[token] for token in tokens) == text else None

    def tops(self, reply: Exchange) -> list[dict[int, float]]:
        """At each place, the log-probabilities that the server gave, by token."""
        found: list[dict[int, float]] = []
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            for place in json.loads(reply.logprobs or "[]"):
                given = ((self._id(entry), float(entry["logprob"])) for entry in place["top_logprobs"])
                found.append({token: x for token, x in given if token is not None and -100 < x <= 0})
        return found

    @cached_property
    def texts(self) -> list[str]:
        """Each token's, after another, so that it keeps its leading space."""
        anchor, tokenizer = self.codec.response("a")[-1], self.codec.tokenizer
        pairs = [[anchor, token] for token in range(len(tokenizer))]
        start = len(tokenizer.decode([anchor]))
        return [text[start:] for text in tokenizer.batch_decode(pairs, clean_up_tokenization_spaces=False)]

    @cached_property
    def _by_text(self) -> dict[str, int]:
        counts = Counter(self.texts)
        return {text: token for token, text in enumerate(self.texts) if counts[text] == 1}

    def _ids(self, reply: Exchange) -> list[int]:
        """From `token_ids`, or else from the log-probabilities. Empty unless all are known."""
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            listed = json.loads(reply.token_ids or reply.logprobs or "[]")
            ids = [self._id({"id": entry} if reply.token_ids else entry) for entry in listed]
            if None not in ids:
                return [token for token in ids if token is not None]
        return []

    def _spell(self, ids: list[int], reply: Exchange) -> bool:
        """Whether they are the whole reply's. Log-probabilities may leave out what the server parsed."""
        normalise, decoded = self.codec.normalise, self.codec.normalise(self.codec.decode(ids))
        if not (reply.reasoning or reply.tool_calls):
            return normalise(reply.response or "") == decoded
        parsed = [reply.reasoning, *(call["function"]["name"] for call in calls_of(reply))]
        parts = [reply.response, *([] if reply.token_ids else parsed)]
        return all(normalise(str(part or "")) in decoded for part in parts)

    def _id(self, entry: Mapping[str, Any]) -> int | None:
        """llama.cpp gives an id, vLLM may write token_id:N, and others give the text."""
        text = str(entry.get("token"))
        given = entry.get("id", text.removeprefix("token_id:") if text.startswith("token_id:") else None)
        if given is None:
            return self._by_text.get(text)
        return int(given) if 0 <= int(given) < len(self.texts) else None

    def _rendered(self, reply: Exchange, calls: list[dict[str, Any]], is_spaced: bool) -> str:
        """What the template writes for this turn. One that drops thoughts gets the usual tags."""
        asked, codec, text = Conversation.of(reply.prompt), self.codec, reply.response or ""
        thoughts = (
            dict.fromkeys(["reasoning_content", "thinking"], reply.reasoning) if reply.reasoning else {}
        )
        try:
            before = codec.rendered(asked)
            whole = codec.rendered(
                asked.answered(text, **thoughts, **({"tool_calls": calls} if calls else {}))
            )
        except Exception:  # A template is a program, and can fail in any way.
            raise Irreproducible("with reasoning or a tool call that the chat template refuses") from None
        turn = whole.removeprefix(before) if whole.startswith(before) else ""
        if any(str(call["function"].get("name")) not in turn for call in calls):
            raise Irreproducible("with a tool call that the chat template does not write")
        if reply.reasoning and reply.reasoning.strip() not in turn:
            opening = "" if opens_thoughts(before) else "<think>\n"
            gap = text.removesuffix(text.lstrip()) or ("\n\n" if is_spaced else "\n")  # Some servers keep it.
            turn = f"{opening}{reply.reasoning.strip()}\n</think>{gap}{(turn or text).lstrip()}"
        if not (thought := (reply.reasoning or "").strip()):
            return turn
        start, _, end = turn.partition(thought)
        end = end if text.strip() or calls else ""  # Otherwise the limit cut the thoughts short.
        return start + thought + end if is_spaced else start.rstrip() + thought + end.lstrip()


def shared_length(first: list[int], second: list[int]) -> int:
    return len(commonprefix([first, second]))  # noqa: RUF071  These are tokens, not paths.


def unbroken(text: str) -> str:
    """Bytes that made no character are lost, and so is what the tokens after them followed."""
    return text.partition("\N{REPLACEMENT CHARACTER}")[0]


def calls_of(reply: Exchange) -> list[dict[str, Any]]:
    """With their arguments parsed, as a template takes them."""
    found = []
    for call in json.loads(reply.tool_calls or "[]"):
        function = call.get("function", call) if isinstance(call, dict) else None
        function = function if isinstance(function, dict) else {}
        parsed = {"name": function.get("name"), "arguments": structure(function.get("arguments") or {})}
        found.append({**(call if isinstance(call, dict) else {}), "type": "function", "function": parsed})
    return found
