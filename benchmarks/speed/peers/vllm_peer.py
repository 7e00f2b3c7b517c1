"""Scored references from vLLM: m samples of each prompt, with the rank that it reports for each token.

It is spared the entropies, the scoring of text that encodes to other tokens, and any second pass.
"""

import json
import sys

from vllm import LLM, SamplingParams

if __name__ == "__main__":
    task = json.loads(sys.argv[1])
    model = LLM(
        task["model"],
        dtype=task["dtype"],
        enforce_eager=True,
        enable_prefix_caching=True,
        generation_config="vllm",
        max_model_len=1024,
        max_num_batched_tokens=16384,
        max_num_seqs=512,
    )
    asked = SamplingParams(
        n=task["m"], temperature=task["temperature"], max_tokens=task["max_tokens"], logprobs=0
    )
    model.generate("Hello", SamplingParams(n=2, max_tokens=2, logprobs=0), use_tqdm=False)  # to warm it up
    for line in sys.stdin:
        prompts = [{"prompt_token_ids": tokens} for tokens in json.loads(line)]
        ranks = [
            [step[token].rank for token, step in zip(sample.token_ids, sample.logprobs, strict=True)]
            for answer in (model.generate(prompts, asked, use_tqdm=False) if prompts else [])
            for sample in answer.outputs
        ]
        print(json.dumps({"ranks": ranks}), flush=True)
