"""A table's row as a prompt with the response that it got, and back."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.cells import cell
from samemodel.inputs.chats import Irreproducible, Message, structure
from samemodel.inputs.completions import (
    api_of,
    as_completion,
    as_json,
    content_error,
    is_reply,
    logprobs_of,
    read_completion,
    token_count,
)
from samemodel.inputs.fields import Flat, flattened
from samemodel.inputs.formats import batch
from samemodel.inputs.requests import WANTED, chat_of, conversation_of, has_prompt, query_of
from samemodel.inputs.rows import CHAT_COLUMNS, MissingColumn, Row, is_blank, listed
from samemodel.inputs.selecting import is_ours
from samemodel.inputs.tables import Source, Table, read_table

RESPONSE_COLUMNS = (
    *("response", "responses", "completion", "answer", "output", "reply", "response_text", "response_body"),
    *("outputs", "prediction", "generation", "generated_text"),
    *("model_output", "model_response", "model_answer"),
)
_AS_WRITTEN = (
    *("received", "temperature_check", "seed_check", "greedy_response"),
    *("endpoint", "model", "provider", "system_fingerprint"),
)


class BadReply(UserError):
    """A row's fault that lies in its reply."""


def wanted_columns(named: Sequence[str]) -> list[str]:
    return [*named, *WANTED, *RESPONSE_COLUMNS, "custom_id"]


def with_requests(table: Table, batch_input: Source | None) -> Table:
    """A batch's output does not repeat the prompts, so it needs the batch's input too."""
    if "custom_id" in table.columns and not table.find(WANTED):
        if batch_input is None:
            raise UserError(
                f"{table.name} is a batch's output, which has no prompts. Give its input as --prompts."
            )
        return Table.of(table.name, list(batch.joined(table, read_table(batch_input, ["custom_id"]))))
    if batch_input is not None:
        raise UserError(f"{table.name} has its own prompts. Leave out --prompts.")
    return table


def to_jsonl(exchanges: Iterable[Exchange]) -> str:
    """The text of a file that `Log` reads back."""

    def row(exchange: Exchange) -> dict[str, Any]:
        text = (conversation := Conversation.of(exchange.prompt)).text
        is_plain = text is not None and structure(text) is text
        return exchange.to_row() | (
            {"prompt": text} if is_plain else {"prompt": None} | conversation.fields()
        )

    return "".join(json.dumps(row(exchange)) + "\n" for exchange in exchanges)


def with_account(row: Row, response_column: str | None) -> tuple[Flat, str | None]:
    """The flattened row with its reply as a chat completion, and the name of the format that the reply had.

    What a reply says of who answered comes before whom the request asked.
    """
    flat, kind = flattened(row), None
    cells = dict(flat.cells)
    for name in () if is_ours(row) else [response_column] if response_column else RESPONSE_COLUMNS:
        if name not in row.cells:
            continue
        found, completion = as_completion(structure(row.cells[name]))
        if is_reply(completion):
            said = {key: completion[key] for key in ("model", "provider") if completion.get(key)}
            cells |= {"model_requested": cells.get("model_requested") or cells.get("model")}
            cells, kind = cells | said | {name: completion}, found
    return replace(flat, cells=cells), kind


def response_column_of(table: Table) -> str | None:
    """None if the responses end the chats."""
    present = [name for name in RESPONSE_COLUMNS if name in table.columns]
    filled = [name for name in present if not all(is_blank(row.cells.get(name)) for row in table.rows)]
    if any(row.cells.get(name) != row.cells.get(filled[0]) for name in filled[1:] for row in table.rows):
        raise UserError(
            f"In {table.name}, {listed(filled)} could each be the response. Name the model's own with "
            "--response-column."
        )
    if not (present or table.find(CHAT_COLUMNS)):
        raise MissingColumn(
            f"{table.name} has no column such as {listed(RESPONSE_COLUMNS[:3])}. It has "
            f"{listed(table.columns)}: name one with --response-column."
        )
    return next(iter(filled or present), None)


def exchange_of(row: Flat, column: str | None, answers: str | None, *, is_named: bool) -> Exchange:
    added = row.text("system_prompt") if is_ours(row) else ""  # by the endpoint, so it was not sent
    chat = chat_of(replace(row, cells={**row.cells, "system_prompt": None}) if added else row, column)
    if not has_prompt(conversation := conversation_of(row, chat)):
        raise row.error("it has no prompt. Add the prompt, or remove the row.")
    written: dict[str, Any] = {name: cell(row, name) or None for name in _AS_WRITTEN}
    query = replace(query_of(row, conversation), **written, system_prompt=added or None)
    last: Message = chat[-1] if chat[-1]["role"] == "assistant" and not conversation.prefill else {}
    value = last if answers is None or answers in CHAT_COLUMNS else row.cells.get(answers)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    completion = as_completion(value)[1] if isinstance(value, Mapping) else {}
    if is_reply(completion) or (isinstance(value, Mapping) and (not value or "error" in value)):
        reply = read_completion(query, completion)
    else:
        try:
            text, thoughts = Row(row.place, {str(answers): value}).text(str(answers)), _thoughts(row)
        except UserError as error:
            raise BadReply(str(error)) from None
        reply = replace(query, response=None if value is None else text, reasoning=thoughts, error="blank")
    if last and value is not last and last["content"] != reply.response:
        if row.is_request or is_reply(completion):
            raise Irreproducible(
                "that end in an assistant's turn, which only some servers take for a prefill"
            )
        if not is_named:
            raise row.error(
                f"both {answers!r} and the chat's last turn could be the response. Name the model's own with "
                "--response-column."
            )
    is_chat = row.is_request and bool(row.cells.get("messages"))
    return _with_outcome(
        row, replace(reply, api=reply.api or api_of(completion) or ("chat" if is_chat else None))
    )


def _thoughts(row: Row) -> str | None:
    return row.text("reasoning_content") or row.text("reasoning") or None


def _with_outcome(row: Row, reply: Exchange) -> Exchange:
    """What the row's own columns add."""
    finish, error = reply.finish_reason or cell(row, "finish_reason").lower() or None, reply.error
    if error in (None, "blank"):
        error = content_error(reply.reasoning or reply.response, finish)
    is_hidden = not (reply.reasoning or "</think>" in (reply.response or ""))
    if error in (None, "blank") and is_hidden and token_count(row.cells.get("reasoning_tokens")):
        error = "hidden_reasoning"
    said = (cell(row, "error") or cell(row, "error_str")).lower()
    if said not in ("", "false", "0") or cell(row, "level") == "ERROR":
        error = said if said in ERRORS else "failed"
    elif cell(row, "cache_hit").lower() == "true":
        error = "replayed"
    return replace(
        reply,
        error=error,
        tool_calls=reply.tool_calls or as_json(row.cells.get("tool_calls")),
        token_ids=reply.token_ids or as_json(row.cells.get("token_ids")),
        logprobs=reply.logprobs or logprobs_of(row.cells.get("logprobs")),
        finish_reason=finish,
        prompt_tokens=reply.prompt_tokens or token_count(row.cells.get("prompt_tokens")),
        completion_tokens=reply.completion_tokens or token_count(row.cells.get("completion_tokens")),
    )
