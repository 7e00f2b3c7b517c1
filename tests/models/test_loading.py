import json
import os
import shutil
from functools import partial

import numpy as np
import peft
import pytest
import torch
from safetensors.torch import load_file, save_file

from plain_model import assert_traces, logits_of, random_prompts
from samemodel.bundle import ROOT
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.models import quantizers
from samemodel.models.engine import Engine
from samemodel.models.loading import (
    attach_adapter,
    choose_device,
    load_model,
    load_tokenizer,
    own_dtype,
    unpack,
)
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from tiny import DEVICE, save_tiny, tiny_model

PAPER = ["llama", "mllama", "mistral", "gemma2"]
TODAY = ["mistral3", "gemma3_text", "gemma4_text", "qwen3", "qwen3_moe", "gpt_oss", "qwen3_5_text"]
(PROMPT,) = random_prompts(30)


def load(folder, dtype="float32", quantization=None, **options):
    if quantization:
        return getattr(quantizers, quantization)(partial(load, folder, dtype), dtype)
    return load_model(folder, dtype=dtype, device=DEVICE, **options)


def distance(model, other):
    """Between two models' logits, as a share of their spread."""
    logits = logits_of(other, PROMPT)
    return ((logits_of(model, PROMPT) - logits).std() / logits.std()).item()


@pytest.mark.parametrize("architecture", [*PAPER, *TODAY])
def test_a_checkpoint_loads_as_the_model_that_was_saved(tmp_path, architecture):
    # Eager attention is the one that applies Gemma's cap.
    saved = tiny_model(architecture, attn_implementation="eager")
    assert distance(load(save_tiny(tmp_path, architecture)), saved) < 1e-5


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("quantization", ["int8", "nf4", "fp4"])
@pytest.mark.parametrize("architecture", PAPER)
def test_a_quantized_model_is_saved_reloaded_sampled_and_scored(tmp_path, architecture, quantization, dtype):
    base = save_tiny(tmp_path / "base", architecture)
    built = load(base, dtype, quantization=quantization)
    built.save_pretrained(tmp_path / "variant")
    model = load(tmp_path / "variant", dtype)
    assert distance(model, built) == 0
    assert 0.005 < distance(model, load(base, dtype)) < 0.6

    codec = Codec(load_tokenizer(base), "2024-07-26")
    engine = Engine(model)
    asked = [Exchange("Hello", sample=i, temperature=1, max_tokens=5) for i in range(4)]
    traces = LocalModel(engine, codec).score(LocalModel(engine, codec).sample(asked))
    assert engine.fallback is None
    assert any(len(trace.tokens) for trace in traces)
    exact = dtype == "float32" and quantization != "int8"
    for trace in traces:
        assert_traces(built, codec.prompt("Hello"), trace, 1, tolerance=2e-3 if exact else 0.4)


def test_int8_depends_on_its_batch_but_its_scores_do_not(tmp_path):
    original = tiny_model()
    for layer in original.model.layers:
        layer.input_layernorm.weight.data *= 2.2  # Some activations now pass int8's outlier threshold.
    original.save_pretrained(tmp_path)
    model = load(tmp_path, quantization="int8")
    prompts = random_prompts(*[6] * 20)
    with torch.no_grad():
        batched = model(input_ids=torch.tensor(prompts, device=DEVICE)).logits[0].cpu()
    assert (batched - logits_of(model, prompts[0])).abs().max() > 0.01

    engine, texts = Engine(model), [[300, 301, 302], [310] * 9]
    alone = engine.score(prompts[:1], [texts[:1]], temperature=0.5)[0][0]
    among_others = engine.score(prompts, [texts] * 20, temperature=0.5)[0][0]
    np.testing.assert_array_equal(alone.log_probs, among_others.log_probs)


def test_a_checkpoint_that_lacks_weights_is_refused(tmp_path):
    file = save_tiny(tmp_path) / "model.safetensors"
    save_file({name: x.clone() for name, x in load_file(file).items() if name != "model.norm.weight"}, file)
    with pytest.raises(UserError, match=r"lacks 1 weights, such as model\.norm\.weight"):
        load(tmp_path)


