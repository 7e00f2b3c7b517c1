import numpy as np
import pytest

from models.test_engine import PROMPTS, sample, tokens_of
from samemodel.models.engine import Engine, tree
from tiny import tiny_model


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("temperature", [0.3, 1])
def test_in_half_precision_just_the_tokens_in_doubt_take_a_second_pass(monkeypatch, fused, temperature):
    model = tiny_model().bfloat16()
    model.lm_head.weight.data *= 4
    engine = Engine(model)
    engine.patch.fused = fused

    def columns():
        traces = [trace for group in sample(engine, count=1, temperature=temperature) for trace in group]
        return [
            np.concatenate([getattr(x, name) for x in traces])
            for name in ("tokens", "log_probs", "entropies")
        ]

    tokens, _, entropies = columns()
    monkeypatch.setattr(tree, "_is_in_doubt", lambda log_probs, _: np.zeros(log_probs.shape, bool))
    first_tokens, first_log_probs, first_entropies = columns()
    assert tokens.tolist() == first_tokens.tolist()
    changed = entropies != first_entropies
    assert changed[first_log_probs < np.log(0.9)].mean() > 0.9
    assert set(changed[first_log_probs > np.log(0.97)]) == {False}


def test_at_a_low_temperature_a_sure_token_may_lead_by_a_rounding_error():
    assert tree._is_in_doubt(np.float32([0, -1e-3]), 0.01).tolist() == [True, True]
    assert tree._is_in_doubt(np.float32([0, -0.1, -0.11]), 0.5).tolist() == [False, False, True]


def test_given_texts_are_not_scored_by_a_repeat_of_the_pass_that_drew_them(monkeypatch):
    engine = Engine(tiny_model().bfloat16())
    monkeypatch.setattr(tree, "_is_in_doubt", lambda log_probs, _: np.zeros(log_probs.shape, bool))
    drawn = sample(engine, count=1)
    scored = engine.score(PROMPTS, tokens_of(drawn), temperature=0.7)
    first, second = (np.concatenate([trace.entropies for (trace,) in traces]) for traces in (drawn, scored))
    assert (first != second).mean() > 0.9
