"""An audit's or a trace's report, as one file that can be sent to a provider."""

from __future__ import annotations

import base64
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

from samemodel.report.audit import mutual
from samemodel.report.audit.facts import facts_of
from samemodel.report.audit.opening import headline, opening
from samemodel.report.content import Cell, Table
from samemodel.report.page import template
from samemodel.report.provenance import verdict

if TYPE_CHECKING:
    from samemodel.auditing.result import Verdict
    from samemodel.tracing.result import Traced

_ASSUMED = ("Target", "Reference", "Settings", "Decoding", "System", "Suspects", "Set aside", "Received")
_QUOTING = ("System", "Bad row", "Openings", "Words")
_PRIVATE_FLAGS = ("--system-prompt", "--where", "--extra")
_KEY = (
    "Key",
    "rut tests whether the responses rank evenly among the reference's own, and surprise whether they "
    "are less likely. The verdict's p-value allows for there being several tests.",
)


def audit_page(audit: Verdict, plot: bytes, *, quote: bool) -> str:
    """Without `quote`, it holds no prompt and no response."""
    if not quote:
        following = audit.next_command and _without_values(audit.next_command)
        audit = replace(audit, command=_without_values(audit.command), next_command=following)
    hidden = ("Ranks", "Sent now", *(() if quote else _QUOTING))
    facts, details = [fact for fact in facts_of(audit) if fact[0] not in hidden], audit.details
    groups = [
        (
            [group.column, group.value],
            [
                Cell(f"{effect.responses:,}"),
                Cell(f"{effect.value:.3f}", f"[{effect.low:.3f}, {effect.high:.3f}]"),
                Cell("differs" if group.rejects else "passes", strong=group.rejects),
            ],
        )
        for group in (details.groups[:30] if details else ())
        if (effect := group.effect)
    ]
    caption = "Each group was tested apart. Together they share half of alpha."
    table = Table(
        "", "Where the difference lies", caption, ["column", "value"], ["responses", "effect", "test"], groups
    )
    providers = mutual.providers_of(audit)
    assumption = (
        "The responses were sampled independently of each other, from the prompts and settings alone."
    )
    return template("one_page.html").render(
        title="Audit",
        subject=audit.target,
        headline=headline(audit),
        opening=opening(audit),
        next_command=audit.next_command,
        image="data:image/png;base64," + base64.b64encode(plot).decode(),
        evidence=[
            *(fact for fact in facts if fact[0] not in _ASSUMED),
            *[_KEY] * ("surprise" in audit.tests),
        ],
        tables=[mutual.matrix(providers)] if providers else [table] if groups else [],
        marked=details.surprising if details and quote else (),
        assumed=[*(fact for fact in facts if fact[0] in _ASSUMED), ("Sampling", assumption)],
        command=audit.command,
        beside="responses.jsonl, beside this page, holds the replies. With --responses in place of the "
        "endpoint's flags, they give this verdict again."
        if audit.traffic and not audit.series
        else "",
    )


def _without_values(command: str) -> str:
    """Those of the flags that can hold a user's text stand as TEXT."""
    words = shlex.split(command)
    for place, word in enumerate(words):
        name, has_value, _ = word.partition("=")
        if name in _PRIVATE_FLAGS:
            words[place if has_value else place + 1] = f"{name}=TEXT" if has_value else "TEXT"
    return shlex.join(words)


def trace_page(traced: Traced) -> str:
    further = verdict.further_columns(traced)
    rows = [
        (
            [name, "candidate" if name in traced.candidates else "control"],
            [
                Cell(f"{traced.similarity[name]:.3f}", f"[{low:.3f}, {high:.3f}]", name == traced.parent),
                *(Cell(cells[name]) for cells in further.values()),
            ],
        )
        for name, (low, high) in traced.intervals.items()
    ]
    caption = "Similarity is the share of prompts with the child's first token, with its 95% interval."
    caption, columns = f"{caption} {verdict.key(traced)}", ["similarity", *further]
    asked = (
        f"{traced.n_prompts:,} prompts, one greedy token each; "
        f"the {traced.tester} tester at alpha = {traced.alpha:g}"
    )
    return template("one_page.html").render(
        title="Trace",
        subject=traced.child,
        headline=verdict.verdict(traced),
        opening={"Caution": cautions} if (cautions := verdict.warnings(traced)) else {},
        next_command=None,
        image="",
        evidence=[],
        tables=[Table("", "The listed models", caption, ["model", "role"], columns, rows)],
        marked=(),
        assumed=[("Child", traced.child), ("Test", asked)],
        command=traced.command,
        beside="",
    )
