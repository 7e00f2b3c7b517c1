"""Time the engine beside transformers' batched `generate` and a batched scoring pass.

Both build the same thing from one loaded model: m responses to each prompt, as normalised text, with
each token's rank, log-probability and entropy. They take turns, a block of prompts at a time.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import GenerationConfig, PreTrainedModel

from samemodel.models.engine import Engine, Trace
from samemodel.models.loading import load_model, load_tokenizer, stop_tokens
from samemodel.models.responder import Responder
from samemodel.models.text import Codec

PROMPTS = Path(__file__).parent / "data" / "prompts" / "chat.jsonl"
TEMPERATURE, NEW_TOKENS = 0.5, 30

References = list[list[Trace]]  # for each prompt, the trace of each response


def with_engine(responder: Responder, prompts: Sequence[str], seeds: Sequence[int], m: int) -> References:
    groups = responder.respond(prompts, seeds, m, temperature=TEMPERATURE, max_new_tokens=NEW_TOKENS)
    unscored = [[response.text for response in group if response.trace is None] for group in groups]
    rescored = responder.trace(prompts, unscored, temperature=TEMPERATURE)
    return [
        [response.trace or traces[response.text] for response in group]
        for group, traces in zip(groups, rescored, strict=True)
    ]


@torch.inference_mode()
def with_generate(
    model: PreTrainedModel, codec: Codec, prompts: Sequence[str], m: int, batch: int
) -> References:
    """Batches run across prompts where m is small, and equal texts are scored once."""
    stop = sorted({*stop_tokens(model, codec.tokenizer), *codec.end_of_turn})
    model.generation_config = GenerationConfig(
        do_sample=True,
        temperature=TEMPERATURE,
        top_k=0,
        max_new_tokens=NEW_TOKENS,
        eos_token_id=stop,
        pad_token_id=stop[0],
    )
    encoded = [codec.prompt(prompt) for prompt in prompts]
    rows, texts = [prompt for prompt in encoded for _ in range(m)], []
    for start in range(0, len(rows), batch):
        ids = padded(rows[start : start + batch], "left").to(model.device)
        output = model.generate(input_ids=ids.clamp(min=0), attention_mask=(ids >= 0).long())
        texts += [codec.normalise(codec.decode(tokens)) for tokens in output[:, ids.shape[1] :].tolist()]
    references = []
    for number, prompt in enumerate(encoded):
        group = texts[number * m : (number + 1) * m]
        distinct, traces = list(dict.fromkeys(group)), []
        for start in range(0, len(distinct), batch):
            traces += score(model, prompt, [codec.response(text) for text in distinct[start : start + batch]])
        references.append([traces[distinct.index(text)] for text in group])
    return references


def score(model: PreTrainedModel, prompt: list[int], responses: list[list[int]]) -> list[Trace]:
    """One forward pass, with logits for the responses only."""
    ids = padded([prompt + response for response in responses], "right").clamp(min=0).to(model.device)
    output = model(input_ids=ids, use_cache=False, logits_to_keep=ids.shape[1] - len(prompt) + 1)
    traces = []
    for row, response in zip(output.logits, responses, strict=True):
        logits = row[: len(response)].float()
        tokens = torch.tensor(response, dtype=torch.long, device=model.device)[:, None]
        log_probs = (logits / TEMPERATURE).log_softmax(-1)
        ranks = 1 + (logits > logits.gather(1, tokens)).sum(-1)
        # The floor keeps denormal numbers, which are slow, from counting against this side.
        entropies = -(log_probs.clamp(min=-60).exp() * log_probs).sum(-1)
        columns = tokens[:, 0], ranks, log_probs.gather(1, tokens)[:, 0], entropies
        traces.append(Trace(*(column.cpu().numpy() for column in columns)))
    return traces


def padded(rows: list[list[int]], side: str) -> torch.Tensor:
    tensors = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side)


def describe(name: str, seconds: float, references: References) -> str:
    """The two sides' lengths and log ranks should agree, within sampling noise."""
    ranks = np.concatenate([trace.ranks for group in references for trace in group])
    return (
        f"{name:<9}{seconds:8.1f} s {seconds / len(references):7.2f} s a prompt "
        f"{len(ranks):8,} tokens, mean log rank {np.log(ranks).mean():.3f}"
    )


def sharing(references: References) -> str:
    prefixes = [
        (number, *trace.tokens[: end + 1].tolist())
        for number, group in enumerate(references)
        for trace in group
        for end in range(len(trace.tokens))
    ]
    distinct = len(set(prefixes))
    return f"sharing  {distinct:,} distinct prefixes in {len(prefixes):,} tokens"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--model", type=Path, default="HuggingFaceTB/SmolLM2-135M-Instruct", help="hub id or folder"
    )
    parser.add_argument("--prompts", type=int, default=10, help="how many of the bundled chat prompts")
    parser.add_argument("--m", type=int, default=100, help="responses to each prompt")
    parser.add_argument(
        "--dtype", choices=["float32", "bfloat16", "float16"], default="float32", help="for both sides"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu or cuda")
    parser.add_argument("--block", type=int, default=5, help="prompts in each turn")
    parser.add_argument("--batch", type=int, default=100, help="rows in each of generate's batches")
    parser.add_argument("--memory-gb", type=float, default=1.0, help="the engine's memory budget")
    args = parser.parse_args()

    prompts = [json.loads(line)["prompt"] for line in PROMPTS.read_text("utf-8").splitlines()[: args.prompts]]
    model = load_model(args.model, dtype=args.dtype, device=args.device)
    codec = Codec(load_tokenizer(args.model), date="2024-07-26")
    responder = Responder(Engine(model, args.memory_gb), codec)
    torch.manual_seed(0)
    with torch.inference_mode():
        score(model, codec.prompt(prompts[0]), [[0]])  # Neither side pays for reading the weights in.

    seconds = {"engine": 0.0, "generate": 0.0}
    references: dict[str, References] = {"engine": [], "generate": []}
    for start in range(0, len(prompts), args.block):
        block = prompts[start : start + args.block]
        began = time.perf_counter()
        references["engine"] += with_engine(responder, block, range(start, start + len(block)), args.m)
        turn = time.perf_counter()
        references["generate"] += with_generate(model, codec, block, args.m, args.batch)
        seconds["engine"] += turn - began
        seconds["generate"] += time.perf_counter() - turn

    print(
        f"{args.model}, {args.dtype}, {model.device} with {torch.get_num_threads()} threads: "
        f"{len(prompts)} prompts, m = {args.m}, {NEW_TOKENS} tokens at temperature {TEMPERATURE}"
    )
    for name in seconds:
        print(describe(name, seconds[name], references[name]))
    print(sharing(references["engine"]))
    if responder.engine.fallback:
        print(f"The engine took the plain path: {responder.engine.fallback}.")
    print(f"ratio    {seconds['generate'] / seconds['engine']:.1f} times faster")


if __name__ == "__main__":
    main()
