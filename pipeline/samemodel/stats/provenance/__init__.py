"""Model provenance testing (arXiv:2502.00706), on arrays of first tokens."""

from samemodel.stats.provenance.tester import ProvenanceResult, provenance_test

__all__ = ["ProvenanceResult", "provenance_test"]
