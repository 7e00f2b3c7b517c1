"""First tokens from the engine beside one prompt a pass, which is how the paper's code gets them.

python benchmarks/first_tokens_speed.py [MODEL ...] [--prompts FILE] [--count 500]
"""

import argparse
import time
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from samemodel.bundle import DATA
from samemodel.models.engine import Engine
from samemodel.models.first_tokens import first_tokens
from samemodel.models.loading import choose_device
from samemodel.prompts.files import read_prompts


@torch.inference_mode()
def one_a_pass(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: list[str]) -> list[str]:
    tokens = []
    for prompt in prompts:
        logits = model(tokenizer.encode(prompt, return_tensors="pt").to(model.device)).logits
        tokens.append(tokenizer.decode(logits[0, -1].argmax(), clean_up_tokenization_spaces=False).strip())
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-135M"])
    parser.add_argument("--prompts", type=Path, default=DATA / "prompts" / "openings.txt")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    arguments = parser.parse_args()
    prompts = read_prompts(arguments.prompts)[: arguments.count]
    clock = time.process_time if arguments.cpu_time else time.perf_counter

    print(f"{len(prompts)} prompts, float32, {choose_device('auto')}, {torch.get_num_threads()} threads")
    for name in arguments.models:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForCausalLM.from_pretrained(name, dtype="float32", device_map=choose_device("auto"))
        one_a_pass(model, tokenizer, prompts[:3])  # so that neither side pays for reading the weights
        started = clock()
        plain = one_a_pass(model, tokenizer, prompts)
        between = clock()
        ours = first_tokens(Engine(model), tokenizer, prompts)
        slow, fast = between - started, clock() - between
        equal = sum(a == b for a, b in zip(plain, ours, strict=True))
        print(
            f"{name}: one a pass {slow:.1f} s, engine {fast:.1f} s, {slow / fast:.1f} times faster; "
            f"{equal} of {len(prompts)} tokens equal"
        )


if __name__ == "__main__":
    main()
