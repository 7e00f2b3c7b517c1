"""The C kernels against torch's operators, and the engine without them."""

import functools

import bitsandbytes
import numpy as np
import pytest
import torch

from models.test_engine import ON_TREE, PROMPTS, sample, tokens_of
from plain_model import assert_traces, logits_of
from samemodel.models.engine import Engine, attention, compiled, patch, vocabulary
from samemodel.models.engine.compiled.layers import compiled_layers
from samemodel.models.engine.linear import Recycled
from tiny import tiny_model

CPU = torch.device("cpu")
both_precisions = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
needs_compiler = pytest.mark.skipif(not compiled.kernels_for(CPU, torch.float32), reason="no C compiler")


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    afresh = functools.cache(compiled.kernels_for.__wrapped__)
    for module in compiled, attention, patch, vocabulary:
        monkeypatch.setattr(module, "kernels_for", afresh)


@pytest.mark.parametrize("architecture", ON_TREE)
def test_with_no_compiler_traces_equal_a_forward_pass(architecture, no_compiler):
    model = tiny_model(architecture, attn_implementation="eager").cpu()
    engine = Engine(model)
    prompts = [*PROMPTS, PROMPTS[3][:30]]  # The last ends inside another.
    samples = sample(engine, prompts, count=3)
    scored = engine.score(prompts, tokens_of(samples), temperature=0.7)
    assert (engine.fallback, compiled.kernels_for(CPU, torch.float32)) == (None, None)
    for prompt, drawn, given in zip(prompts, samples, scored, strict=True):
        for trace in *drawn, *given:
            assert_traces(model, prompt, trace, 0.7)


@needs_compiler
@pytest.mark.parametrize("architecture", ON_TREE)
def test_the_kernels_pass_the_self_check(architecture):
    engine = Engine(tiny_model(architecture, attn_implementation="eager").cpu())
    engine.top_tokens(PROMPTS, 1)
    assert (engine.fallback, engine.patch.compiled) == (None, True)


@needs_compiler
@both_precisions
@pytest.mark.parametrize("size", [1, 7, 256, 257, 1000])
def test_reading_the_vocabulary_equals_torchs(dtype, size):
    rng = np.random.default_rng(size)
    logits = torch.tensor(rng.normal(0, 3, (9, size))).to(dtype)
    logits[0, 1::2] = -torch.inf
    rows = np.sort(rng.integers(9, size=200))
    for choices in rng.random(200), rng.integers(size, size=200):
        ours = vocabulary.read(logits, rows, choices, 0.7)
        theirs = vocabulary._read_in_chunks(logits, rows, choices, 0.7)
        for name, column in vars(theirs).items():
            np.testing.assert_allclose(getattr(ours, name), column, atol=2e-5, err_msg=name)


@needs_compiler
@pytest.mark.parametrize(("row", "token"), [(2, 0), (0, 5), (0, -1)])
def test_a_kernel_never_reads_outside_the_logits(row, token):
    with pytest.raises(IndexError):
        vocabulary.read(torch.zeros(2, 5), [row], [token], 1)


@needs_compiler
@torch.inference_mode()
def test_llamas_layers_round_as_transformers_does():
    model = tiny_model(hidden_size=72, intermediate_size=100).cpu().bfloat16()
    found = compiled_layers(model, compiled.kernels_for(CPU, torch.bfloat16))
    x = torch.randn(4, 1, 3, 20, 72, generator=torch.Generator().manual_seed(0)).bfloat16()
    kinds = set()
    for (owner, name), ours in found.items():
        given = (x[0],) if name == "forward" else (x[0], x[1], x[2, :, 0], x[3, :, 0])
        pair = [torch.cat(list(run(*given))) for run in (ours, getattr(owner, name))]
        assert (pair[0] == pair[1]).float().mean() > 0.98
        kinds.add(type(owner).__name__)
    assert kinds == {"LlamaRMSNorm", "LlamaMLP", "module"}


@needs_compiler
def test_layers_that_work_otherwise_are_left_alone():
    found = compiled_layers(tiny_model("gemma2").cpu(), compiled.kernels_for(CPU, torch.float32))
    assert {name for _, name in found} == {"apply_rotary_pos_emb"}


@needs_compiler
@both_precisions
@pytest.mark.parametrize(("rows", "spread"), [(1, 4), (50, 1e-5), (50, 1), (50, 2.5), (3, 1e5)])
@torch.inference_mode()
def test_int8_equals_bitsandbytes_to_the_bit(dtype, rows, spread):
    torch.manual_seed(0)
    model = tiny_model().cpu().to(dtype)
    layer = model.lm_head = bitsandbytes.nn.Linear8bitLt(70, 33, has_fp16_weights=False, threshold=6).eval()
    layer.to("cpu")
    ours = compiled_layers(model, compiled.kernels_for(CPU, dtype))[layer, "forward"]
    x = (spread * torch.randn(1, rows, 70)).to(dtype)
    assert torch.equal(ours(x), layer(x))


def test_the_head_gives_the_models_own_logits_and_overwrites_none_in_use():
    model = tiny_model(vocab_size=5000).cpu()
    pairs = [(prompt, [7]) for prompt in PROMPTS[:3]]
    found = list(Engine(model, memory_gb=1e-9).logits(pairs))
    for (prompt, _), logits in zip(pairs, found, strict=True):
        torch.testing.assert_close(logits, logits_of(model, prompt)[-1:].float(), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("compiler", ["false", 'cc "', "cc -no-such-flag"])
def test_a_broken_compiler_is_named_and_does_no_harm(compiler, no_compiler, monkeypatch, caplog):
    monkeypatch.setenv("CC", compiler)
    with caplog.at_level("INFO"):
        assert compiled.kernels_for(CPU, torch.float32) is None
    assert "no C kernels could be compiled" in caplog.text


def test_memory_is_recycled_only_once_no_view_of_it_is_left():
    memory = Recycled()
    view = memory.empty((4, 8), torch.float32)[1:]
    second = memory.empty((4, 8), torch.float32)
    assert second[1:].data_ptr() != view.data_ptr()
    address = second.data_ptr()
    del second
    assert memory.empty((5, 8), torch.float32).data_ptr() == address
