# @package _global_
# Minutes on two cores: real models, and a pool just large enough to show each effect.
reference: smollm2-135m-instruct
dtype: float32
n: 32 # queries to the target in one trial
m: 20 # references for each query
pool: # the cached responses from which trials draw; each number grows if a test needs more
  prompts: 40
  responses: 4 # of each variant, for each prompt
  references: 24
mmd: {samples: 4}
selection: {prompts: 10, responses: 4} # in one trial of score_selection
provenance: {pool: 200, sizes: [10, 25, 50, 100], k: [1, 4], budgets: [200], testers: [paired, guarded]}
lora: {examples: 32, epochs: 2, rank: 16, alpha: 16, learning_rate: 1e-3, batch_size: 8, max_tokens: 256}

experiments:
  provenance:
    benchmarks: [mini]
