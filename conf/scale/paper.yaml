# @package _global_
# The papers' models and data, for a GPU cluster. docs/reference/experiments.md lists what is assumed.
reference: gemma-9b
dtype: bfloat16
prompts: {name: wildchat, max_tokens: 1024}
n: 100
m: 100
rank: paper
pool: {prompts: 1000, responses: 10, references: 110}
lr: {responses: 10, suspect_samples: 10}
selection: {prompts: 10, responses: 50}
lora: {examples: 500, epochs: 5, rank: 64, alpha: 16, learning_rate: 1e-4, batch_size: 32, max_tokens: 512}
provenance:
  prompts: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data/random_sentences.txt
  pool: 64000 # so that k = 64 reaches T = 1,000
  sizes: [25, 60, 125, 250]
  k: [1, 4, 16, 64]
  testers: [paired, guarded]
  draws: 20

compute: {block: 100}
resources: {gpu: true, base_memory_gb: 8, tflops: 20, job_minutes: 60}

experiments:
  provenance:
    benchmarks: [bench-a, bench-b]
  quantization:
    references: [llama-3b, mistral-7b, gemma-9b]
    variants: [honest, int8, nf4, fp4]
  quantizers:
    references: [llama-3b]
  score_selection:
    variants: [nf4, fp4]
  jailbreak:
    references: [mistral-7b, gemma-9b]
    variants: [dan, anti-dan, evil-bot]
  sft:
    references: [llama-3b, mistral-7b]
    variants: [alpaca, beavertails]
  replacement:
    references: [llama-3b, llama-11b, mistral-7b, gemma-2b, gemma-9b]
    variants: ${.references}
  domains:
    references: [llama-3b, mistral-7b, gemma-9b]
    variants: [int8, nf4, fp4]
    prompts: [bigcodebench, math500]
    pool: {prompts: 400} # MATH-500 has 500 problems
  suspects:
    references: [llama-3b, mistral-7b, gemma-9b]
    variants: [honest, fp32, int8, nf4] # Gemma-2 overflows in float16
  mismatch:
    references: [llama-3b, mistral-7b, gemma-9b]
  score_aware:
    references: [llama-3b, mistral-7b, gemma-9b]
  cooling:
    references: [llama-3b, mistral-7b, gemma-9b]
  sweeps:
    sweep:
      n: [10, 20, 50, 200, 500]
      m: [5, 10, 20, 50]
      temperature: [0.25, 0.75, 1.0]
      max_new_tokens: [10, 60]
