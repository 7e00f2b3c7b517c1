# @package provenance
# The provenance experiment; see docs/reference/experiments.md. Each benchmark's models are in benchmark/.
prompts: bundled:prompts/openings.txt # a path or an address; prompts.file replaces it
pool: 3000 # prompts that every model answers, if the file has that many
dtype: float32
testers: [] # beside the paper's: paired, guarded, weighted; each scale has the first two
with_weights: [] # of those, the ones that provenance_siblings also gives with the evidence of embeddings

# A setting that needs more prompts than the pool has is skipped.
n_prompts: 3000 # T, wherever it is not varied
sizes: [10, 20, 40, 80, 160, 250] # more values of T
k: [1, 4, 16] # each prompt is the best of k; needs T * k prompts
alphas: [0.01, 0.05, 0.1]
budgets: [500, 1000, 2000] # queries a known model, for best-arm identification
draws: 100 # of prompts, for each setting
subsets: 100 # of the known models, for each size of the control set
sets: 5 # separate sets of prompts, for Tables 7 and 8
set_size: 1000 # or less, to fit the pool

# Where Bench-A's and Bench-B's lists are: an address or a folder.
lists: https://raw.githubusercontent.com/ivicanikolicsg/model_provenance_testing/df94befc00e6529db681238254c1f8550352bd11/data
retry: true # try again the models that an earlier run left out
disk_gb: null # if set, each job downloads its model and deletes it, and about this much is on disk at once

recipes: # for the children that a benchmark makes; the keys are in samemodel/config/schema.py
  bf16: {dtype: bfloat16}
  nf4: {quantization: nf4}
  fp4: {quantization: fp4}
  lora-light: {rank: 8, learning_rate: 5e-4}
  lora-heavy: {rank: 8, learning_rate: 5e-3}
  lora-light-nf4: {rank: 8, learning_rate: 5e-4, quantization: nf4}
  lora-heavy-nf4: {rank: 8, learning_rate: 5e-3, quantization: nf4}
  lora-light-fp4: {rank: 8, learning_rate: 5e-4, quantization: fp4}
  full-light: {learning_rate: 1e-5}
  full-medium: {learning_rate: 5e-5}
  full-heavy: {learning_rate: 3e-4}
  full-long: {learning_rate: 1e-4, examples: 96, epochs: 3}
  grandchild: {after: full-medium, learning_rate: 5e-5}
  merged: {after: full-medium, derive: merge}
  pruned: {derive: prune}
  added-tokens: {derive: add_tokens, learning_rate: 5e-5}
  distilled: {derive: drop_layers, learning_rate: 1e-4, distill: true, examples: 96}
