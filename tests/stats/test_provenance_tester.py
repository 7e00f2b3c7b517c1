import doctest

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportions_ztest

from samemodel.stats.provenance import provenance_test, tester
from samemodel.stats.provenance.paper import compare_hits, holm_pvalue


def library_pvalue(more, fewer, size):
    if min(more, fewer, size - more, size - fewer) < 5:
        return stats.fisher_exact([[more, fewer], [size - more, size - fewer]]).pvalue
    return proportions_ztest([more, fewer], [size, size])[1]


def agreeing(hits, size=100):
    return ["same"] * hits + ["other"] * (size - hits)


CHILD = agreeing(100)


@pytest.mark.parametrize("size", [1, 7, 16])
def test_pvalues_are_the_pooled_z_test_or_fishers_for_every_table(size):
    fewer, more = np.triu_indices(size + 1)
    expected = [library_pvalue(a, b, size) for a, b in zip(more, fewer, strict=True)]
    assert compare_hits(more, fewer, size) == pytest.approx(expected)


def test_the_pvalue_is_holms_largest_adjusted_pvalue(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels calls it each time, which is slow beside torch
    hits = np.random.default_rng(0).binomial(200, [0.5, 0.38, 0.36, 0.36, 0.01], (40, 5))
    best, pvalues = hits.argmax(-1), holm_pvalue(hits, 200)
    for row, first, pvalue in zip(hits, best, pvalues, strict=True):
        raw = [library_pvalue(row[first], other, 200) for other in np.delete(row, first)]
        assert pvalue == pytest.approx(multipletests(raw, method="holm")[1].max())
    assert 0 < (pvalues <= 0.05).mean() < 1


@pytest.mark.parametrize("models", [2, 3, 10, 57])
@pytest.mark.parametrize("size", [10, 100, 3000])
def test_equally_similar_candidates_are_named_at_most_alpha_of_the_time(models, size):
    rng = np.random.default_rng(models + size)
    # Prompts differ in how obvious their continuation is, which all models feel alike.
    easy = rng.binomial(size, 0.4, (4000, 1))
    hits = rng.binomial(easy, 0.7, (4000, models)) + rng.binomial(size - easy, 0.2, (4000, models))
    assert (holm_pvalue(hits, size) <= 0.05).mean() <= 0.05


def test_two_independent_candidates_use_all_of_alpha_and_no_more():
    hits = np.random.default_rng(0).binomial(1000, 0.4, (40_000, 2))
    assert (holm_pvalue(hits, 1000) <= 0.05).mean() == pytest.approx(0.05, abs=0.004)


def test_a_clear_winner_is_named_and_the_rest_ranked():
    result = provenance_test(CHILD, {"far": agreeing(20), "near": agreeing(80)}, {"control": agreeing(40)})
    assert (result.parent, result.statistic) == ("near", 0.8)
    assert list(result.similarity.items()) == [("near", 0.8), ("control", 0.4), ("far", 0.2)]
    assert result.pvalue == pytest.approx(library_pvalue(80, 40, 100))


def test_a_suspect_far_less_similar_than_the_controls_is_not_named():
    result = provenance_test(CHILD, {"suspect": agreeing(10)}, {"a": agreeing(90), "b": agreeing(60)})
    assert (result.parent, result.pvalue) == (None, 1)


@pytest.mark.parametrize(
    ("child", "parents", "controls"),
    [
        (CHILD, {"a": agreeing(90), "b": agreeing(90), "c": agreeing(5)}, None),
        (CHILD, {"a": CHILD}, {"b": CHILD}),
        (CHILD, {"a": agreeing(0), "b": agreeing(0)}, None),
        (CHILD, {"a": CHILD}, None),
        (["same"], {"a": ["same"], "b": ["other"]}, None),
    ],
    ids=["tie", "identical models", "no agreement", "lone parent", "one prompt"],
)
def test_cases_without_evidence_name_nobody(child, parents, controls):
    result = provenance_test(child, parents, controls)
    assert (result.parent, result.pvalue) == (None, pytest.approx(1))


def test_a_model_that_is_both_parent_and_control_counts_once():
    parents = {"a": agreeing(60), "b": agreeing(40)}
    assert provenance_test(CHILD, parents, parents) == provenance_test(CHILD, parents)
    assert provenance_test(CHILD, parents, parents).parent == "a"


def test_arrays_of_ids_serve_as_tokens():
    child = np.arange(50)
    assert provenance_test(child, {"copy": child.tolist(), "other": child + 1}).parent == "copy"


@pytest.mark.parametrize(
    ("arguments", "alpha", "message"),
    [
        ((CHILD, {}), 0.05, "at least one"),
        (([], {"a": []}), 0.05, "no tokens"),
        ((CHILD, {"a": ["same"]}), 0.05, "a has 1 tokens"),
        ((CHILD, {"a": CHILD}, {"a": agreeing(3)}), 0.05, "different tokens"),
        ((CHILD, {"a": CHILD}), 1, "alpha must lie between 0 and 1"),
        ((CHILD, {"a": CHILD}), 0, "alpha must lie between 0 and 1"),
    ],
)
def test_bad_input_is_refused(arguments, alpha, message):
    with pytest.raises(ValueError, match=message):
        provenance_test(*arguments, alpha=alpha)


def test_the_docstrings_example_holds():
    assert doctest.testmod(tester) == (0, 2)


def test_a_pvalue_that_equals_alpha_names_the_parent():
    parents = {"a": agreeing(60), "b": agreeing(40)}
    pvalue = provenance_test(CHILD, parents).pvalue
    named = [provenance_test(CHILD, parents, alpha=alpha).parent for alpha in (pvalue, 0.999 * pvalue)]
    assert named == ["a", None]
