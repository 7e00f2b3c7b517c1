# @package _global_
# The suspects experiment of the small scale on a larger model, with a smaller pool to pay for it.
defaults:
  - small
  - _self_

experiment: [suspects]
reference: smollm2-360m-instruct
m: 30
tests: [rut, ks] # MMD would need ten responses a prompt
pool: {responses: 3, references: 31}
lr: {references: 7, responses: 3, suspect_samples: 2}
experiments:
  suspects:
    variants: [honest, bf16, fp16, int8, nf4] # generate is slow in bfloat16 on most CPUs
