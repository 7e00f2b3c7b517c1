# @package _global_
# Models up to the size of the paper's Llama, in its bfloat16, with a pool that two cores can make in an hour.
defaults:
  - small
  - _self_

experiment: [quantization]
dtype: bfloat16
m: 20
pool: {prompts: 100, responses: 2, references: 24}
mmd: {samples: 2}
experiments:
  quantization:
    references: [smollm2-135m-instruct, smollm2-360m-instruct, smollm3-3b]
