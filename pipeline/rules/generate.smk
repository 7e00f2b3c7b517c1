rule generate:
    """Sample one model's responses to one block of prompts."""
    input: unpack(jobs.reads("sample_prompts", "download", "build_variant", "train_lora"))
    output: touch(jobs.marker("generate"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("generate")
    shell: jobs.command


rule score:
    """Score a target's responses under the reference."""
    input: unpack(jobs.reads("generate"))
    output: touch(jobs.marker("score"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score")
    shell: jobs.command


rule score_ties:
    """Score the near ties in one block of greedy responses under a suspect."""
    input: unpack(jobs.reads("score_tokens", "download", "build_variant", "train_lora"))
    output: touch(jobs.marker("score_ties"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score_ties")
    shell: jobs.command


rule score_tokens:
    """Score one block of responses for the test of tokens."""
    input: unpack(jobs.reads("generate", "score_replies"))
    output: touch(jobs.marker("score_tokens"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score_tokens")
    shell: jobs.command


rule score_suspect:
    """Score responses under a suspect, for the likelihood-ratio test."""
    input: unpack(jobs.reads("generate", "score", "download", "build_variant", "train_lora"))
    output: touch(jobs.marker("score_suspect"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score_suspect")
    shell: jobs.command


rule collect:
    """Query an endpoint. A cluster's nodes may have neither the network nor the key."""
    localrule: True
    input: unpack(jobs.reads("sample_prompts", "generate"))
    output: touch(jobs.marker("collect"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("collect")
    shell: jobs.command


rule score_replies:
    """Score an endpoint's responses to one block of prompts under the reference."""
    input: unpack(jobs.reads("collect", "generate"))
    output: touch(jobs.marker("score_replies"))
    log: jobs.log
    benchmark: jobs.benchmark
    threads: jobs.threads
    resources: **jobs.needs("score_replies")
    shell: jobs.command
