"""Prompts with the responses that they got: from a user's file, a gateway's log or an OpenAI batch."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import ERRORS, Exchange
from samemodel.inputs.chats import Irreproducible, Message, structure
from samemodel.inputs.completions import (
    as_json,
    content_error,
    is_reply,
    logprobs_of,
    read_completion,
    token_count,
)
from samemodel.inputs.files import PROMPT_COLUMNS
from samemodel.inputs.requests import WANTED, cell, chat_of, conversation_of, flattened, has_prompt, query_of
from samemodel.inputs.rows import CHAT_COLUMNS, MissingColumn, Row, column_key, is_blank, listed
from samemodel.inputs.selecting import is_ours, require_one_source, selected
from samemodel.inputs.tables import Source, Table, read_table

RESPONSE_COLUMNS = (
    *("response", "responses", "completion", "answer", "output", "reply", "response_text", "response_body"),
    *("outputs", "prediction", "generation", "generated_text"),
    *("model_output", "model_response", "model_answer"),
)
SAME_SEED = "with the same seed as an earlier row, and so not independent of it"
_AS_WRITTEN = (
    *("received", "temperature_check", "seed_check"),
    *("endpoint", "model", "provider", "system_fingerprint"),
)


@dataclass(frozen=True)
class ResponsesFile:
    exchanges: tuple[Exchange, ...]  # the first to each prompt, or every one
    name: str
    repeats: int  # rows whose prompt came before
    set_aside: Counter[str]  # by the reason, in words that follow a count


def read_responses_file(
    source: Source,
    batch_input: Source | None = None,
    *,
    column: str | None = None,
    response_column: str | None = None,
    where: Sequence[str] = (),
    every: bool = False,
) -> ResponsesFile:
    """With `every`, a prompt's later responses are kept too, each with its number as `sample`."""
    column, response_column = (name and column_key(name) for name in (column, response_column))
    named = list(filter(None, [column, response_column]))
    table = with_requests(read_table(source, wanted_columns(named)), batch_input)
    rows = selected(table, [with_account(row, response_column) for row in table.rows], where)
    table = Table(table.name, tuple(dict.fromkeys(key for row in rows for key in row.cells)), tuple(rows))
    for names in *([name] for name in named), [column] if column else PROMPT_COLUMNS:
        table.require(names)
    answers = response_column or response_column_of(table)
    require_one_source(table)

    kept, asked = [], Counter[str]()
    set_aside, seeds, repeats = Counter[str](), set(), 0
    for row in rows:
        try:
            exchange = exchange_of(row, column, answers, is_named=bool(response_column))
            if asked[exchange.prompt] and not every:
                repeats += 1
            elif exchange.seed is not None and exchange.seed in seeds:
                raise Irreproducible(SAME_SEED)
            else:
                kept.append(replace(exchange, sample=asked[exchange.prompt]))
                asked[exchange.prompt] += 1
                seeds.add(exchange.seed)
        except Irreproducible as reason:
            set_aside[str(reason)] += 1
    exchanges = tuple(kept) if is_ours(rows[0]) else with_shared_system_prompt(kept)
    return ResponsesFile(exchanges, table.name, repeats, set_aside)


def wanted_columns(named: Sequence[str]) -> list[str]:
    return [*named, *WANTED, *RESPONSE_COLUMNS, "custom_id"]


def with_requests(table: Table, batch_input: Source | None) -> Table:
    """A batch's output does not repeat the prompts, so it needs the batch's input too."""
    if "custom_id" in table.columns and not table.find(WANTED):
        if batch_input is None:
            raise UserError(
                f"{table.name} is a batch's output, which has no prompts. Give its input as --prompts."
            )
        return _joined(table, read_table(batch_input, ["custom_id"]))
    if batch_input is not None:
        raise UserError(f"{table.name} has its own prompts. Leave out --prompts.")
    return table


def to_jsonl(exchanges: Iterable[Exchange]) -> str:
    """The text of a file that `read_responses_file` reads back."""

    def row(exchange: Exchange) -> dict[str, Any]:
        text = (conversation := Conversation.of(exchange.prompt)).text
        is_plain = text is not None and structure(text) is text
        return exchange.to_row() | (
            {"prompt": text} if is_plain else {"prompt": None} | conversation.fields()
        )

    return "".join(json.dumps(row(each)) + "\n" for each in exchanges)