def test_a_pickled_checkpoint_loads_only_on_request(tmp_path):
    (save_tiny(tmp_path) / "model.safetensors").unlink()
    torch.save(tiny_model().state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(OSError, match=r"no file named model\.safetensors"):
        load(tmp_path)
    assert distance(load(tmp_path, pickle=True), tiny_model()) < 1e-5


@pytest.mark.parametrize(("stated", "found"), [({"dtype": "bfloat16"}, "bfloat16"), ({}, "float32")])
def test_a_checkpoint_that_states_no_precision_is_not_rounded(tmp_path, stated, found):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2", **stated}))
    assert own_dtype(tmp_path) == found


def test_asking_for_a_gpu_that_is_not_there_names_the_setting(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device("auto") == "cpu"
    with pytest.raises(UserError, match=r"compute\.device is cuda, but this job sees no GPU"):
        choose_device("cuda")


def save_adapter(model, folder):
    torch.manual_seed(0)
    config = peft.LoraConfig(r=4, target_modules=".*(_proj|dense)", init_lora_weights=False, lora_dropout=0.5)
    adapted = peft.get_peft_model(model, config).eval()
    adapted.save_pretrained(folder)
    return adapted


@pytest.mark.parametrize(
    ("architecture", "dtype", "quantization"),
    [
        ("llama", "float32", None),
        ("llama", "bfloat16", None),
        ("llama", "float32", "nf4"),
        ("llama", "float32", "int8"),
        ("mllama", "float32", None),
    ],
)
def test_a_served_adapter_is_the_one_that_was_saved(tmp_path, architecture, dtype, quantization):
    base = save_tiny(tmp_path / "base", architecture)
    adapted = save_adapter(load(base, dtype, quantization=quantization), tmp_path / "adapter")
    model = load(base, dtype, quantization=quantization)
    assert distance(model, adapted) > 0.1
    attach_adapter(model, tmp_path / "adapter")
    assert distance(model, adapted) == 0

    engine = Engine(model)
    ((trace,),) = engine.score([PROMPT], [[[300, 301, 302]]], temperature=1)
    assert engine.fallback is None
    exact = dtype == "float32" and quantization != "int8"
    assert_traces(adapted, PROMPT, trace, 1, tolerance=2e-3 if exact else 0.4)


@pytest.mark.parametrize(
    "other",
    [{"hidden_size": 32}, {"num_hidden_layers": 1}, {"num_hidden_layers": 3}, {"architecture": "gpt_neox"}],
    ids=str,
)
def test_an_adapter_for_another_base_is_refused(tmp_path, other):
    save_adapter(load(save_tiny(tmp_path / "other", **other)), tmp_path / "adapter")
    with pytest.raises(UserError, match=r"does not fit this model; it was made for .*other"):
        attach_adapter(tiny_model(), tmp_path / "adapter")


def test_a_learned_prompt_is_refused(tmp_path):
    peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2).save_pretrained(tmp_path)
    with pytest.raises(UserError, match="learned prompt"):
        attach_adapter(tiny_model(), tmp_path)


@pytest.mark.parametrize("quantization", ["int8", "nf4"])
def test_an_unpacked_model_keeps_the_quantized_weights_and_takes_the_tree(tmp_path, quantization):
    base = save_tiny(tmp_path / "base")
    load(base, "bfloat16", quantization=quantization).save_pretrained(tmp_path / "variant")
    model, original = load(tmp_path / "variant"), load(base)
    unpack(model, "float32")
    weight, exact = (weights.model.layers[0].mlp.up_proj.weight for weights in (model, original))
    assert weight.dtype == torch.float32
    assert 0.002 < (weight - exact).std() / exact.std() < (0.01 if quantization == "int8" else 0.12)
    engine = Engine(model)
    ((trace,),) = engine.score([PROMPT], [[[300, 301, 302]]], temperature=1)
    assert engine.fallback is None
    assert_traces(model, PROMPT, trace, 1)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_rtn8_puts_each_group_of_weights_on_its_own_grid(tmp_path, architecture):
    model = load(save_tiny(tmp_path, architecture), quantization="rtn8")
    rows = (
        model.model.layers[0].mlp.up_proj.weight
        if architecture == "llama"
        else model.transformer.h[0].mlp.c_fc.weight.T
    )
    groups = rows.detach().unflatten(1, (-1, 32))
    steps = 127 * groups / groups.abs().amax(-1, keepdim=True)
    assert (steps - steps.round()).abs().max() < 1e-3
    assert 0.001 < distance(model, load(tmp_path)) < 0.1


@pytest.mark.parametrize(
    ("quantization", "least", "most"),
    [
        ("q8_0", 0.001, 0.05),
        ("q4_k_m", 0.02, 0.5),
        ("fp8", 0.02, 0.3),
        ("w4a16", 0.05, 0.7),
        ("kv_fp8", 0.005, 0.2),
    ],
)
def test_a_providers_format_is_reloaded_and_scored_as_its_library_computes_it(
    tmp_path, monkeypatch, quantization, least, most
):
    monkeypatch.setenv("PATH", str(ROOT / ".servers/llama/bin"), prepend=os.pathsep)
    if quantization == "q4_k_m" and not shutil.which("llama-quantize"):
        pytest.skip("It needs `make llama-server`.")
    base = save_tiny(tmp_path / "base")
    with torch.no_grad():
        load(base, quantization=quantization).save_pretrained(tmp_path / "variant")
    model = load(tmp_path / "variant")
    assert least < distance(model, load(base)) < most
    ((trace,),) = Engine(model).score([PROMPT], [[[300, 301, 302]]], temperature=1)
    # Rounding activations magnifies the rounding between two passes.
    assert_traces(model, PROMPT, trace, 1, tolerance=0.4 if "fp8" in quantization else 2e-3)
