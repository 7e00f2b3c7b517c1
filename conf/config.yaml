# Settings common to all scales. What a scale decides is in scale/; the types are in samemodel/config/schema.py.
defaults:
  - schema
  - provenance
  - hosted
  - _self_

experiment: [quantization, provenance] # a name from experiment/, a list of them, or all
run: ${scale} # results go to results/<run>/
cache_dir: results/cache
overwrite: false # let other settings replace results that git tracks
smoke: false # try each model and variant on a few prompts, in results/<run>-smoke/
seed: 0 # or a list, as in seed=[0,1,2], which sets the next key
seeds: [] # each experiment is run with each of these, in place of seed
config_dir: [] # your own config folders, as --config-dir gives them
collection: first # of endpoints' replies; another name queries them afresh
from_run: null # a run's folder, as --from gives it: its config and pools are used, and no model or network
keep_pools: bundled # in the run's folder, for --from: bundled (if its prompts are ours), all or none

prompts:
  name: chat # from prompts/
  file: null # your own file, in place of every experiment's prompts
  column: null # its column, if that has no usual name
  max_tokens: 512 # longer prompts, template included, are left out and counted
temperature: 0.5
max_new_tokens: 30
template_date: "2024-07-26" # for chat templates that would print today's

tests: [rut, mmd, ks] # from test/: these are the paper's; ours are there too
alpha: 0.05
q: [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1]
trials: 500
rank: exact # or paper, which is used only where n = m = 100
mmd:
  samples: 10 # MMD spends its n queries on n / samples prompts
  permutations: 500
lr: # the likelihood-ratio test; see docs/methods/rank-tests.md
  suspects: [int8, nf4] # any variants or models
  precisions: [float32, bfloat16] # in which an honest provider may serve; float16 is slow on a CPU
  references: 15 # a prompt, in each precision
  responses: 4 # of a variant's to each prompt, at most, that are scored under the suspects
  suspect_samples: 3 # a prompt, of each suspect, for the estimate of q
  clip: 4 # on each token's log ratio
  permutations: 500

compute:
  device: auto # or cpu, cuda
  threads: null # for each model job; null shares the cores between two jobs, or between the GPUs
  memory_gb: null # for a batch, beside the weights; null takes a share of what is free
  block: 50 # prompts in one generation job

resources: # what a job asks of a cluster; see docs/guides/run-on-a-cluster.md
  gpu: false # GPUs for each job that loads a model
  gpu_memory_gb: 80 # of one, unless there are tiers
  max_gpus: 4 # for one job; a model that needs more is refused
  gres: false # ask SLURM by --gres, for a cluster that does not know --gpus
  job_minutes: 10 # blocks are packed into jobs of about this length
  tiers: [] # such as [{max_weights_gb: 10, partition: gpu, gpu_model: a10}, {max_weights_gb: 40, partition: big}]
  base_memory_gb: 3
  base_minutes: 15
  tflops: 0.05 # the speed assumed for time limits

trust:
  remote_code: false # run Python code that comes with a model
  pickle: false # load weights that are not in safetensors
