"""The statistical tests, on arrays and strings."""

from samemodel.stats.mmd import MMDResult, mmd_test
from samemodel.stats.rut import RankUniformityResult, rank_uniformity_test

__all__ = ["MMDResult", "RankUniformityResult", "mmd_test", "rank_uniformity_test"]
