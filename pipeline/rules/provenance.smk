# Under provenance.disk_gb, each job that downloads its own weights holds a share of that budget.
workflow.register_resource("disk_percent", 100)


rule train_full:
    """Fine-tune every weight of a model."""
    input: unpack(jobs.reads("sample_examples", "download", "build_variant", "derive", "train_full"))
    output: touch(jobs.marker("train_full"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("train_full")
    shell: jobs.command


rule derive:
    """Prune, merge or otherwise change a model without training."""
    input: unpack(jobs.reads("download", "build_variant", "derive", "train_full"))
    output: touch(jobs.marker("derive"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("derive")
    shell: jobs.command


rule first_tokens:
    """Ask one model for its first token after each prompt."""
    input: unpack(jobs.reads("download", "build_variant", "train_lora", "derive", "train_full"))
    output: touch(jobs.marker("first_tokens"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("first_tokens")
    shell: jobs.command


rule sketch_embeddings:
    """Keep a sample of the rows of one model's input embeddings."""
    input: unpack(jobs.reads("download", "build_variant", "train_lora", "derive", "train_full"))
    output: touch(jobs.marker("sketch_embeddings"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("sketch_embeddings")
    shell: jobs.command


rule provenance_trials:
    """Test each child of a benchmark on repeated draws of prompts."""
    localrule: True
    input: unpack(jobs.reads("first_tokens", "sketch_embeddings"))
    output: touch(jobs.marker("provenance_trials"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("provenance_trials")
    shell: jobs.command
