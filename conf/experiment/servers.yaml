description: Whole audits of real servers at their default settings, honest and not.
family: audits
prompts: [gsm8k]
audits:
  # The default verdict.
  ollama_honest: {count: 10, server: ollama, options: &sampled {n: 30, max_tokens: 8, reference_samples: 10}}
  ollama_q4_0: {count: 10, server: ollama, format: q4_0, options: *sampled}

  # Near ties, from text alone. Only bfloat16 arithmetic flips often, so it gets the most honest audits.
  ties_transformers_bfloat16:
    count: 5
    server: transformers
    format: bfloat16
    options: &greedy
      n: 25
      max_tokens: 40
      temperature: 0
      suspect: q8_0
      extra: &text_alone {logprobs: null, top_logprobs: null, return_token_ids: null}
  ties_transformers_float16: {count: 2, server: transformers, format: float16, options: *greedy}
  ties_transformers_float32: {count: 2, server: transformers, format: float32, options: *greedy}
  ties_vllm_bfloat16: {count: 5, server: vllm, format: bfloat16, options: *greedy}
  ties_llama_bfloat16: {count: 2, server: llama-server, format: bfloat16, options: *greedy}
  ties_llama_float16: {count: 2, server: llama-server, format: float16, options: *greedy}
  ties_llama_float32: {count: 2, server: llama-server, format: float32, options: *greedy}
  ties_llama_q8_0:
    count: 10
    reference: smollm2-360m-instruct
    server: llama-server
    format: q8_0
    options: {<<: *greedy, n: 50}
  ties_llama_q8_0_chosen:
    count: 4
    reference: smollm2-360m-instruct
    server: llama-server
    format: q8_0
    options: {<<: *greedy, n: 33, max_tokens: 12, choose_from: 125}
