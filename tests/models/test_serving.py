"""Fitting and inferring a serving configuration, on responses that went through text."""

from functools import cache

import pytest
import torch

from samemodel.decoding import PLAIN, Decoding
from samemodel.models.engine import Engine
from samemodel.models.engine.sampler import shaped
from samemodel.models.local import LocalModel
from samemodel.models.serving.candidates import Candidates, intact, unshown_tokens
from samemodel.models.serving.configuration import Configuration, worded
from samemodel.models.serving.fit import fit_configuration, infer_configuration
from samemodel.models.serving.likelihood import Likelihood
from samemodel.models.text import Codec
from tiny import END, EOS, tiny_model, tiny_tokenizer

STATED = Configuration(0.5)
LLAMA_CPP = Configuration(0.8, Decoding(top_k=40, top_p=0.95, min_p=0.05, llama_cpp=True))
CODEC = Codec(tiny_tokenizer(), "2025-01-01")
PROMPTS = [CODEC.prompt(f"What is {3 * number} plus {number}?") for number in range(80)]


@cache
def engine(weights="own"):
    model = tiny_model(seed=weights == "other")
    if weights == "rounded":
        model.lm_head.weight.data = (model.lm_head.weight.data * 2).round() / 2
    return Engine(model.bfloat16() if weights == "bfloat16" else model)


@cache
def ignored():
    return unshown_tokens(LocalModel(engine(), CODEC))


def texts(served, weights="own", prompts=PROMPTS):
    settings = {"temperature": served.temperature or 1e-4, "decoding": served.decoding}
    drawn = engine(weights).sample(
        prompts, range(len(prompts)), 1, max_new_tokens=24, stop={EOS, END}, **settings
    )
    responses = [CODEC.normalise(CODEC.decode(trace.tokens.tolist())) for (trace,) in drawn]
    return list(zip(prompts, [intact(CODEC, CODEC.response(text)) for text in responses], strict=True))


def fitted(served, weights="own"):
    return fit_configuration(engine(), texts(served, weights), STATED, ignored(), 0)


def inferred(served, weights="own", known=PLAIN, **stated):
    return infer_configuration(engine(), texts(served, weights), known, ignored(), 0, **stated)


@pytest.mark.parametrize(
    "served",
    [
        Configuration(1.0),
        Configuration(0.0),
        Configuration(0.5, Decoding(top_k=2)),
        Configuration(0.5, Decoding(repetition_penalty=1.5)),
    ],
)
def test_the_configuration_that_was_sampled_with_is_fitted(served):
    found = fitted(served)
    assert found.configuration == served
    assert found.p_value > 0.05


def test_a_truncation_that_only_comes_with_a_servers_defaults_is_not_named(monkeypatch):
    server = Configuration(1.0, Decoding(top_p=0.9995, repetition_penalty=1.5))
    monkeypatch.setattr("samemodel.models.serving.fit.defaults", lambda _: {server: "a server's defaults"})
    served = Configuration(0.5, Decoding(repetition_penalty=1.5))
    assert fitted(served).configuration == served


def test_the_stated_configuration_and_one_within_a_tenth_of_it_need_no_other():
    assert fitted(STATED) is fitted(Configuration(0.48)) is None


def test_rounded_weights_are_not_taken_for_a_higher_temperature():
    found = fitted(STATED, "rounded")
    assert found.configuration.temperature > 0.5
    assert found.p_value < 1e-3


@pytest.mark.parametrize(
    ("served", "source"),
    [
        (LLAMA_CPP, "llama.cpp's defaults"),
        (Configuration(0), "the default of transformers serve"),
    ],
)
def test_honest_responses_pass_and_their_configuration_is_named(served, source):
    found = inferred(served, "bfloat16")
    assert (found.plausible[0], found.source) == (served, source)
    assert found.p_value > 0.05


def test_a_round_temperature_is_plausible():
    found = inferred(STATED)
    assert (STATED in found.plausible, found.source, found.p_value > 0.05) == (True, "", True)


@pytest.mark.parametrize(
    ("served", "weights"),
    [(LLAMA_CPP, "rounded"), (Configuration(0), "rounded"), (Configuration(1), "other")],
)
def test_other_weights_pass_under_no_configuration(served, weights):
    assert inferred(served, weights).p_value < 1e-3


def test_a_stated_temperature_leaves_only_a_servers_defaults_to_infer():
    served = LLAMA_CPP.replacing({"temperature": 1.2})
    found = inferred(served, temperature=1.2)
    assert (found.plausible[0], found.source) == (served, "llama.cpp's defaults")
    assert inferred(STATED, temperature=0.5).plausible[0] == STATED


def test_stated_settings_are_kept_whether_on_or_off():
    found = inferred(LLAMA_CPP, known=Decoding(top_k=30), off=["min_p"])
    assert {(other.decoding.top_k, other.decoding.min_p) for other in found.plausible} == {(30, 0)}


def test_the_models_generation_config_is_a_source(monkeypatch):
    for name, value in {"temperature": 0.6, "top_k": 4}.items():
        monkeypatch.setattr(engine().model.generation_config, name, value)
    found = inferred(served := Configuration(0.6, Decoding(top_k=4)))
    assert (served in found.plausible, found.source) == (True, "the model's generation config")


@pytest.mark.parametrize("given", [[], [(PROMPTS[0], [])], [(PROMPTS[0], [EOS])]])
def test_responses_that_show_no_token_are_no_evidence(given):
    found = infer_configuration(engine(), given, PLAIN, ignored(), 0)
    assert (found.plausible, found.p_value) == ([Configuration(1)], 1)
    assert fit_configuration(engine(), given, STATED, ignored(), 0) is None


@pytest.mark.parametrize("order", [{}, {"llama_cpp": True}, {"vllm": True}, {"sglang": True}])
def test_without_rounding_the_chances_are_the_samplers(order):
    decoding = Decoding(10, 0.8, 0.1, repetition_penalty=1.2, frequency_penalty=0.3, **order)
    prompt, response = PROMPTS[0] * 3, texts(STATED)[1][1] * 2
    likelihood = Likelihood(Candidates.read(engine(), [(prompt, response)], ()))
    likelihood.rounding *= 1e-3
    candidates, chances = likelihood.chances(Configuration(1.5, decoding))
    histories = [(prompt, response[:step]) for step in range(len(response))]
    expected = (shaped(next(engine().logits([(prompt, response)])), histories, 1.5, decoding) / 1.5).softmax(
        1
    )
    torch.testing.assert_close(
        chances[:, :10], expected.gather(1, candidates.tokens[:, :10]), atol=1e-3, rtol=0
    )


def test_a_response_is_read_as_far_as_its_first_broken_character():
    assert intact(CODEC, CODEC.response("ba é\N{REPLACEMENT CHARACTER}du")) == CODEC.response("ba é")
    assert intact(CODEC, CODEC.response("ba é du")) == CODEC.response("ba é du")


def test_changes_are_worded():
    assert worded(LLAMA_CPP.changes(Configuration(0.5, Decoding(min_p=0.05)))) == (
        "temperature 0.8, top_k 40 and top_p 0.95, in llama.cpp's order"
    )
