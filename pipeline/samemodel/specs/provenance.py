"""First tokens, and the provenance trials that run on them."""

from dataclasses import dataclass

from samemodel.store.spec import Value


@dataclass(frozen=True, kw_only=True)
class Child(Value):
    name: str
    parent: str | None  # the right answer; None if that is "no parent on the list"
    origin: str = "real"  # or "made", by the pipeline
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class Design(Value):
    """What the trials vary. A setting that needs more prompts than the pool has is skipped."""

    n_prompts: int  # for whatever does not vary T
    alpha: float
    sizes: tuple[int, ...]
    ks: tuple[int, ...]
    alphas: tuple[float, ...]
    budgets: tuple[int, ...]
    draws: int
    subsets: int
    sets: int
    set_size: int
    seed: int
