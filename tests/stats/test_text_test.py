import runpy
from pathlib import Path

import pytest

from samemodel.stats import mmd_test
from samemodel.stats.pool import Pool
from samemodel.stats.power import power_curves
from samemodel.stats.text_test import TextTest

EXAMPLE = Path(__file__).parents[2] / "examples/my-conf/bigrams.py"


def test_mmd_as_a_function_of_texts_has_the_power_of_our_own(curves_of, make_pool, make_design):
    def function(target, reference, rng):
        assert [len(texts) for texts in (*target, *reference)] == [4, 4, 6, 6]
        return mmd_test(target, reference, permutations=39, seed=rng).pvalue

    pool, design = make_pool(shift=0.4), make_design(n=8, m=6, q=(0, 1), trials=300)
    (plugged,) = power_curves({"mine": TextTest(function, samples=4)}, pool, design, seed=0)
    (ours,) = curves_of(pool, design, seed=0, tests=["mmd"])
    assert ours.power[1] > 0.5
    assert plugged.power == pytest.approx(ours.power, abs=0.06)


def test_the_example_keeps_its_level_and_finds_other_words(make_pool, make_design):
    pool = make_pool(shift=0.4)
    # Words of two letters, with which a reference's bigrams are sometimes its own too.
    worded = (
        [[" ".join((text[:2], text[2:4], text[4:6], text[6:])) for text in texts] for texts in side]
        for side in (pool.reference_texts, pool.target_texts)
    )
    pool = Pool(pool.reference_scores, pool.target_scores, *worded, pool.prompt_lengths)
    test = TextTest(runpy.run_path(str(EXAMPLE))["new_bigrams_test"], samples=1)
    (curve,) = power_curves({"bigrams": test}, pool, make_design(n=12, m=10, q=(0, 1), trials=300), seed=0)
    assert curve.power[0] < 0.08 < 0.8 < curve.power[1]
