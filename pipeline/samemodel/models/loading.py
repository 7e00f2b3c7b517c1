"""Loading weights, quantized forms and adapters from local folders."""

import json
import logging
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from samemodel.choices import FULLEST_GPU
from samemodel.errors import UserError

log = logging.getLogger(__name__)

# Their kernels would come from the hub, so their weights are unpacked instead.
_FETCH_KERNELS = {"fp8": "FineGrainedFP8Config", "mxfp4": "Mxfp4Config"}
_VOCABULARY_FILE = re.compile(r"(tokenizer|tekken|.*vocab.*)\.(json|txt)|.*\.(model|tiktoken)")

# It warns at every int8 layer of every pass that it casts to float16.
logging.getLogger("bitsandbytes.autograd._functions").setLevel(logging.ERROR)
logging.getLogger("transformers.integrations.bitsandbytes").setLevel(logging.ERROR)  # and as it unpacks
# On some processors it warns at import that it could not fetch a kernel, which `load_model` switches off.
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
# Callers show their own progress. Of a load report only the missing weights matter, and those are checked.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda record: "LOAD REPORT" not in record.getMessage()
)
transformers.utils.logging.disable_progress_bar()


def choose_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise UserError(f"compute.device is {device}, but this job sees no GPU. Use compute.device=auto.")
    return device


def load_tokenizer(
    folder: Path, *, adapter: Path | None = None, remote_code: bool = False
) -> PreTrainedTokenizerBase:
    """The model's tokenizer, or its adapter's if that has other tokens."""
    tokenizer = _tokenizer_in(folder, remote_code)
    own = _tokenizer_in(adapter, remote_code) if adapter and _has_vocabulary(adapter) else None
    if own is not None and (tokenizer is None or own.get_vocab() != tokenizer.get_vocab()):
        return own
    if tokenizer is None:
        raise UserError(
            f"{folder} has no tokenizer. Save the model's own there, with tokenizer.save_pretrained."
        )
    return tokenizer


def _tokenizer_in(folder: Path, remote_code: bool) -> PreTrainedTokenizerBase | None:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=remote_code)
    except (OSError, TypeError, ValueError) as error:
        if _has_vocabulary(folder) or "trust_remote_code" in str(error):
            raise
        return None
    tokenizer.chat_template = tokenizer.chat_template or _processor_template(folder)
    if isinstance(tokenizer.chat_template, dict) and "default" not in tokenizer.chat_template:
        raise UserError(f"{folder} has several chat templates. Save the one to use as chat_template.jinja.")
    # With no files, transformers makes some tokenizers of their special tokens alone, and perhaps a space.
    return tokenizer if len(tokenizer) > len(tokenizer.added_tokens_decoder) + 1 else None


def _processor_template(folder: Path) -> str | None:
    """Vision-language models may keep their template with the processor, where servers find it."""
    if not (path := folder / "chat_template.json").exists():
        return None
    try:
        return json.loads(path.read_bytes())["chat_template"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is not a JSON object with a chat_template.") from None


def _has_vocabulary(folder: Path) -> bool:
    return any(_VOCABULARY_FILE.fullmatch(file.name) for file in folder.iterdir())


def load_model(
    folder: Path,
    *,
    dtype: str,
    device: str,
    remote_code: bool = False,
    pickle: bool = False,
    **options: object,
) -> PreTrainedModel:
    """Load a causal language model, or the text half of a vision-language one."""
    log.info("Loading %s", folder)
    start = time.monotonic()
    config = AutoConfig.from_pretrained(folder, trust_remote_code=remote_code)
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # The default, SDPA, leaves the cap out.
    method = (getattr(config, "quantization_config", None) or {}).get("quant_method")
    if method in _FETCH_KERNELS:
        options["quantization_config"] = getattr(transformers, _FETCH_KERNELS[method])(dequantize=True)
    with _without_adapter(folder) as whole:
        model, report = _loader(config).from_pretrained(
            whole,
            dtype=getattr(torch, dtype),
            device_map=_device_map(choose_device(device), config, dtype),
            trust_remote_code=remote_code,
            use_safetensors=None if pickle else True,
            output_loading_info=True,
            **options,
        )
    if {"cpu", "disk"} & set(getattr(model, "hf_device_map", {}).values()) and torch.cuda.is_initialized():
        raise UserError(f"{folder} does not fit this machine's GPUs in {dtype}.")
    if method == "compressed-tensors":
        with torch.no_grad():  # Its first pass unpacks the weights.
            model(input_ids=torch.zeros(1, 1, dtype=torch.long, device=model.device))
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"The checkpoint in {folder} lacks {len(missing)} weights, such as {missing[0]}.")
    for layer in model.modules():
        # Where the processor allows, 4-bit layers would compute in bfloat16 whatever `dtype` says.
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False
    log.info("Loaded in %.2f s", time.monotonic() - start)
    return model.eval()


