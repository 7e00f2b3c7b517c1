import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from plain_model import assert_traces, logits_of, random_prompts
from samemodel.models.engine import Engine, attention, batching, core, linear, tree
from tiny import ARCHITECTURES, END, EOS, tiny_model

NEED_FALLBACK = {"qwen3_5_text", "gpt_neo", "bloom"}
ON_TREE = [name for name in ARCHITECTURES if name not in NEED_FALLBACK]
# On both sides of the windows, 8 and 24. The last two are equal, and the first begins every other.
PROMPTS = random_prompts(1, 5, 20, 40) + random_prompts(9) * 2

# Their padding is both shorter and longer than what they share.
INSTRUCTED = [random_prompts(14)[0] + own[::-1] for own in random_prompts(1, 3, 8, 20, 22)]


def sample(engine, prompts=PROMPTS, count=6, seeds=None, **options):
    settings = {"temperature": 0.7, "max_new_tokens": 12, "stop": {EOS, END}, **options}
    return engine.sample(prompts, seeds or range(len(prompts)), count, **settings)


def tokens_of(samples):
    return [[trace.tokens.tolist() for trace in group] for group in samples]


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("architecture", ON_TREE)
def test_sampled_traces_equal_a_forward_pass(architecture, fused):
    model = tiny_model(architecture, attn_implementation="eager")
    engine = Engine(model)
    engine.patch.fused = fused
    samples = sample(engine)
    assert (engine.fallback, engine.patch.fused) == (None, fused)
    for prompt, group in zip(PROMPTS, samples, strict=True):
        assert len(group) == 6
        for trace in group:
            assert_traces(model, prompt, trace, 0.7)


@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_scores_equal_a_forward_pass(architecture, fused):
    model = tiny_model(architecture, attn_implementation="eager")
    engine = Engine(model)
    engine.patch.fused = fused
    forks = [[300], [300, 301, 302], [], [300, 301, 7], [300, 301, 302], [*range(280, 295)], [9, EOS, 9]]
    given = [forks, forks[::-1], [], forks, [[]], forks[:2]]
    traces = engine.score(PROMPTS, given, temperature=0.5)
    assert (engine.fallback is not None) == (architecture in NEED_FALLBACK)
    assert tokens_of(traces) == given
    for prompt, group in zip(PROMPTS, traces, strict=True):
        for trace in group:
            assert_traces(model, prompt, trace, 0.5)


@pytest.mark.parametrize(
    ("architecture", "memory_gb"),
    [*((name, None) for name in ARCHITECTURES), ("llama", 1e-3), ("llama", 1e-9)],
)
def test_the_logits_of_given_texts_equal_a_forward_pass_however_they_are_batched(architecture, memory_gb):
    model = tiny_model(architecture, attn_implementation="eager")
    engine = Engine(model, memory_gb)
    for texts in [[300], [*range(280, 295)], [7], [300, 301], [9, 8, 7], [9, 8, 6]], [[300]] * 6:
        pairs = list(zip(PROMPTS, texts, strict=True))
        for (prompt, text), found in zip(pairs, engine.logits(pairs), strict=True):
            expected = logits_of(model, [*prompt, *text[:-1]])[-len(text) :]
            torch.testing.assert_close(found, expected.float(), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_first_tokens_equal_one_prompt_a_pass(architecture):
    model = tiny_model(architecture, attn_implementation="eager")
    prompts = PROMPTS + random_prompts(*range(2, 30), 7, 7, 7)
    expected = [logits_of(model, prompt)[-1].argmax().item() for prompt in prompts]
    assert len(set(expected)) > 5
    assert [best for (best,) in Engine(model).top_tokens(prompts, 1)] == expected


def test_a_long_prompt_under_a_window_and_a_cap_equals_a_forward_pass(monkeypatch):
    monkeypatch.setattr(attention, "_CPU_LOGITS", 2**17)  # Its queries are taken in parts.
    model = tiny_model("gemma2", attn_implementation="eager", sliding_window=150)
    engine, prompts = Engine(model), random_prompts(300, 145)
    for prompt, (trace,) in zip(prompts, sample(engine, prompts, 1, stop=()), strict=True):
        assert_traces(model, prompt, trace, 0.7)
    assert engine.fallback is None


def test_the_self_check_runs_again_when_sequences_outgrow_it():
    # These positions are scaled by the longest sequence in the pass, but only past 16 tokens.
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 16, "factor": 1.0}
    model = tiny_model(rope_parameters={**rope, "short_factor": [1.0] * 8, "long_factor": [9.0] * 8})
    engine = Engine(model)
    engine.top_tokens(random_prompts(10), 1)
    assert engine.fallback is None
    engine.top_tokens(random_prompts(40), 1)
    assert "logits are off" in engine.fallback


