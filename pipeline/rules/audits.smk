rule build_gguf:
    """Convert a checkpoint for llama-server and Ollama."""
    input: unpack(jobs.reads("download"))
    output: touch(jobs.marker("build_gguf"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("build_gguf")
    shell: jobs.command


rule audits:
    """Run whole audits, of stored responses or of a real server."""
    input: unpack(jobs.reads("sample_prompts", "generate", "download", "build_variant", "build_gguf", "train_lora"))
    output: touch(jobs.marker("audits"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("audits")
    shell: jobs.command
