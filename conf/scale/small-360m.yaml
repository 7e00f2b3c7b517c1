# @package _global_
# The suspects experiment of the small scale on a larger model, with a smaller pool to pay for it.
defaults:
  - small
  - _self_

experiment: [suspects]
reference: smollm2-360m-instruct
tests: [rut, ks] # MMD would need ten responses a prompt
pool: {responses: 4, references: 101}
lr: {references: 7, responses: 4, suspect_samples: 2}
