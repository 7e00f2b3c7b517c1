# @package _global_
# The committed results: the paper's n, m and trials, on a model that two cores can run.
reference: smollm2-135m-instruct
dtype: float32
n: 100
m: 100
tests: [rut, mmd, ks, combined]
pool: {prompts: 200, responses: 10, references: 110}
lr: {responses: 5}
selection: {prompts: 10, responses: 50}
provenance: {testers: [paired, guarded]}
lora: {examples: 96, epochs: 3, rank: 16, alpha: 16, learning_rate: 2e-4, batch_size: 8, max_tokens: 256}

experiments:
  score_selection:
    pool: {prompts: 50}
  # Only quantization and routing have the whole pool. These have the least that n allows, so wider intervals.
  jailbreak:
    pool: {prompts: 100}
  sft:
    variants: [terse]
    pool: {prompts: 100}
  replacement:
    references: [smollm2-135m-instruct]
    pool: {prompts: 100}
  decoding:
    pool: {prompts: 100}
  domains:
    pool: {prompts: 100}
  quantizers:
    pool: {prompts: 100}
  suspects:
    pool: {prompts: 100}
  methods:
    variants: [honest, bf16+honest, int8, nf4, smollm2-360m-instruct]
    pool: {prompts: 100}
  mismatch:
    pool: {prompts: 100}
  score_aware:
    pool: {prompts: 100}
  cooling:
    pool: {prompts: 100}
  sweeps:
    pool: {prompts: 100}
    sweep: {n: [10, 20, 50, 150], m: [5, 10, 30], temperature: [0.25], max_new_tokens: [10]}
