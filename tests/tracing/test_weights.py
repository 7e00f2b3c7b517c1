"""Children of each kind, traced by their weights."""

import json
import shutil
from pathlib import Path

import peft
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig


def load(name, **options):
    return AutoModelForCausalLM.from_pretrained(name, **options).requires_grad_(False)


def save(model, folder="child"):
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained("m/ada").save_pretrained(folder)


def with_new_layers():
    model = load("m/stranger")
    model.set_input_embeddings(load("m/kid").get_input_embeddings())
    save(model)


def quantized():
    save(load("m/kid", quantization_config=BitsAndBytesConfig(load_in_4bit=True), device_map="cpu"))


def pickled():
    shutil.copytree("m/kid", "child", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(load("m/kid").state_dict(), "child/pytorch_model.bin")


def renumbered():
    """Its ordinary tokens have their ids in reverse."""
    model = load("m/kid")
    for layer in model.get_input_embeddings(), model.get_output_embeddings():
        layer.weight[5:] = layer.weight[5:].flip(0)
    save(model)
    tokenizer = json.loads((path := Path("child/tokenizer.json")).read_text())
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary |= {token: len(vocabulary) + 4 - number for token, number in vocabulary.items() if number >= 5}
    path.write_text(json.dumps(tokenizer))


@pytest.mark.parametrize("make", [with_new_layers, quantized, pickled, renumbered])
def test_the_weights_name_the_parent(trace, make):
    make()
    status, found, _ = trace("child", "--json", "--trust-pickle")
    assert (status, found["parent"], found["evidence"], found["kin"]) == (3, "m/ada", "weights", ["m/ada"])
    assert found["correlation"]["m/ada"] == pytest.approx(1 / (1 + 0.05**2) ** 0.5, abs=0.001)
    assert "by its weights" in found["verdict"]
    assert "kinship, not direction" in found["warnings"][0]


def test_outputs_alone_read_no_weights(trace):
    with_new_layers()
    status, found, err = trace("child", "--json", "--evidence=outputs")
    assert (status, found["evidence"], found["correlation"]) == (0, None, {})
    assert "embeddings" not in err


def test_an_adapter_that_replaces_the_embeddings_is_judged_by_its_own(trace):
    adapted = peft.get_peft_model(
        load("m/ada"), peft.LoraConfig(target_modules=["q_proj"], modules_to_save=["embed_tokens"])
    )
    own = adapted.get_input_embeddings().modules_to_save["default"]
    own.weight.data = load("m/stranger").get_input_embeddings().weight
    adapted.save_pretrained("child")
    assert trace("child", "--json", parents=["m/ada", "m/stranger"])[1]["kin"] == ["m/stranger"]


def test_a_merge_has_both_parents_among_its_kin(trace):
    merged, tuned = load("m/kid"), load("m/ada")
    noise = torch.Generator().manual_seed(1)
    for own, other in zip(merged.parameters(), tuned.parameters(), strict=True):
        other.mul_(1 + 0.2 * torch.randn(other.shape, generator=noise))
        own.lerp_(other, 0.3)
    save(tuned, "tuned")
    save(merged)
    _, found, _ = trace("child", "--json", parents=["m/bob", "tuned", "m/kid"])
    assert (found["parent"], found["kin"]) == ("m/kid", ["m/kid", "tuned"])
    assert "also related to those of tuned" in found["warnings"][1]


def test_a_rotated_copy_is_found_by_its_outputs(trace):
    model = load("m/ada")  # Its norms have weights of 1, and so commute with a rotation.
    rotation = torch.linalg.qr(torch.randn(64, 64, generator=torch.Generator().manual_seed(0))).Q
    for name, weight in model.named_parameters():
        if weight.ndim == 2:
            weight.copy_(
                rotation.T @ weight if "o_proj" in name or "down_proj" in name else weight @ rotation
            )
    save(model)
    _, found, _ = trace("child", "--json")
    assert (found["parent"], found["evidence"], found["kin"]) == ("m/ada", "outputs", [])
    assert found["similarity"]["m/ada"] == 1
