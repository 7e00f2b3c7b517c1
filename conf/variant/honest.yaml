# The control: the reference's own weights, sampled by other code with another seed.
use_generate: true