def with_account(row: Row, response_column: str | None) -> Row:
    """The flattened row, in which what a reply says of who answered comes before whom the request asked."""
    cells = dict(flattened(row).cells)
    for name in [response_column] if response_column else RESPONSE_COLUMNS:
        if is_reply(body := structure(row.cells.get(name))):
            said = read_completion(Exchange(""), body)
            cells |= {name: body} | {key: x for key in ("model", "provider") if (x := getattr(said, key))}
    return Row(row.place, cells)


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


def exchange_of(
    row: Row, column: str | None, answers: str | None, *, is_named: bool, greedy: bool = False
) -> Exchange:
    added = row.text("system_prompt") if is_ours(row) else ""  # by the endpoint, so it was not sent
    chat = chat_of(Row(row.place, {**row.cells, "system_prompt": None}) if added else row, column)
    if not has_prompt(conversation := conversation_of(row, chat)):
        raise row.error("it has no prompt. Add the prompt, or remove the row.")
    query = query_of(row, conversation, greedy=greedy)
    written: dict[str, Any] = {name: cell(row, name) or None for name in _AS_WRITTEN}
    query = replace(query, **written, system_prompt=added or None)
    last: Message = chat[-1] if chat[-1]["role"] == "assistant" else {}
    value = last if answers is None or answers in CHAT_COLUMNS else row.cells.get(answers)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    if is_reply(value) or (isinstance(value, Mapping) and (not value or "error" in value)):
        reply = read_completion(query, value)
    else:
        text, thoughts = Row(row.place, {str(answers): value}).text(str(answers)), _thoughts(row)
        reply = replace(query, response=None if value is None else text, reasoning=thoughts, error="blank")
    if last and value is not last and last["content"] != reply.response and not is_named:
        raise row.error(
            f"both {answers!r} and the chat's last turn could be the response. Name the model's own with "
            "--response-column."
        )
    return _with_outcome(row, reply)


def _thoughts(row: Row) -> str | None:
    return row.text("reasoning_content") or row.text("reasoning") or None


def _with_outcome(row: Row, reply: Exchange) -> Exchange:
    """What the row's own columns add."""
    finish, error = reply.finish_reason or cell(row, "finish_reason").lower() or None, reply.error
    if error in (None, "blank"):
        error = content_error(reply.reasoning or reply.response, finish)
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


def with_shared_system_prompt(exchanges: list[Exchange]) -> tuple[Exchange, ...]:
    """One that all the rows have is a setting of the audit, as --system-prompt is."""
    chats = [Conversation.of(each.prompt) for each in exchanges]
    first = chats[0].messages[0] if chats else {}
    if first.get("role") != "system" or not first["content"] or any(x.messages[0] != first for x in chats):
        return tuple(exchanges)
    if any(chat.messages[1]["role"] == "system" for chat in chats):
        return tuple(exchanges)
    return tuple(
        replace(each, prompt=replace(chat, messages=chat.messages[1:]).prompt, system_prompt=first["content"])
        for each, chat in zip(exchanges, chats, strict=True)
    )


def _joined(output: Table, batch_input: Table) -> Table:
    """A batch puts its failures in a file of their own, so a request with no output has failed."""
    requests, results = _by_id(batch_input), _by_id(output)
    for name in results.keys() - requests.keys():
        raise results[name].error("--prompts has no request with this custom_id. Is it the batch's input?")
    rows = []
    for name, request in requests.items():
        if not isinstance(body := request.cells.get("body"), Mapping):
            raise request.error("a batch's request needs a 'body'. Give the batch's input as --prompts.")
        reply = results[name].cells.get("response") if name in results else None
        cells = {"body": body, "api": "completions" if "prompt" in body else "chat"}
        rows.append(Row(request.place, cells | {"response": reply if is_reply(reply) else {}}))
    return replace(output, rows=tuple(rows))


def _by_id(table: Table) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for row in table.rows:
        if rows.setdefault(row.text(table.require(["custom_id"])), row) is not row:
            raise row.error("its custom_id is that of an earlier row. Remove one of them.")
    return rows
