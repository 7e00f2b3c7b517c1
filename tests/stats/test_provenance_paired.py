"""The paired tester and the guard against siblings."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar as library_mcnemar

from samemodel import choices
from samemodel.stats.intervals import Estimate
from samemodel.stats.provenance import provenance_test
from samemodel.stats.provenance.agreement import Agreement, Tally
from samemodel.stats.provenance.guard import guard_pvalue, odd_share
from samemodel.stats.provenance.outcomes import mean_over_children
from samemodel.stats.provenance.paired import mcnemar, paired_pvalue
from samemodel.stats.provenance.paper import paper_pvalue
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import encode


def mid_p(more, fewer):
    exact = library_mcnemar([[0, more], [fewer, 0]], exact=True).pvalue
    return 1 if more == fewer else exact - stats.binom.pmf(fewer, more + fewer, 0.5)


def follow(source, rate, rng):
    return np.where(rng.random(len(source)) < rate, source, rng.integers(30, size=len(source)))


def test_the_config_names_every_tester():
    assert tuple(TESTERS) == choices.TESTERS


def test_mcnemar_is_the_exact_test_less_half_of_the_observed_tables_mass():
    fewer, more = np.triu_indices(15)
    assert mcnemar(more, fewer) == pytest.approx([mid_p(*cells) for cells in zip(more, fewer, strict=True)])


@pytest.mark.parametrize("size", [5, 64, 101])
def test_both_pvalues_equal_a_count_of_one_prompt_at_a_time(size):
    rng = np.random.default_rng(size)
    known = rng.integers(3, size=(4, 120))
    children = np.stack([follow(known[index % 4], index / 12, rng) for index in range(12)])
    tally = Agreement.of(children, known).tally(size)
    for child, paired, guard in zip(
        children[:, :size], paired_pvalue(tally), guard_pvalue(tally), strict=True
    ):
        others = list(known[:, :size])
        winner = others.pop(np.argmax([(child == other).sum() for other in others]))
        pairs, guards = [], []
        for other in others:
            triples = list(zip(child, winner, other, strict=True))
            more, fewer = sum(c == w != o for c, w, o in triples), sum(c == o != w for c, w, o in triples)
            discordant = sum(len(set(triple)) == 2 for triple in triples)
            pairs.append(mid_p(more, fewer))
            guards.append(stats.binom.cdf(fewer, discordant, 0.26))
        assert (paired, guard) == pytest.approx((max(pairs), max(guards)))


@pytest.mark.parametrize("size", [20, 300])
@pytest.mark.parametrize("clusters", [[0, 1], [0, 1, 2, 3, 4, 5], [0, 0, 0, 1, 1, 2]])
def test_paired_holds_its_level_among_equally_similar_models(clusters, size):
    """The models of a cluster are near copies, so that the comparisons are unequally correlated."""
    rng, trials = np.random.default_rng(0), 4000
    common = (rng.random((trials, 6, size)) < 0.5)[:, clusters]
    hit = common ^ (rng.random(common.shape) < 0.05)
    all_agree = (hit & hit[np.arange(trials), hit.sum(-1).argmax(-1), None]).sum(-1)
    rate = (paired_pvalue(Tally(size, hit.sum(-1), all_agree, all_agree)) <= 0.05).mean()
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / trials)
    assert rate > 0.03 or len(clusters) > 2


def test_pairing_sees_a_small_steady_lead_that_the_papers_tester_misses():
    child, known = [0] * 100, {"near": [0] * 58 + [1] * 42, "far": [0] * 50 + [2] * 50}
    assert provenance_test(child, known).parent is None
    assert provenance_test(child, known, tester="paired").parent == "near"


def test_the_guard_keeps_a_child_and_withholds_a_sibling_that_is_as_similar():
    rng = np.random.default_rng(0)
    data = rng.integers(30, size=3000)
    recipe = follow(data, 0.92, rng)  # what siblings share, and other models do not
    base, sibling = follow(recipe, 0.75, rng), follow(recipe, 0.85, rng)
    known = {"base": base, "stranger": follow(data, 0.75, rng), "weak": follow(data, 0.5, rng)}
    child = follow(base, 0.64, rng)
    plain = [provenance_test(model, known) for model in (child, sibling)]
    assert [pvalue.parent for pvalue in plain] == ["base", "base"]
    assert plain[0].statistic == pytest.approx(plain[1].statistic, abs=0.03)
    guarded = [provenance_test(model, known, tester="guarded") for model in (child, sibling)]
    assert [(pvalue.parent, pvalue.withheld) for pvalue in guarded] == [("base", None), (None, "base")]
    as_control = provenance_test(sibling, {"weak": known["weak"]}, known, tester="guarded")
    assert (as_control.withheld, as_control.pvalue) == (None, 1)


@pytest.mark.parametrize("tester", TESTERS)
def test_a_lone_candidate_and_a_tie_name_nobody(tester):
    child = list(range(50))
    tops = [{token: 0.0, token + 1: -1.0} for token in child]
    for known in ({"a": tops}, {"a": tops, "b": tops}):
        result = provenance_test(child, known, tester=tester)
        assert (result.parent, result.withheld, result.pvalue) == (None, None, 1)


def test_an_unknown_tester_is_refused():
    with pytest.raises(ValueError, match="paper, paired, guarded"):
        provenance_test([0], {"a": [0]}, tester="mcnemar")


def test_a_mean_over_children_has_students_interval():
    differences = np.array([0.1, 0.0, 0.3, -0.1, 0.2])
    mean = mean_over_children(differences)
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval())
    assert np.isnan(mean_over_children(differences[:1]).low)


def test_two_children_are_enough_for_an_interval_which_stays_within_the_range_of_a_difference():
    assert mean_over_children(np.array([0.0, 0.5])) == Estimate(0.25, -1, 1)


def test_the_odd_share_is_that_of_the_least_favourable_witness():
    # The winner is odd on 1 of 4 discordant prompts beside the first witness, and 1 of 6 beside the second.
    child, *known = encode(["aaaaaaaa", "aaaaaabb", "aaaxxxax", "axxxxxax"])
    assert odd_share(Agreement.of(child[None], np.array(known)).tally(8)) == pytest.approx([1 / 4])


def test_stacked_draws_keep_each_draws_pvalue():
    rng = np.random.default_rng(0)
    draws = [Agreement.of(*rng.integers(3, size=(2, 3, 40))).tally(40) for _ in range(2)]
    for tester, count in product((paper_pvalue, paired_pvalue, guard_pvalue), (1, 2)):
        assert np.array_equal(tester(Tally.stack(draws[:count])), [tester(draw) for draw in draws[:count]])
