"""The statistical tests, on arrays and strings."""

from importlib import import_module
from typing import TYPE_CHECKING

from samemodel.stats.mmd import MMDResult, mmd_test
from samemodel.stats.rut import RankUniformityResult, rank_uniformity_test

if TYPE_CHECKING:
    from samemodel.stats.provenance import ProvenanceResult, provenance_test

__all__ = [
    "MMDResult",
    "ProvenanceResult",
    "RankUniformityResult",
    "mmd_test",
    "provenance_test",
    "rank_uniformity_test",
]


def __getattr__(name: str) -> object:
    # Importing provenance loads scipy.stats: a second that every job which only scores would pay.
    if name in ("ProvenanceResult", "provenance_test"):
        return getattr(import_module("samemodel.stats.provenance"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
