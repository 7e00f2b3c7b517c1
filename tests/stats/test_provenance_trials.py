import itertools
import math

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from samemodel.choices import TESTERS
from samemodel.stats.provenance import provenance_test
from samemodel.stats.provenance.agreement import Agreement
from samemodel.stats.provenance.bandit import Elimination, eliminate
from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.outcomes import UNLISTED, count_pairs, count_verdicts, share
from samemodel.stats.provenance.selection import SHARPNESS, select_prompts
from samemodel.stats.provenance.trials import FirstTokenPool, parent_ranks
from samemodel.stats.provenance.verdicts import NO_PARENT, Verdicts


def family(prompts, children=24, known=5, seed=0):
    """Children that copy a known model at rates from never to mostly."""
    rng = np.random.default_rng(seed)
    models = rng.integers(4, size=(known, prompts))
    copied = rng.random((children, prompts)) < np.linspace(0, 0.8, children)[:, None]
    return np.where(copied, models[np.arange(children) % known], rng.integers(4, size=copied.shape)), models


def test_hits_are_counted_on_each_leading_run_of_prompts():
    children, known = family(300)
    expected = [(children[:, None, :size] == known[:, :size]).sum(-1) for size in (1, 13, 300)]
    assert np.array_equal([Agreement.of(children, known).tally(size).hits for size in (1, 13, 300)], expected)


@pytest.mark.parametrize("tester", TESTERS)
def test_trials_give_the_public_tests_verdicts(tester):
    children, known = family(200)
    tops = np.array([[{token: 0, (token + 1) % 4: -1} for token in row] for row in known])
    pool = FirstTokenPool(children, known, 4, Tops.of(tops, {token: token for token in range(4)}))
    prompts = pool.draw(120, 1, np.random.default_rng(0))
    assert len(set(prompts)) == 120
    verdicts = pool.judge(prompts, [30, 120], tester)
    for size, named, pvalues in zip([30, 120], verdicts.named(0.05), verdicts.pvalue, strict=True):
        *parents, control = tops[:, prompts[:size]]
        for child, parent, pvalue in zip(pool.children[:, prompts[:size]], named, pvalues, strict=True):
            result = provenance_test(child, dict(enumerate(parents)), {"control": control}, tester=tester)
            assert (result.parent, result.pvalue) == (
                None if parent == NO_PARENT else parent,
                pytest.approx(pvalue),
            )


def test_a_subset_names_its_members_by_their_place_in_the_whole():
    _, known = family(200, known=6)
    named = FirstTokenPool(known, known, 6).judge_subsets(200, [2, 6], np.random.default_rng(1)).named(0.001)
    assert [(row == np.arange(6)).sum() for row in named] == [2, 6]


def test_selection_follows_the_printed_algorithm_once_mended():
    _, known = family(120, known=7, seed=3)
    order, pairs = np.random.default_rng(0).permutation(120), list(itertools.combinations(range(7), 2))
    same, expected = dict.fromkeys(pairs, 0), []
    for i, prompts in enumerate(order.reshape(-1, 4), 1):
        scores = []
        for prompt in prompts:
            terms = []
            for a, b in pairs:
                old = same[a, b] / (i - 1) if i > 1 else 1
                new = (same[a, b] + (known[a, prompt] == known[b, prompt])) / i
                terms.append((old > new) * math.exp(SHARPNESS * i * (old - new)))
            scores.append(round(math.fsum(terms), 6))
        expected.append(prompts[np.argmax(scores)])
        for a, b in pairs:
            same[a, b] += known[a, expected[-1]] == known[b, expected[-1]]
    assert select_prompts(known, order, 4).tolist() == expected


def test_selection_parts_the_closest_pair_more_than_a_vanishing_weight_would():
    rng = np.random.default_rng(0)
    known = rng.integers(4, size=(12, 4000))
    known[1] = np.where(rng.random(4000) < 0.6, known[0], known[1])

    def agreement(prompts):
        return (known[0, prompts] == known[1, prompts]).mean()

    order = np.arange(4000)
    assert agreement(select_prompts(known, order, 8)) < 0.4
    assert agreement(select_prompts(known, order, 8, sharpness=0)) > 0.5


def plain_elimination(child, known, alpha, budget, candidate):
    """Algorithm 4, a prompt at a time."""
    hits, queries, active = np.zeros(len(known)), 0, list(range(len(known)))
    for t, token in enumerate(child, 1):
        hits[active] += known[active, t - 1] == token
        queries += len(active)
        u = math.sqrt(math.log(4 * t**2 / alpha) / (2 * t))
        active = [m for m in active if not hits[active].max() / t - u > hits[m] / t + u]
        if len(active) == 1 or queries > budget * len(known):
            break
    return active[0] if len(active) == 1 and candidate[active[0]] else NO_PARENT, queries / len(known)


