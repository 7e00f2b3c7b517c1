import numpy as np
import pytest
from statsmodels.discrete.conditional_models import ConditionalLogit

from samemodel.stats import provenance_test
from samemodel.stats.provenance.blend import Choices
from samemodel.stats.provenance.weighted import NEAREST, OTHER, screening_pvalue


def tops(logits):
    return [{str(token): row[token] - row.max() for token in np.argsort(-row)[:16]} for row in logits]


def drawn(weights, size, rng):
    """Choices, and a child that follows the tester's model exactly."""
    logits = rng.normal(size=(size, 5, len(weights)))
    child = (logits @ weights + rng.gumbel(size=(size, 5))).argmax(1)
    return Choices(np.tile(np.arange(5), (size, 1)), logits, logits.argmax(1).T), child


def test_the_weights_and_their_errors_are_those_of_a_conditional_logit():
    choices, child = drawn(np.array([1, 0.3, -0.2]), 300, np.random.default_rng(0))
    chosen, groups = (choices.tokens == child[:, None]).ravel(), np.arange(300).repeat(5)
    theirs = ConditionalLogit(chosen, choices.logits.reshape(-1, 3), groups=groups).fit(disp=0)
    blend = choices.fit(child)
    assert blend.weights == pytest.approx(theirs.params, abs=0.01)
    assert np.sqrt(blend.covariance.diagonal()) == pytest.approx(theirs.bse, rel=0.15)


def test_a_lead_at_the_limit_is_named_at_about_alpha():
    rng = np.random.default_rng(0)
    samples = (drawn(np.array([1, NEAREST]), 200, rng) for _ in range(600))
    pvalues = [screening_pvalue(choices.fit(child), NEAREST, OTHER) for choices, child in samples]
    assert 0.02 < np.mean(np.array(pvalues) <= 0.05) < 0.08


def test_a_child_is_named_and_a_sibling_that_the_paper_would_name_is_not():
    data, own, other, new = np.random.default_rng(0).normal(size=(4, 2000, 30))
    known = {"near": tops(2 * data + 0.8 * own), "far": tops(2 * data + 1.1 * other)}
    child, sibling = (list(map(str, (2 * data + x).argmax(1))) for x in (0.8 * own + new, 0.5 * new))
    assert provenance_test(child, known, tester="weighted").parent == "near"
    assert provenance_test(sibling, known).parent == "near"
    found = provenance_test(sibling, known, tester="weighted")
    assert (found.parent, found.withheld) == (None, "near")


def test_a_child_that_moved_toward_its_parents_relative_is_named_if_the_guard_agrees():
    data, own, other, new = np.random.default_rng(0).normal(size=(4, 2000, 30))
    parent, relative = 2 * data + own, 2 * data + other
    child = list(map(str, (parent + 0.2 * relative + 0.8 * new).argmax(1)))
    found = provenance_test(child, {"parent": tops(parent), "relative": tops(relative)}, tester="weighted")
    assert found.weights["relative"] > NEAREST * found.weights["parent"]
    assert found.parent == "parent"


def test_a_siblings_family_is_named_and_a_strangers_is_not():
    data, recipe, *own = np.random.default_rng(0).normal(size=(8, 1500, 30))
    logits = {"org/a-small": recipe + own[0], "org/a-large": recipe + own[1], "org/b": own[2], "x/a": own[3]}
    known = {name: tops(2 * data + rest) for name, rest in logits.items()}
    sibling, stranger = (list(map(str, (2 * data + x).argmax(1))) for x in (recipe + own[4], own[5]))
    found = provenance_test(sibling, known, tester="weighted")
    assert (found.parent, set(found.family)) == (None, {"org/a-small", "org/a-large"})
    assert provenance_test(stranger, known, tester="weighted").family == ()


def test_a_copy_is_named_but_not_on_a_few_prompts():
    first, second = np.random.default_rng(0).normal(size=(2, 100, 30))
    for size, parent in (30, "a"), (10, None):
        known = {"a": tops(first[:size]), "b": tops(second[:size])}
        assert (
            provenance_test(list(map(str, first[:size].argmax(1))), known, tester="weighted").parent == parent
        )


def test_tokens_alone_are_refused():
    with pytest.raises(ValueError, match="likeliest tokens"):
        provenance_test("ab", {"a": "ab", "b": "ba"}, tester="weighted")
