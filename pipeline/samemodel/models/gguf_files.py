"""Writing llama.cpp's files, and quantizing them with its own program."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import gguf
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from samemodel.errors import Unavailable

_PROGRAM = "llama-quantize"
# llama.cpp's name for how SmolLM2 and SmolLM3 split text, by their architecture and vocabulary size.
_PRE_TOKENIZERS = {("llama", 49_152): "smollm", ("smollm3", 128_256): "llama-bpe"}


def quantize(whole: Path, rounded: Path, recipe: str) -> None:
    """The program picks each matrix's type, from its role, layer and width."""
    if not (program := shutil.which(_PROGRAM)):
        raise Unavailable(f"{recipe} needs {_PROGRAM} on the PATH. It comes with conda-forge's llama.cpp.")
    done = subprocess.run([program, whole, rounded, recipe], capture_output=True, text=True, check=False)
    if done.returncode:
        raise Unavailable(f"{_PROGRAM} failed: {' '.join(done.stderr.splitlines()[-2:])}")


def named(model: PreTrainedModel, weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """These weights of the model, by llama.cpp's names."""
    layers = model.config.get_text_config().num_hidden_layers
    names, found = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers), {}
    for name, weight in weights.items():
        known = names.get_name(name.replace("language_model.", ""), try_suffixes=(".weight",))
        if not known or weight.ndim > 2:
            raise Unavailable(f"A GGUF file needs Llama's layout of weights, and this model has {name}.")
        found[known] = weight.data
    return found


def write_weights(model: PreTrainedModel, weights: Mapping[str, torch.Tensor], path: Path) -> None:
    """A file that can be quantized, but not served."""
    _finish(_begin(model, path, "llama"), weights)


def write_servable(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, path: Path) -> None:
    """A file in float32, of a model that is built as SmolLM2 or SmolLM3 is."""
    config, described = model.config, json.loads(tokenizer.backend_tokenizer.to_str())
    if not (pre_tokenizer := _PRE_TOKENIZERS.get((config.model_type, len(tokenizer)))):
        raise Unavailable("Only SmolLM2's and SmolLM3's models can be converted for llama-server and Ollama.")
    writer = _begin(model, path, config.model_type)
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    vocabulary, kinds = tokenizer.get_vocab(), gguf.TokenType
    added = {
        x["id"]: kinds.CONTROL if x["special"] else kinds.USER_DEFINED for x in described["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(sorted(vocabulary, key=vocabulary.__getitem__))
    writer.add_token_types([added.get(at, kinds.NORMAL) for at in range(len(vocabulary))])
    writer.add_token_merges([" ".join(pair) for pair in described["model"]["merges"]])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    heads = {"attn_q": config.num_attention_heads, "attn_k": config.num_key_value_heads}
    weights = named(model, dict(model.named_parameters()))
    for name, weight in weights.items():
        if count := heads.get(name.split(".")[-2]):
            # transformers rotates the two halves of a head together, and llama.cpp rotates neighbours.
            weights[name] = weight.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
    _finish(writer, weights)


def _begin(model: PreTrainedModel, path: Path, architecture: str) -> gguf.GGUFWriter:
    config, writer = model.config.get_text_config(), gguf.GGUFWriter(path, architecture, use_temp_file=True)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    return writer


def _finish(writer: gguf.GGUFWriter, weights: Mapping[str, torch.Tensor]) -> None:
    for name, weight in weights.items():
        writer.add_tensor(name, weight.float().cpu().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
