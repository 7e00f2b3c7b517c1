"""What a trace found."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from scipy.stats import binomtest

from samemodel.report.provenance import verdict as text


@dataclass(frozen=True, repr=False)
class Traced:
    """What `trace` returns. Printing it gives the command's text."""

    child: str
    parent: str | None
    p_value: float
    similarity: Mapping[str, float]  # most similar first
    candidates: tuple[str, ...]  # the other models are controls
    n_prompts: int
    k: int
    alpha: float
    left_out: Mapping[str, str]
    unanswered: int = 0  # prompts to which an endpoint gave no response
    tester: str = "paper"
    withheld: str | None = None  # the candidate that would be the parent under the paper's tester
    weights: Mapping[str, float] = field(default_factory=dict)  # each model's, under the weighted tester
    nearest_witness: float | None = None  # the parent's highest similarity to another listed model
    evidence: str | None = None  # what named the parent: "weights" or "outputs"
    family: tuple[str, ...] = ()  # with no parent: related models that the evidence cannot choose among
    outputs_parent: str | None = None  # the verdict of the outputs alone
    correlation: Mapping[str, float] = field(default_factory=dict)  # of the embeddings, the highest first
    kin: tuple[str, ...] = ()  # the models whose embeddings show kinship with the child, the closest first
    fingerprints: Mapping[str, str] = field(default_factory=dict)  # the revision of each model that had one
    command: str = field(default="", compare=False)  # that repeats the trace

    def __repr__(self) -> str:
        return text.as_plain(self)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def to_dict(self) -> dict[str, Any]:
        """What `samemodel trace --json` prints."""
        more = {"intervals": self.intervals, "verdict": text.verdict(self), "warnings": text.warnings(self)}
        return json.loads(json.dumps({k: x for k, x in asdict(self).items() if k != "command"} | more))

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Wilson's 95% interval for each similarity."""
        size = self.n_prompts
        found = {name: binomtest(round(share * size), size) for name, share in self.similarity.items()}
        return {name: tuple(map(float, test.proportion_ci(method="wilson"))) for name, test in found.items()}  # type: ignore[misc]
