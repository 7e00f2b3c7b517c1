"""samemodel inspect"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from samemodel.cli import say
from samemodel.cli.arguments import new_parser
from samemodel.conversation import Conversation
from samemodel.exchange import Exchange
from samemodel.inputs.logs import Log
from samemodel.inputs.summary import UNSTATED, Summary

_LABEL, _TEXT = 12, 300  # characters


def main(arguments: Sequence[str]) -> int:
    parser = new_parser(
        "inspect", epilog="It loads no model. An audit may set more rows aside, once it has the reference."
    )
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a log or table, as for audit --responses")
    add("--prompts", type=Path, metavar="FILE", help="a batch's input")
    add("--column", metavar="NAME", help="the column of prompts, if it has no usual name")
    add("--response-column", metavar="NAME", help="the column that the model wrote")
    add(
        "--where",
        action="append",
        default=[],
        metavar="COLUMN=VALUE",
        help="only these rows; may be repeated",
    )
    add("--json", action="store_true", help="print one JSON object")
    flags = parser.parse_args(arguments)
    log = Log(
        flags.file,
        flags.prompts,
        column=flags.column,
        response_column=flags.response_column,
        where=flags.where,
    )
    summary = Summary.of(log)
    if flags.json:
        print(json.dumps(summary.to_dict(), indent=1))
    else:
        say("\n".join(f"{label:<{_LABEL}}{text}" for label, text in _lines(summary)), sys.stdout)
    return 0


def _lines(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "Format:", summary.format
    more = f" with the weights, and {summary.comparable:,} in a comparison without them"
    counts = f"{summary.calls:,} found, {summary.usable:,} usable"
    yield "Calls:", counts + (more if summary.comparable > summary.usable else "")
    yield from _labelled("Set aside:", [f"{count:,} {why}" for why, count in summary.set_aside.most_common()])
    yield from _labelled("Errors:", summary.errors)
    yield "Models:", _short(", ".join(summary.models)) or UNSTATED
    stated = {name: values for name, values in summary.settings.items() if values.keys() != {UNSTATED}}
    yield from _labelled("Stated:", [f"{name} {_counted(values)}" for name, values in stated.items()])
    if unstated := [name for name in summary.settings if name not in stated]:
        yield "Unstated:", ", ".join(unstated)
    if summary.first:
        yield from _labelled("First call:", list(_call(summary.first)))


def _call(first: Exchange) -> Iterator[str]:
    """As the reference's chat template is given it."""
    asked = Conversation.of(first.prompt).instructed(first.system_prompt)
    yield from (
        f"{turn['role']}: {_quoted(turn.get('tool_calls') or turn['content'])}" for turn in asked.messages
    )
    rest: Mapping[str, object] = {**asked.fields(), "reasoning": first.reasoning, "response": first.response}
    yield from (f"{name}: {_quoted(value)}" for name, value in rest.items() if value and name != "messages")


def _labelled(label: str, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    return ((label if index == 0 else "", text) for index, text in enumerate(texts))


def _counted(values: Counter[str]) -> str:
    if len(values) == 1:
        return _short(next(iter(values)))
    return _short(", ".join(f"{value} ({count:,})" for value, count in values.most_common()))


def _quoted(value: object) -> str:
    return _short(json.dumps(value, ensure_ascii=False))


def _short(text: str) -> str:
    return text if len(text) <= _TEXT else f"{text[:_TEXT]}... ({len(text):,} characters)"
