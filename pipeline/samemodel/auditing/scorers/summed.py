"""The evidence of a teacher-forced pass: a few sums for each response, so that a log of any length fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from samemodel.auditing.result import Details, Finding, Marked, Settings, Verdict
from samemodel.auditing.scorers.protocol import Evidence
from samemodel.auditing.spool import Spool
from samemodel.stats import near_ties
from samemodel.stats.observed import Mask, Observed, Sums
from samemodel.stats.share import with_missing
from samemodel.stats.tokens import KINDS, Tokens, above_zero, share_ruled_out

SHOWN = 5  # of the most surprising responses
_NARROW, _NARROW_LEVEL = 0.02, 0.001  # nats a token under the tolerance; the p-value that shows it
_UNANSWERED = ("failed", "rejected")  # A response that is missing in any other way may depend on its text.
_SIGN_STAKES = np.array([0.2, 0.5, 0.9])


@dataclass(frozen=True)
class Summed(Evidence):
    entries: Spool
    table: pd.DataFrame
    surprising: Sequence[tuple[float, Marked]]
    settings: Settings

    def __add__(self, more: Self) -> Self:
        surprising = sorted([*self.surprising, *more.surprising], key=lambda pair: -pair[0])[:SHOWN]
        table = pd.concat([self.table, more.table], ignore_index=True)
        return replace(
            self, entries=Spool(chain(self.entries, more.entries)), table=table, surprising=surprising
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        table = self.table
        is_canned = table["may_be_canned"] & (table.groupby("text")["prompt"].transform("nunique") > 1)
        return table.assign(error=table["error"].mask(is_canned & (table["error"] == ""), "canned"))

    @cached_property
    def observed(self) -> Observed:
        rows, sums = self.rows, {}
        missing, counts = (rows["error"] != "").to_numpy(), rows["tokens"].clip(lower=1).to_numpy()
        for kind in KINDS:
            applies = (rows["kind"] == kind) & ~rows["error"].isin(_UNANSWERED)
            columns = rows["excess"].to_numpy(float), rows["tolerance"].to_numpy(float)
            sums[kind] = Sums(*columns, counts * applies.to_numpy(), np.stack(rows["log_bets"]))
        for name in self.settings.suspects:
            nearer = self._column(f"nearer {name}").where(~missing)
            values, applies = nearer.fillna(0).to_numpy(), nearer.notna().to_numpy(int)
            bets = np.log1p(np.outer(np.sign(values), _SIGN_STAKES))
            sums[f"logprobs: {name}"] = Sums(values, np.zeros(len(rows)), applies, bets)
        flips = {
            name: np.array(
                [None if lacks else x for x, lacks in zip(rows[f"flips {name}"], missing, strict=True)]
            )
            for name in self.settings.suspects
            if f"flips {name}" in rows
        }
        texts = (rows["prompt"] + rows["text"]).to_numpy(str)
        return Observed({}, missing, sums=sums, texts=texts, flips=flips)

    def findings(self) -> list[Finding]:
        rows = self.rows[
            (self.rows["kind"] == "tokens") & (self.rows["error"] == "") & (self.rows["tokens"] > 0)
        ]
        below = (-rows["excess"] - rows["tolerance"] - _NARROW * rows["tokens"]).to_numpy(float)
        if above_zero(below, (rows["prompt"] + rows["text"]).to_numpy(str)) > min(
            _NARROW_LEVEL, self.settings.alpha
        ):
            return []
        text = (
            "The tokens are likelier than the reference's own. A lower temperature does that, and so does a "
            "hidden top_p, top_k or min_p. It could hide other weights."
        )
        return [Finding("narrow_sampling", text, explains=True)]

    def annotate(self, verdict: Verdict, kept: Mask) -> Verdict:
        tested, names = kept & ~self.observed.missing, self.settings.suspects
        samples = {kind: self.observed.take(tested & Tokens(kind).rows(self.observed)) for kind in KINDS}
        errors = {name: self._column(f"error {name}")[tested].mean() for name in ("reference", *names)}
        details = replace(
            verdict.details or Details(),
            effects={
                kind: Tokens(kind).effect(sample) for kind, sample in samples.items() if len(sample.missing)
            },
            surprising=[marked for _, marked in self.surprising],
            with_token_ids=int(self.rows["has_ids"][tested].sum()),
            tool_calls=int(self.rows["calls"].sum()),
            invalid_tool_calls=int(self.rows["invalid_calls"].sum()),
            logprob_errors={
                name: float(np.sqrt(error)) for name, error in errors.items() if not np.isnan(error)
            },
            leans={
                test.suspect: test.effect(self.observed.take(rows))
                for test in map(near_ties.NearTies, self.observed.flips)
                if (rows := tested & test.rows(self.observed)).any()
            },
        )
        # Copies from a cache would count twice in the likelihood.
        first = tested & ~self.rows.duplicated("prompt").to_numpy()
        answered = tested.sum() / max(kept.sum(), 1)
        limits = {name: with_missing(self._ruled_out(name, first), answered) for name in names}
        return replace(verdict, details=details, ruled_out=limits)

    def _ruled_out(self, name: str, rows: Mask) -> float:
        """By the disputed near ties of greedy responses, or else by the likelihood of sampled ones."""
        if disputes := self.table.reindex(columns=[f"dispute {name}"]).iloc[rows, 0].dropna().tolist():
            return near_ties.share_ruled_out(disputes, self.settings.alpha)
        return share_ruled_out(self._column(f"ratio {name}")[rows].dropna().to_numpy(), self.settings.alpha)

    def _column(self, name: str) -> pd.Series:
        return self.table.reindex(columns=[name])[name].astype(float)
