# @package _global_
# The run that made the cache beside this folder.
experiment: [quantization, provenance, providers]
cache_dir: cache
reference: smollm2-135m-instruct
dtype: float32
n: 4
m: 3
q: [0, 0.5, 1]
trials: 20
max_new_tokens: 6
mmd: {samples: 2, permutations: 50}
pool: {prompts: 6, responses: 2, references: 4}
selection: {prompts: 2, responses: 2}
lora: {examples: 8, epochs: 1, rank: 4, alpha: 4, learning_rate: 1e-3, batch_size: 8, max_tokens: 64}
provenance: {pool: 24, sizes: [10], k: [1], budgets: [], draws: 5, subsets: 5, sets: 2}
prompt_sets:
  sample: {file: prompts.txt}
experiments:
  quantization: {variants: [honest, nf4], prompts: [sample]}
  providers: {endpoints: [loopback], prompts: [sample]}
  provenance: {benchmarks: [mini]}
