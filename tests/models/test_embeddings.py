import peft
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from samemodel.models.embeddings import computed_rows, sample_tokens, stored_rows
from samemodel.models.loading import load_model
from tiny import save_tiny, tiny_tokenizer

IDS = [300, 7, 90]


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "gpt_neox", "bloom", "mllama", "mistral3"])
def test_the_stored_rows_are_the_loaded_models(tmp_path, architecture):
    model = load_model(save_tiny(tmp_path, architecture), dtype="float32", device="cpu")
    assert torch.equal(stored_rows(tmp_path, None, IDS), computed_rows(model, IDS))


def test_they_are_found_among_shards_in_bfloat16(tmp_path):
    model = AutoModelForCausalLM.from_pretrained(save_tiny(tmp_path / "whole"), dtype=torch.bfloat16)
    model.save_pretrained(tmp_path / "shards", max_shard_size="60KB")
    assert len(list(tmp_path.glob("shards/*.safetensors"))) > 2
    assert torch.equal(stored_rows(tmp_path / "shards", None, IDS), computed_rows(model, IDS))


def test_quantized_embeddings_are_left_to_the_loaded_model(tmp_path):
    path = save_tiny(tmp_path) / "model.safetensors"
    save_file({name: (100 * weight).to(torch.int8) for name, weight in load_file(path).items()}, path)
    assert stored_rows(tmp_path, None, IDS) is None


@pytest.mark.parametrize(("target", "is_stored"), [("q_proj", True), ("embed_tokens", False)])
def test_so_are_those_that_an_adapter_changes(tmp_path, target, is_stored):
    model = AutoModelForCausalLM.from_pretrained(save_tiny(tmp_path / "base"))
    adapted = peft.get_peft_model(model, peft.LoraConfig(target_modules=[target]))
    adapted.save_pretrained(tmp_path / "lora", save_embedding_layers=False)
    assert (stored_rows(tmp_path / "base", tmp_path / "lora", IDS) is not None) == is_stored


def test_added_tokens_leave_the_sample_as_it_was():
    tokenizer = tiny_tokenizer()
    before = sample_tokens(tokenizer, 50)
    tokenizer.add_tokens([f"<new{number}>" for number in range(100)])
    assert sample_tokens(tokenizer, 50) == before
    assert len(before) == 50
