"""An audit as a terminal and a notebook show it: the opening in plain words, and then the statistics."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

from samemodel.report.audit import mutual
from samemodel.report.audit.facts import facts_of, worded_interval, worded_p
from samemodel.report.audit.opening import NEXT, headline, opening, verdict_word
from samemodel.report.content import printable

if TYPE_CHECKING:
    from samemodel.auditing.result import Verdict

_LABEL, _LINE = 15, 100  # characters: of a label, and of a line where there is no terminal


def as_lines(audit: Verdict) -> list[str]:
    lines = [printable(headline(audit)), ""]
    for label, sentences in opening(audit).items():
        lines += labelled(label, *sentences)
    if audit.next_command:  # It stays on one line, to be copied.
        lines.append(" " * _LABEL + printable(audit.next_command))
    lines += ["", "The statistics"]
    for label, fact in facts_of(audit):
        lines += labelled(label, fact)
    if providers := mutual.providers_of(audit):
        lines += ["", *_wrapped(mutual.CAPTION), *mutual.matrix_lines(providers), ""]
    return lines


def labelled(label: str, *sentences: str) -> Iterator[str]:
    """Each sentence begins a line, to the right of the label."""
    for place, sentence in enumerate(sentences):
        yield from _wrapped(sentence, ("" if place else f"{label}:").ljust(_LABEL))


def _wrapped(text: str, label: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        shutil.get_terminal_size((_LINE, 0)).columns,
        initial_indent=label,
        subsequent_indent=" " * len(label),
        break_long_words=False,
        break_on_hyphens=False,
    )


def summary(audit: Verdict) -> str:
    """The opening, as one paragraph."""
    parts = [f"{label}: {' '.join(sentences)}" for label, sentences in opening(audit).items()]
    return " ".join(filter(None, [headline(audit), *parts, audit.next_command]))


def as_html(audit: Verdict) -> str:
    first, *rest = map(escape, as_lines(audit))
    return f"<p><strong>{first}</strong></p><pre>" + "\n".join(rest) + "</pre>"


def as_table(found: Sequence[tuple[str, Verdict | str]], alpha: float) -> str:
    """Of several endpoints, each with its verdict or its trouble. Each has a numbered folder."""
    lines, statistics = [], []
    for number, (name, result) in enumerate(found, start=1):
        lines.append(printable(f"{number}. {name}"))
        lines += _wrapped(f"TROUBLE: {result}" if isinstance(result, str) else headline(result), " " * 3)
        if not isinstance(result, str):
            size = f"effect {worded_interval(result.effect)}" if result.effect else ""
            row = f"{number}. {verdict_word(result):<11}  {worded_p(result.p_value):<12}  n = {result.n}"
            statistics.append(f"{row}  {size}".rstrip())
    advice = labelled(
        NEXT,
        "Open the report in the folder of each number. It says how large the difference is, what was ruled "
        "out, and what to do.",
        "NO EVIDENCE is not proof, since a close substitute can pass. NO VERDICT clears no one.",
    )
    shared = (
        f"Each was tested at alpha = {alpha / len(found):.3g}, "
        f"so that {alpha:g} bounds the chance of any false alarm."
    )
    return "\n".join([*lines, "", *advice, "", "The statistics", *statistics, shared])
