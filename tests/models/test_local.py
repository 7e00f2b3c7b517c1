from dataclasses import dataclass, replace

import pytest
import torch

from plain_model import assert_traces
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from tiny import CONTEXT, END, EOS, PAD, TURN, tiny_model, tiny_tokenizer

CODEC = Codec(tiny_tokenizer(), "2024-07-26")
both_paths = pytest.mark.parametrize("use_generate", [False, True])


@dataclass
class Response:
    raw: str
    text: str
    trace: object  # where the sampling pass gave it


def respond(model, prompt="Hello", count=2, codec=CODEC, temperature=0.5, max_new_tokens=8, **options):
    local = LocalModel(Engine(model), codec, **options)
    asked = Exchange(prompt, temperature=temperature, max_tokens=max_new_tokens)
    raws = [reply.response for reply in local.sample([replace(asked, sample=i) for i in range(count)])]
    texts = map(codec.normalise, raws)
    return [
        Response(raw, text, local._scored.get((prompt, text, temperature)))
        for raw, text in zip(raws, texts, strict=True)
    ]


def score(model, texts, prompt="Hello"):
    exchanges = [Exchange(prompt, text, temperature=0.5) for text in texts]
    return dict(zip(texts, LocalModel(Engine(model), CODEC).score(exchanges), strict=True))


def reciting(*tokens):
    """A model that answers with these distinct tokens: each token's embedding selects the next."""
    model = tiny_model()
    with torch.no_grad():
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight.zero_()
            layer.mlp.down_proj.weight.zero_()
        model.lm_head.weight.zero_()
        for before, token in zip([CODEC.prompt("Hello")[-1], *tokens], tokens, strict=False):
            model.lm_head.weight[token] = 10 * model.model.embed_tokens.weight[before]
    return model


def pieces(*texts):
    return [token for text in texts for token in CODEC.response(text)]


@both_paths
@pytest.mark.parametrize("stop", [EOS, END, TURN, PAD], ids=["tokenizer", "template", "generation", "config"])
def test_any_declared_end_of_turn_ends_a_response(stop, use_generate):
    model = reciting(*pieces("ba"), stop, *pieces("ko"))
    model.generation_config.eos_token_id, model.config.eos_token_id = [7, TURN], PAD
    model.model.embed_tokens.weight.data[PAD] = 1
    assert [response.raw for response in respond(model, use_generate=use_generate)] == ["ba", "ba"]


@both_paths
@pytest.mark.parametrize("said", ["", " "])
def test_an_empty_response_is_an_outcome_like_any_other(said, use_generate):
    model = reciting(*pieces(said), EOS)
    assert [(r.raw, r.text) for r in respond(model, use_generate=use_generate)] == [(said, "")] * 2
    traces = score(model, ["", ""])
    assert {text: len(trace.ranks) for text, trace in traces.items()} == {"": 0}


@pytest.mark.parametrize("said", [("b", "a"), (" ", "ba")])
def test_text_that_encodes_to_other_tokens_is_scored_as_text(said):
    model = reciting(*pieces(*said), EOS)
    assert [(response.text, response.trace) for response in respond(model)] == [("ba", None)] * 2
    trace = score(model, ["ba"])["ba"]
    assert trace.tokens.tolist() == pieces("ba")
    assert trace.ranks[0] > 1


def test_a_response_cut_inside_a_character_loses_it_in_its_text_and_its_trace():
    response, _ = respond(reciting(*pieces("ba語"), EOS), max_new_tokens=3)
    assert (response.raw, response.text) == ("ba\ufffd", "ba")
    assert response.trace.tokens.tolist() == pieces("ba")


def test_a_trace_from_sampling_is_that_of_the_text():
    model = tiny_model()
    responses = respond(model, count=100, temperature=1.5)
    traced = [response for response in responses if response.trace is not None]
    assert 20 < len(traced) < 100
    for response in traced:
        assert response.trace.tokens.tolist() == CODEC.response(response.text)
        assert_traces(model, CODEC.prompt("Hello"), response.trace, 1.5)


def test_samples_that_will_not_be_scored_keep_no_trace():
    model = tiny_model().bfloat16()
    kept, plain = (respond(model, count=20, will_score=will_score) for will_score in (True, False))
    assert [response.raw for response in kept] == [response.raw for response in plain]
    assert any(response.trace for response in kept)
    assert not any(response.trace for response in plain)


def test_a_system_prompt_changes_the_responses():
    model, persona = tiny_model(), Codec(CODEC.tokenizer, CODEC.date, "Talk like a pirate, in rhyme.")
    plain, hidden = (respond(model, count=20, codec=codec) for codec in (CODEC, persona))
    assert [response.text for response in plain] != [response.text for response in hidden]
    traced = next(response for response in hidden if response.trace is not None and response.text)
    assert_traces(model, persona.prompt("Hello"), traced.trace, 0.5)


def test_the_reference_scores_the_text_of_a_model_with_another_tokenizer():
    other = Codec(tiny_tokenizer(None, "other"), CODEC.date)
    texts = [response.text for response in respond(tiny_model("gpt2", vocabulary="other"), codec=other)]
    model = tiny_model()
    traces = score(model, texts)
    for text in texts:
        assert text
        assert CODEC.decode(traces[text].tokens.tolist()) == text
        assert_traces(model, CODEC.prompt("Hello"), traces[text], 0.5)


def test_a_prompt_that_does_not_fit_is_refused_and_never_cut():
    model = tiny_model("gpt2")
    with pytest.raises(UserError, match=rf"of {CONTEXT - 7} tokens and 8 more.*prompts\.max_tokens"):
        respond(model, "?" * (CONTEXT - len(CODEC.prompt("")) - 7))
    with pytest.raises(UserError, match=rf"do not fit this model's {CONTEXT}\. Lower prompts\.max_tokens"):
        score(model, ["ba"], "?" * CONTEXT)


def test_responses_and_scores_reach_the_end_of_the_context():
    model, room = tiny_model("gpt2", max_position_embeddings=40), 40 - len(CODEC.prompt("Hello"))
    local = LocalModel(Engine(model), CODEC)
    asked = [Exchange("Hello", sample=i, temperature=1, max_tokens=room) for i in range(20)]
    assert max(len(scored.tokens) for scored in local.score(local.sample(asked))) == room
    (scored,) = local.score([Exchange("Hello", "ba" * 99, temperature=0.5)])
    assert len(scored.ranks) == room
    assert local.engine.fallback is None