def test_each_distinct_prefix_passes_through_the_model_once():
    model, passed = tiny_model(), []
    engine = Engine(model)
    sample(engine, stop=())  # Leaves the self-check behind.
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: passed.append(ids[0].numel()))
    prompts = PROMPTS[1:4]
    samples = tokens_of(sample(engine, prompts, 50, stop=()))
    sequences = [(*p, *tokens) for p, group in zip(prompts, samples, strict=True) for tokens in group]
    assert sum(passed) == len({tokens[:end] for tokens in sequences for end in range(1, len(tokens))})


def test_given_texts_take_two_passes_and_each_distinct_prefix_once():
    model, passed = tiny_model(), []
    engine, texts = Engine(model), [[300, 301, 302, 303], [300, 301, 7, 8], [9]]
    engine.score(PROMPTS[2:4], [texts] * 2, temperature=1)  # Leaves the self-check behind.
    model.get_input_embeddings().register_forward_hook(lambda _, ids, __: passed.append(ids[0].numel()))
    engine.score(PROMPTS[2:4], [texts] * 2, temperature=1)
    assert passed == [len({tuple(p[:end]) for p in PROMPTS[2:4] for end in range(1, 41)}), 2 * 4]


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "gemma2"])
def test_padding_and_the_memory_budget_change_no_sample(architecture):
    model = tiny_model(architecture, attn_implementation="eager")
    together = tokens_of(sample(Engine(model)))
    alone = [tokens_of(sample(Engine(model), [p], seeds=[seed]))[0] for seed, p in enumerate(PROMPTS)]
    shares = []
    parted = tokens_of(sample(Engine(model, memory_gb=3e-4, progress=shares.append)))
    assert together == alone == parted
    assert len(shares) > len(PROMPTS)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("use_generate", [False, True])
def test_the_seed_decides_the_samples(use_generate):
    engine = Engine(tiny_model())

    def draw(seed):
        samples = sample(engine, PROMPTS[:1], seeds=[seed], use_generate=use_generate)
        return samples if use_generate else tokens_of(samples)

    assert draw(1) == draw(1) != draw(2)


def test_batches_of_generate_do_not_repeat_each_others_random_numbers():
    (group,) = sample(Engine(tiny_model(), memory_gb=1e-9), PROMPTS[:1], temperature=2, use_generate=True)
    assert len(set(map(tuple, group))) == 6


@pytest.mark.parametrize(
    "prompts", [PROMPTS, PROMPTS[1:], INSTRUCTED], ids=["read each time", "read once", "one system prompt"]
)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_positions_are_right_under_left_padding(architecture, prompts):
    model = tiny_model(architecture, attn_implementation="eager")
    options = {"temperature": 1e-5, "max_new_tokens": 6, "stop": (), "use_generate": True}
    for prompt, (_, tokens) in zip(prompts, sample(Engine(model), prompts, 2, **options), strict=True):
        logits = logits_of(model, prompt + tokens)[len(prompt) - 1 : -1]
        # Two tokens may all but tie for the lead.
        assert logits[range(6), tokens].tolist() == pytest.approx(logits.amax(-1).tolist(), abs=1e-3)


def test_generate_reads_a_system_prompt_once():
    model, read = tiny_model(), []
    model.get_input_embeddings().register_forward_hook(lambda _, given, __: read.append(given[0].shape))
    sample(Engine(model), INSTRUCTED, 2, max_new_tokens=1, use_generate=True)
    assert read == [(1, 35), (5, 35 - 13), (10, 1)]


@pytest.mark.parametrize("spare", [0, 1e9], ids=["converted each time", "copied"])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_layers_that_generate_gets_round_as_torchs_own_do(dtype, spare, monkeypatch):
    monkeypatch.setattr(linear, "has_bfloat16", lambda: False)
    layers = linear.unemulated_layers(tiny_model().to(dtype), spare)
    assert layers
    for (layer, _), forward in layers.items():
        x = torch.randn(50, layer.in_features, generator=torch.Generator().manual_seed(0)).to(dtype)
        assert (forward(x) == layer(x)).float().mean() > 0.99