@pytest.mark.parametrize("budget", [150, 400, 900])
def test_elimination_in_blocks_equals_one_prompt_at_a_time(budget):
    children, known = family(1000)
    known[1] = np.where(np.arange(1000) % 2, known[0], known[1])  # so that rivals fall at different times
    candidate = np.arange(5) < 4
    named, queries = zip(
        *(plain_elimination(c, known, 0.05, budget, candidate) for c in children), strict=True
    )
    result = eliminate(children, known, 0.05, 900)
    assert result.named(budget, candidate).tolist() == list(named)
    assert result.mean_queries(budget) == pytest.approx(np.minimum(queries, budget).mean())
    assert NO_PARENT in named and max(named) >= 0


def test_elimination_between_identical_models_runs_out_of_prompts():
    tokens = np.zeros((2, 50), int)
    result = eliminate(tokens[:1], tokens, 0.05, 100)
    assert (result.named(100, np.ones(2, bool))[0], result.starved(100), result.starved(20)) == (
        NO_PARENT,
        1,
        0,
    )


def test_a_wrong_parent_is_a_false_positive_and_not_also_a_miss():
    truth = np.array([0, 0, 0, NO_PARENT, NO_PARENT, UNLISTED, UNLISTED])
    named = np.array([[0, 1, NO_PARENT, 1, NO_PARENT, 0, NO_PARENT]])
    counts = count_verdicts(named, truth)
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (1, 3, 2, 1)


def test_a_wrong_parent_fools_a_random_false_pair_once_in_n_minus_one():
    named, truth = np.tile([0, 3, 1], (4000, 1)), np.array([0, 2, NO_PARENT])
    counts = count_pairs(named, truth, 5, np.random.default_rng(0))
    assert (counts.tp == 1).all() and (counts.fn == 1).all() and (counts.fp + counts.tn == 2).all()
    assert counts.fp.mean() == pytest.approx(1 / 4, abs=0.02)


def test_equal_draws_give_jeffreys_interval_and_unequal_ones_a_wider():
    steady, varied = (
        share(np.array([20, 20]), np.array([10, 10])),
        share(np.array([15, 25]), np.array([15, 5])),
    )
    assert (steady.low, steady.high) == pytest.approx(proportion_confint(20, 30, method="jeffreys"))
    assert varied.low < steady.low < varied.value == steady.value < steady.high < varied.high
    assert share(np.array([9]), np.array([0])).high == 1
    assert np.isnan(share(np.zeros(2), np.zeros(2)).value)


def test_a_tie_counts_against_the_true_parent():
    hits = np.array([[9, 5, 1], [5, 5, 1], [9, 5, 1], [9, 5, 1]])
    assert parent_ranks(hits, np.array([0, 0, 2, NO_PARENT])).tolist() == [1, 2, 3]


def test_a_pvalue_that_equals_alpha_names_the_best_model():
    assert Verdicts(np.array([3, 3]), np.array([0.05, 0.051])).named(0.05).tolist() == [3, NO_PARENT]


def test_a_true_pair_is_found_only_where_its_parent_is_named():
    counts = count_pairs(np.array([[0, 1, 0]]), np.array([0, 1, 1]), 2, np.random.default_rng(0))
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (2, 1, 1, 2)


def test_the_deciding_round_may_overrun_the_budget_but_no_earlier_one():
    # Before their last rounds, of two queries each, these had used 30 and 31 of the 3 * 10 allowed.
    result = Elimination(np.array([[14, 14, 4], [14, 14, 5]]), np.tile([True, False, False], (2, 1)))
    assert result.named(10, np.ones(3, bool)).tolist() == [0, NO_PARENT]


def test_a_lone_model_is_not_named_by_elimination():
    tokens = np.zeros((1, 50), int)
    assert eliminate(tokens, tokens, 0.05, 100).named(100, np.ones(1, bool)).tolist() == [NO_PARENT]


def test_a_dropped_model_cannot_come_back_to_drop_the_winner():
    known = np.array([np.arange(400) >= 40, np.arange(400) < 40], int)
    result = eliminate(np.zeros((1, 400), int), known, 0.05, 400)
    # The rival trails by t hits after t prompts, which first exceeds 2 t U(t) at t = 21.
    assert (result.active.tolist(), result.queries.tolist()) == ([[True, False]], [[21, 21]])


def test_two_finalists_may_share_the_whole_budget():
    known = np.zeros((6, 1000), int)
    known[2:] = 1
    result = FirstTokenPool(known[:1], known, 6).eliminate(200, 0.05, np.random.default_rng(0))
    assert result.active.tolist() == [[True] * 2 + [False] * 4]
    assert (result.mean_queries(200), result.starved(200)) == (200, 0)
