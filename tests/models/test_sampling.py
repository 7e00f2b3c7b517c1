"""Samples follow the model's own distribution, on every path."""

import numpy as np
import pytest
import torch
from scipy import stats

from plain_model import random_prompts
from samemodel.models.engine import Engine, Trace
from samemodel.models.engine.vocabulary import read
from tiny import ARCHITECTURES, DEVICE, tiny_model

# Hot enough that tokens past the 50 likeliest are often drawn.
TEMPERATURE, COUNT, STEPS, LEVEL = 2.0, 300, 4, 1e-3
PROMPTS = random_prompts(10, 6)


def draw(model, temperature=TEMPERATURE, **options):
    samples = Engine(model).sample(
        PROMPTS, [0, 1], COUNT, temperature=temperature, max_new_tokens=STEPS, stop=(), **options
    )
    return [np.array([s.tokens if isinstance(s, Trace) else s for s in group]) for group in samples]


@torch.no_grad()
def quantiles(model, prompt, samples, temperature=TEMPERATURE):
    """Each token's place in its true distribution, likeliest first: independent uniforms if sampled right."""
    tokens = torch.as_tensor(samples)
    ids = torch.cat([torch.tensor([prompt] * len(tokens)), tokens], dim=1)
    logits = model(input_ids=ids.to(DEVICE)).logits[:, len(prompt) - 1 : -1].cpu()
    chances = (logits.double() / temperature).softmax(-1)
    own = chances.gather(2, tokens[..., None])
    above, level = (chances * (chances > own)).sum(-1), (chances * (chances == own)).sum(-1)
    return above.numpy() + np.random.default_rng(len(prompt)).random(tokens.shape) * level.numpy()


def p_value(model, samples, temperature=TEMPERATURE):
    places = [quantiles(model, *pair, temperature) for pair in zip(PROMPTS, samples, strict=True)]
    return stats.kstest(np.ravel(places), "uniform").pvalue


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_samples_follow_the_model(architecture):
    model = tiny_model(architecture, attn_implementation="eager")
    assert p_value(model, draw(model)) > LEVEL


def test_samples_that_share_most_prefixes_follow_the_model():
    model = tiny_model()
    samples = draw(model, temperature=0.5)
    assert len(np.unique(samples[0], axis=0)) < COUNT / 2
    assert p_value(model, samples, 0.5) > LEVEL


@pytest.mark.parametrize("fault", [{"top_k": 50}, {"top_p": 0.9}, {"temperature": 1.7}])
def test_that_test_catches_a_wrong_sampler(fault):
    model = tiny_model().cpu()
    settings = {"do_sample": True, "temperature": TEMPERATURE, "top_k": 0, "eos_token_id": None, **fault}
    torch.manual_seed(0)
    samples = [
        model.generate(torch.tensor([prompt] * COUNT), max_new_tokens=STEPS, **settings)[:, -STEPS:]
        for prompt in PROMPTS
    ]
    assert p_value(model.to(DEVICE), samples) < LEVEL**2


@pytest.mark.parametrize("use_generate", [False, True])
@pytest.mark.parametrize(
    "own", [{}, {"top_k": 5, "top_p": 0.5, "min_p": 0.2, "repetition_penalty": 9.0, "temperature": 0.1}]
)
def test_no_default_of_transformers_or_of_the_checkpoint_applies(own, use_generate):
    model = tiny_model()
    model.generation_config.update(do_sample=True, **own)
    assert p_value(model, draw(model, use_generate=use_generate)) > LEVEL


def test_whole_responses_are_as_frequent_as_under_plain_generate():
    model, (prompt, _) = tiny_model(), PROMPTS
    (group,) = Engine(model).sample([prompt], [0], 1000, temperature=0.5, max_new_tokens=3, stop=())
    torch.manual_seed(0)
    settings = {"do_sample": True, "temperature": 0.5, "top_k": 0, "eos_token_id": None}
    plain = model.cpu().generate(torch.tensor([prompt] * 1000), max_new_tokens=3, **settings)[:, -3:]
    both = np.concatenate([[trace.tokens for trace in group], plain])
    _, kind, counts = np.unique(both, axis=0, return_inverse=True, return_counts=True)
    table = stats.contingency.crosstab(np.repeat([0, 1], 1000), np.where(counts[kind] < 10, -1, kind)).count
    assert table.shape[1] > 5
    assert stats.chi2_contingency(table).pvalue > LEVEL


def test_the_order_of_samples_says_nothing_of_them():
    """A trial takes some samples as references and others as targets, so neighbours must not be alike."""
    model = tiny_model()
    first = quantiles(model, PROMPTS[0], draw(model)[0])[:, 0]
    assert stats.pearsonr(first[:-1], first[1:]).pvalue > LEVEL


def test_drawing_inverts_the_cdf_of_a_large_vocabulary_read_in_chunks():
    rng = np.random.default_rng(0)
    logits = torch.tensor(rng.normal(0, 3, (12, 50_257)), dtype=torch.float32)
    logits[:, 100:700] = -torch.inf
    rows, uniforms = rng.choice([0, 1, 4, 11], 400), rng.random(400)
    uniforms[:2] = 0, 1 - 2**-53
    trace = read(logits.to(DEVICE), rows, uniforms, 0.7)
    chances = (logits.double() / 0.7).softmax(-1)
    upper, own = chances.cumsum(-1)[rows, trace.tokens].numpy(), chances[rows, trace.tokens].numpy()
    assert (upper - own - 1e-6 <= uniforms).all()
    assert (uniforms <= upper + 1e-6).all()
    assert trace.ranks.tolist() == (1 + (logits[rows] > logits[rows, trace.tokens, None]).sum(-1)).tolist()
    np.testing.assert_allclose(trace.log_probs, np.log(own), atol=1e-4)
