import pytest
import torch

from samemodel.auditing.fit import Likelihood, SetUp, fit, noisy_chances, other_weights_fit_better
from samemodel.decoding import PLAIN, Decoding
from samemodel.models.engine import Engine
from tiny import tiny_model

STATED = SetUp(0.5, PLAIN)


def fitted(served, model=None):
    prompts = [[1, 270 + i, 300] for i in range(80)]
    drawn = Engine(model or tiny_model()).sample(
        prompts, range(80), 1, max_new_tokens=24, stop=(), **vars(served)
    )
    texts = [(x, y.tokens.tolist()) for x, (y,) in zip(prompts, drawn, strict=True)]
    found = fit(likelihood := Likelihood(Engine(tiny_model()), texts), STATED)
    return found and (found.set_up, other_weights_fit_better(likelihood, found.set_up, STATED))


@pytest.mark.parametrize(
    "served", [SetUp(1.0, PLAIN), SetUp(0.5, Decoding(top_k=2)), SetUp(0.5, Decoding(repetition_penalty=1.5))]
)
def test_the_set_up_that_was_sampled_with_is_found(served):
    assert fitted(served) == (served, False)


def test_the_stated_set_up_and_one_within_a_tenth_of_it_need_no_other():
    assert fitted(STATED) is fitted(SetUp(0.48, PLAIN)) is None


def test_rounded_weights_are_not_taken_for_a_higher_temperature():
    model = tiny_model()
    head = model.lm_head.weight
    head.data = (head.data * 2).round() / 2
    set_up, other_weights = fitted(STATED, model)
    assert (set_up.temperature > 0.5, other_weights) == (True, True)


@pytest.mark.parametrize(("temperature", "noise"), [(0.5, 0.125), (0.01, 1), (2, 4)])
def test_the_chances_under_noise_are_those_of_a_simulation(temperature, noise):
    logits = torch.tensor([0, -0.33, -1, -3, -3, -3])
    noises = noise * torch.randn(200_000, 6, generator=torch.Generator().manual_seed(0))
    simulated = ((logits + noises) / temperature).softmax(1).mean(0)[:4]
    sizes = torch.tensor([1.0, 1, 1, 3]).expand(4, 4)
    found = noisy_chances(logits[:4].expand(4, 4), sizes, torch.arange(4)[:, None], temperature, noise)
    torch.testing.assert_close(found, simulated, atol=0.003, rtol=0.01)