def own_dtype(folder: Path, remote_code: bool = False) -> str:
    """The precision that a checkpoint was saved in. If it does not say, float32 holds any weights exactly."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=remote_code)
    return str(config.dtype or config.get_text_config().dtype or "float32").removeprefix("torch.")


def _loader(config: PreTrainedConfig) -> Any:
    if config.model_type == "mllama_text_model":  # A saved text half of Llama Vision
        return transformers.MllamaForCausalLM
    is_wrapper = type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING and config.get_text_config() is not config
    return transformers.AutoModelForImageTextToText if is_wrapper else AutoModelForCausalLM


def _device_map(device: str, config: PreTrainedConfig, dtype: str) -> str:
    """Several GPUs only for a model that would leave one too little room, since they take turns."""
    if (
        device != "cuda"
        or torch.cuda.device_count() == 1
        or type(config).__module__.startswith("transformers_")
    ):
        return device
    with torch.device("meta"):
        loader = _loader(config)
        weights = (
            getattr(loader, "from_config", loader)(config).num_parameters() * getattr(torch, dtype).itemsize
        )
    return "balanced" if weights > FULLEST_GPU * torch.cuda.mem_get_info()[1] else device


@contextmanager
def _without_adapter(folder: Path) -> Iterator[Path]:
    """transformers would add an adapter that lies beside the weights, though merged ones hold it already."""
    if not (folder / "adapter_config.json").exists():
        yield folder
        return
    log.warning("%s has both whole weights and an adapter. Only the whole weights are used.", folder)
    with tempfile.TemporaryDirectory() as links:
        for file in folder.iterdir():
            if not file.name.startswith("adapter_"):
                Path(links, file.name).symlink_to(file.absolute())
        yield Path(links)


def unpack(model: PreTrainedModel, dtype: str) -> None:
    """Turn bitsandbytes' layers into ordinary ones with the same weights, which round no activations."""
    if getattr(model, "quantization_method", None) == "bitsandbytes":
        model.dequantize(getattr(torch, dtype))
        for weight in model.parameters():  # A quantized checkpoint loads the rest as it was saved.
            weight.data = weight.data.to(getattr(torch, dtype))


def attach_adapter(model: PreTrainedModel, folder: Path) -> None:
    """Add an adapter beside the weights. Merged into low-precision weights, it could be rounded away."""
    import peft  # Slow to import, and most jobs have no adapter.

    config = peft.PeftConfig.from_pretrained(str(folder))
    if config.is_prompt_learning:
        raise UserError(f"The adapter in {folder} is a learned prompt, which is not supported. Use a LoRA.")
    _fit_embeddings(model, peft.load_peft_weights(str(folder), device="cpu"))
    try:
        peft.PeftModel(model, config).load_adapter(str(folder), "default", strict_adapter_check="error")
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"The adapter in {folder} does not fit this model; it was made for "
            f"{config.base_model_name_or_path}. Use that model as its base."
        ) from error
    model.requires_grad_(False).eval()


def _fit_embeddings(model: PreTrainedModel, saved: dict[str, torch.Tensor]) -> None:
    """A fine-tune that adds tokens saves embeddings of another size."""
    ends = (model.get_input_embeddings(), model.get_output_embeddings())
    names = "|".join(name.rpartition(".")[2] for name, layer in model.named_modules() if layer in ends)
    whole = re.compile(rf"\.({names})(\.token_adapter)?(\.base_layer)?\.weight$")
    before = len(ends[0].weight)
    after = max((len(weight) for name, weight in saved.items() if whole.search(name)), default=before)
    if after != before:
        model.resize_token_embeddings(after, mean_resizing=False)
        # New rows that the adapter did not save would be random. Its training began near their mean.
        for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
            layer.weight.data[before:] = layer.weight.data[:before].mean(0)


def stop_tokens(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    """Every end-of-text token that the checkpoint declares; they often disagree."""
    declared = [
        model.generation_config.eos_token_id,
        getattr(model.config.get_text_config(), "eos_token_id", None),
        tokenizer.eos_token_id,
    ]
    return {
        token for ids in declared for token in (ids if isinstance(ids, list) else [ids]) if token is not None
    }
