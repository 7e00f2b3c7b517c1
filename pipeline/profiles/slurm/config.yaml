# samemodel run scale=paper -- --profile slurm
executor: slurm
jobs: 50 # in the queue at once
local-cores: 2 # of the login node, for downloads, trials and figures
max-threads: 4 # CPUs for a job
retries: 2 # each with twice the memory and time
latency-wait: 60
# default-resources:
#   slurm_account: my-account
#   slurm_partition: gpu

keep-going: true
scheduler: greedy
rerun-incomplete: true
rerun-triggers: [mtime]
