import numpy as np
import pytest
from scipy import stats

from samemodel.stats.calibration import LEVEL, calibration


def test_honest_pvalues_are_uniform_even_with_few_references():
    # Ranking all ten responses against the same ten references would fail this.
    rng = np.random.default_rng(0)
    pools = rng.poisson(rng.uniform(0.2, 5, (300, 1, 20, 1)), (300, 2, 20, 10))
    pvalues = [calibration(*pool, seed).pvalue for seed, pool in enumerate(pools)]
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_rounding_noise_on_one_side_fails_the_check():
    rng = np.random.default_rng(0)
    reference, target = rng.poisson(1, (200, 110)), rng.poisson(1, (200, 10))
    assert calibration(reference, target, seed=0).pvalue > LEVEL
    assert calibration(reference, target + 1e-9, seed=0).pvalue < LEVEL


@pytest.mark.parametrize(("references", "responses", "expected"), [(23, 4, (20, 5)), (3, 10, (15, 1))])
def test_references_are_shared_out_among_the_responses(references, responses, expected):
    result = calibration(np.zeros((5, references)), np.zeros((5, responses)), seed=0)
    assert (result.ranks, result.references_per_rank) == expected
