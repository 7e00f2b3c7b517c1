"""The evidence of embeddings, alone and with that of outputs."""

import numpy as np
import pytest
from scipy import stats

from samemodel.stats import provenance_test
from samemodel.stats.provenance.kinship import LEVEL, LIMIT, SKETCHED, Kinship, Sketch

TOKENS = [f"token{number}" for number in range(SKETCHED)]
BASE, OTHER, NOISE, MORE_NOISE = np.random.default_rng(0).normal(size=(4, SKETCHED, 48))


def sketch(rows, tokens=TOKENS):
    return Sketch.of(tokens, rows)


def kinship(child, *known):
    return Kinship.of(child if isinstance(child, Sketch) else sketch(child), list(map(sketch, known)))


def test_the_correlation_is_about_pearsons_and_its_pvalue_students():
    child = BASE + 0.9 * NOISE + 5
    found = kinship(child, BASE, OTHER)
    assert found.correlations[0] == pytest.approx(np.corrcoef(child.ravel(), BASE.ravel())[0, 1], abs=0.02)
    assert abs(found.correlations[1]) < 0.04
    students = stats.ttest_1samp(found.by_token[0], LIMIT, alternative="greater", nan_policy="omit")
    assert found.pvalues[0] == pytest.approx(2 * students.pvalue)


def test_a_correlation_at_the_limit_is_seldom_taken_for_kinship():
    pairs = np.random.default_rng(1).normal(size=(300, 2, SKETCHED, 48))
    pvalues = [kinship(LIMIT * base + np.sqrt(1 - LIMIT**2) * own, base).pvalues[0] for base, own in pairs]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.07
    assert min(pvalues) > LEVEL / 10


@pytest.mark.parametrize(
    "child",
    [
        sketch(BASE[::-1], TOKENS[::-1]),
        sketch(np.vstack([BASE[:90], NOISE[90:]]), [*TOKENS[:90], *(f"new{x}" for x in range(90, SKETCHED))]),
        sketch(BASE[:, ::2]),
        sketch(np.hstack([NOISE, BASE])),
        sketch(BASE[:, ::-1] * np.tile([1e6, -3e6], 24)),
        sketch(np.where(np.abs(BASE) > 0.67, BASE, 0)),
    ],
    ids=["renumbered", "new tokens", "narrower", "wider", "permuted and scaled", "half pruned"],
)
def test_kinship_survives(child):
    found = kinship(child, OTHER, BASE)
    assert found.kin.tolist() == [1]
    assert found.correlations[1] > 0.95


def test_too_few_shared_tokens_give_no_correlation():
    found = kinship(sketch(BASE[:20], TOKENS[:20]), BASE)
    assert np.isnan(found.correlations[0])
    assert len(found.kin) == len(found.closest) == 0


def traced(child_rows, child_tokens, candidates="abc", **rows):
    """a and b agree on 60 prompts of 100, and each with c on 50."""
    tokens = {
        "a": "x" * 50 + "y" * 10 + "a" * 40,
        "b": "x" * 50 + "y" * 10 + "b" * 40,
        "c": "x" * 50 + "c" * 50,
    }
    sketches = {name: sketch(rows.get(name, MORE_NOISE)) for name in tokens}
    parents = {name: tokens[name] for name in candidates}
    return provenance_test(child_tokens, parents, tokens, child_sketch=sketch(child_rows), sketches=sketches)


LIKE_B, LIKE_NONE = "x" * 50 + "y" * 10 + "b" * 40, "x" * 50 + "z" * 50


def test_weights_name_the_closest_kin_and_outputs_keep_their_own_verdict():
    found = traced(BASE + 0.1 * NOISE, LIKE_B, a=BASE, b=BASE + 0.3 * OTHER)
    assert (found.parent, found.evidence, found.outputs_parent) == ("a", "weights", "b")
    assert found.kin == ("a", "b")


def test_kin_that_is_a_control_is_not_named_and_nor_is_a_candidate_in_its_place():
    found = traced(BASE, LIKE_B, "b", a=BASE)
    assert (found.parent, found.evidence, found.kin, found.pvalue) == (None, None, ("a",), 1)


def test_outputs_choose_among_embeddings_that_differ_by_rounding_or_the_family_is_named():
    rounded = BASE.round(2)
    found = traced(rounded, LIKE_B, a=rounded, b=BASE)
    assert (found.parent, found.evidence, found.family) == ("b", "outputs", ())
    found = traced(rounded, LIKE_NONE, a=rounded, b=BASE)
    assert (found.parent, found.family) == (None, ("a", "b"))


def test_with_no_kin_outputs_name_a_parent_unless_the_child_is_far_from_it():
    found = traced(NOISE, LIKE_B, b=BASE)
    assert (found.parent, found.evidence, found.kin) == ("b", "outputs", ())
    found = traced(NOISE, "z" * 60 + "b" * 40, b=BASE)
    assert (found.parent, found.outputs_parent, found.withheld) == (None, "b", "b")