def limit_memory(monkeypatch, rows):
    tried, walk = [], tree.sample

    def limited(model, prompts, prompt_of, *rest):
        tried.append(len(prompt_of))
        if len(prompt_of) > rows:
            raise torch.OutOfMemoryError
        return walk(model, prompts, prompt_of, *rest)

    monkeypatch.setattr(tree, "sample", limited)
    return tried


def test_running_out_of_memory_halves_the_batch_and_loses_nothing(monkeypatch):
    model = tiny_model()
    expected = tokens_of(sample(Engine(model), PROMPTS[:1], 64))
    tried = limit_memory(monkeypatch, 20)
    assert tokens_of(sample(Engine(model), PROMPTS[:1], 64)) == expected
    assert tried[:3] == pytest.approx([64, 32, 16], abs=1)


def test_logits_that_run_out_of_memory_take_smaller_batches(monkeypatch):
    engine, pairs, whole = Engine(tiny_model()), [(prompt, [7, 8]) for prompt in PROMPTS], tree.logits
    expected = list(engine.logits(pairs))

    def limited(model, prompts, texts):
        if len(prompts) > 2:
            raise torch.OutOfMemoryError
        return whole(model, prompts, texts)

    monkeypatch.setattr(tree, "logits", limited)
    torch.testing.assert_close(list(engine.logits(pairs)), expected, atol=2e-3, rtol=1e-3)


def test_running_out_of_memory_on_one_row_is_raised(monkeypatch):
    limit_memory(monkeypatch, 0)
    with pytest.raises(torch.OutOfMemoryError):
        sample(Engine(tiny_model()))


@pytest.mark.parametrize("architecture", ["gpt2", "bloom"])
def test_the_model_is_left_as_it_was(architecture):
    model = tiny_model(architecture)
    before, settings = logits_of(model, PROMPTS[2]), model.generation_config
    sample(Engine(model))
    assert torch.equal(logits_of(model, PROMPTS[2]), before)
    assert model.generation_config is settings


def test_logits_that_are_not_finite_are_never_taken_for_a_result():
    model = tiny_model()
    model.lm_head.weight.data[300] = torch.nan
    with pytest.raises(FloatingPointError):
        Engine(model).score(PROMPTS[:1], [[[300]]], temperature=1)
    with pytest.raises(FloatingPointError):
        Engine(model).top_tokens(PROMPTS, 1)


@pytest.mark.parametrize("fused", [False, True])
def test_bfloat16_stays_on_the_tree_and_near_a_forward_pass(fused):
    model = tiny_model().bfloat16()
    engine = Engine(model)
    engine.patch.fused = fused
    (group,) = sample(engine, PROMPTS[2:3], temperature=1)
    assert (engine.fallback, engine.patch.fused) == (None, fused)
    for trace in group:
        assert_traces(model, PROMPTS[2], trace, 1, tolerance=0.3)
    assert np.concatenate([trace.ranks for trace in group]).max() > 1


@pytest.mark.parametrize("fault", ["missing", "wrong"])
def test_public_operators_take_over_from_private_ones(monkeypatch, fault):
    def broken(x, *_):
        if fault == "missing":
            raise AttributeError
        return torch.zeros_like(x)

    model = tiny_model().cpu()
    expected = tokens_of(sample(Engine(model)))
    monkeypatch.setattr(core, "has_one_dnn", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", broken, raising=False)
    engine = Engine(model)
    assert tokens_of(sample(engine)) == expected
    assert (engine.fallback, engine.patch.one_dnn) == (None, False)


def test_a_processor_without_avx2_gives_the_same_samples():
    script = "from models.test_engine import *; e = Engine(tiny_model().cpu()); "
    script += "print(tokens_of(sample(e)), e.patch.one_dnn, e.fallback)"
    forced = {
        "ATEN_CPU_CAPABILITY": "default",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
    }
    command, tests = [sys.executable, "-c", script], Path(__file__).parents[1]
    printed = subprocess.check_output(command, cwd=tests, env=os.environ | forced, text=True)
    assert printed.strip() == f"{tokens_of(sample(Engine(tiny_model().cpu())))} False None"


def test_the_default_budget_is_a_share_of_the_free_memory(monkeypatch):
    def budget(free):
        monkeypatch.setattr(batching.psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
        return batching.budget_bytes(tiny_model().cpu(), None)

    assert budget(2**30) == 2 * budget(2**29) == 2**28
    assert budget(2**40) == budget(2**50) == 2 * 2**30
    assert batching.estimate_share(tiny_model().cpu()) * 1.4 < 1  # as resident memory
