"""Many providers of one model, of which none is trusted."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from samemodel.auditing.counts import count_findings
from samemodel.auditing.mutual.gathered import Gathered, question_of, unanswered, verdict_on
from samemodel.auditing.result import Details, Finding, Verdict
from samemodel.auditing.scorers.screen import CACHED
from samemodel.auditing.scorers.sides import ComparedTexts, Side
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.inputs.selecting import require_one
from samemodel.jobs.running import Runner
from samemodel.stats.comparison import UNIT, with_width
from samemodel.stats.dissimilarity import UNKNOWN
from samemodel.stats.observed import Effect
from samemodel.stats.outliers import OutlierResult, find_outliers

MOST_PROVIDERS = 30  # The pairs grow with its square, and so do the permutations that each needs.
TOO_MANY = f"At most {MOST_PROVIDERS} providers can be compared at once."


def compare_providers(
    gathered: Sequence[Gathered], column: str | None, most_words: int | None, runner: Runner
) -> Verdict:
    """Each source is a provider. A lone one is divided by `column`, or else by who answered."""
    replies = _divided(gathered[0], column) if len(gathered) == 1 else _named(gathered)
    sides = {name: Side(own) for name, own in replies.items()}
    compared, table = ComparedTexts.of(list(sides.values()), most_words), _table(sides)
    table = table.assign(text=compared.texts, is_cut=compared.is_cut)[table["usable"]]
    if silent := [name for name, side in sides.items() if not side.usable.any()]:
        raise UserError(f"No query to {silent[0]} has a response. Leave it out.")
    texts, questions, providers, is_cut = (
        table[name].tolist() for name in ("text", "question", "provider", "is_cut")
    )
    runner.progress(f"Comparing every two of {len(sides)} providers", None)
    config = runner.config
    found = find_outliers(texts, questions, providers, is_cut=is_cut, alpha=config.alpha, seed=config.seed)
    pairs = [replace(pair, effect=with_width(pair.effect, texts, questions)) for pair in found.pairs]
    largest = max((pair.effect for pair in pairs), key=lambda effect: (effect.value, effect != UNKNOWN))
    is_shared = table.groupby("question")["provider"].transform("nunique") > 1
    verdict = verdict_on(
        gathered,
        runner,
        reference="each other",
        test="wording",
        p_value=min(pair.adjusted_pvalue for pair in pairs),
        n=int(is_shared.sum()),
        effect=Effect(largest.value, largest.low, largest.high, UNIT, int(is_shared.sum())),
        findings=[
            *compared.findings,
            *_counts(table),
            *_doubts(sides, is_shared.groupby(table["provider"]).mean(), found),
        ],
    )
    copies = sum(int((~side.independent).sum()) for side in sides.values())
    unshared = {CACHED: copies, "to a prompt that no other provider was asked alike": int((~is_shared).sum())}
    return replace(
        verdict,
        target=verdict.target if len(gathered) == 1 else f"{len(gathered)} providers",
        set_aside=dict(Counter(verdict.set_aside) + Counter(unshared)),
        details=replace(verdict.details or Details(), providers=replace(found, pairs=tuple(pairs))),
        # Two endpoints may differ in their extra fields alone, and the saved file must tell them apart.
        exchanges=tuple(
            replace(reply, endpoint=name) for name, own in replies.items() for reply in own if verdict.traffic
        ),
    )


def _without_common_folder(names: Sequence[str]) -> dict[str, str]:
    """Files that lie together are told apart by the rest of their paths."""
    folder = os.path.commonprefix(names).rpartition(os.sep)[0]  # noqa: RUF071  An endpoint's name is no path.
    is_folder = bool(folder) and Path(folder).is_dir()
    return {name: name.removeprefix(folder + os.sep) if is_folder else name for name in names}


def _named(gathered: Sequence[Gathered]) -> dict[str, list[Exchange]]:
    short = _without_common_folder([own.source.name for own in gathered])
    given = Counter(own.source.name for own in gathered)
    return {
        short[own.source.name] + f" ({number})" * (given[own.source.name] > 1): [
            x.exchange for x in own.entries
        ]
        for number, own in enumerate(gathered, start=1)
    }


def _divided(log: Gathered, column: str | None) -> dict[str, list[Exchange]]:
    source, found = log.source, defaultdict[str, list[Exchange]](list)
    has_endpoints = not column and len({entry.exchange.endpoint for entry in log.entries}) > 1
    for entry in log.entries:
        if name := entry.exchange.endpoint if has_endpoints else entry.labels[column or "provider"]:
            found[name].append(entry.exchange)
        else:
            source.tally.admitted -= 1
            source.tally.leave_out(f"with no {column or 'provider'}")
    if len(found) < 2:
        raise UserError(
            f"{source.name} does not have rows of two {f'values of {column}' if column else 'providers'}. "
            "Give --reference, --reference-url or --reference-responses; or, with no reference, more "
            "--responses, --by for the column that names the providers, or --series."
        )
    if len(found) > MOST_PROVIDERS:
        raise UserError(f"{TOO_MANY} {source.name} has {len(found):,}: pick rows with --where.")
    for name, replies in found.items():  # Providers name a model differently, but each in one way.
        models = (x.model for x in replies if x.model and not x.endpoint and x.error != "failed")
        require_one(f"{name} in {source.name}", "model", Counter(models))
    return found


def _table(sides: Mapping[str, Side]) -> pd.DataFrame:
    """A temperature that a row leaves out is taken for the others'."""
    stated = Counter(
        x.temperature for side in sides.values() for x in side.replies if x.temperature is not None
    )
    usual = max(stated, key=stated.__getitem__, default=None)
    rows = [
        (
            name,
            question_of(replace(x, temperature=usual) if x.temperature is None else x),
            x.prompt_tokens,
            usable,
        )
        for name, side in sides.items()
        for x, usable in zip(side.replies, side.usable, strict=True)
    ]
    return pd.DataFrame(rows, columns=["provider", "question", "tokens", "usable"]).astype({"tokens": float})


def _counts(table: pd.DataFrame) -> Iterator[Finding]:
    """Of prompt tokens, against the middle provider's."""
    counts = table.groupby(["question", "provider"])["tokens"].median()
    usual = counts.groupby("question").quantile(0.5, interpolation="lower")
    gaps = table["tokens"] - table["question"].map(usual)
    for name, own in gaps.groupby(table["provider"], sort=False):
        for finding in count_findings(own, "the median provider"):
            yield replace(finding, text=f"{name}: {finding.text}")


def _doubts(sides: Mapping[str, Side], shared: pd.Series, found: OutlierResult) -> Iterator[Finding]:
    """`shared` has, by provider, the share of its replies whose prompt another was asked too."""
    for name, side in sides.items():
        yield from side.replays("replays", name)
        yield from unanswered(f"to {name}", int((~side.answered).sum()), len(side.replies))
        if shared[name] < 0.5:
            text = f"Only {shared[name]:.0%} of the responses of {name} could be compared."
            yield Finding("untested", text, explains=True)
    if weak := [pair for pair in found.pairs if not pair.can_differ]:
        text = (
            f"{len(weak)} of {len(found.pairs)} pairs, such as {weak[0].first} and {weak[0].second}, have "
            "too few responses to the same prompts to differ."
        )
        yield Finding("too_few", text, explains=True)
