import numpy as np
import pytest

from samemodel.stats.permutation import margins, pvalues


def test_the_pvalue_counts_the_observed_statistic_and_its_ties():
    assert pvalues(np.array([[3.0, 1, 3, 5, 2], [9, 1, 3, 5, 2], [0, 1, 3, 5, 2]])).tolist() == [0.6, 0.2, 1]


def test_a_tie_is_one_whatever_the_rounding():
    statistics = np.array([0.1 + 0.2, 0.3, 0, 0])
    assert statistics[0] > statistics[1]
    assert pvalues(statistics) == 0.5
    assert margins(statistics, 0.25) < 0 < margins(statistics, 0.5)


@pytest.mark.parametrize("alpha", [0.05, 0.07, 0.1, 0.15, 0.35, 0.95])
def test_a_margin_is_positive_just_where_the_pvalue_is_at_most_alpha(alpha):
    statistics = np.random.default_rng(0).integers(30, size=(2, 500, 20)).astype(float)
    expected = [
        [sum(statistic >= row[0] for statistic in row) / 20 <= alpha for row in rows] for rows in statistics
    ]
    assert (margins(statistics, alpha) > 0).tolist() == expected


def test_the_margin_is_the_distance_to_the_critical_value():
    # At alpha = 2 / 5 the observed statistic may trail one permutation, so it must beat the second largest.
    assert margins(np.array([[10.0, 1, 7, 4, 2], [3, 1, 7, 4, 2]]), 0.4) == pytest.approx([6, -1])


def test_too_few_permutations_to_reach_alpha_are_refused():
    with pytest.raises(ValueError, match=r"cannot reach alpha = 0\.05 with 18 permutations"):
        margins(np.arange(19.0), 0.05)
