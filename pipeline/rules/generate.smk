rule generate:
    """Sample one model's responses to one block of prompts."""
    input: jobs.upstream
    output: touch(jobs.marker("generate"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("generate")
    shell: jobs.command


rule score:
    """Score a target's responses under the reference."""
    input: jobs.upstream
    output: touch(jobs.marker("score"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score")
    shell: jobs.command
