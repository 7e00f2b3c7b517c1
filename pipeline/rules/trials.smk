# These take seconds, which is less than a cluster's queue would.


rule trials:
    """Estimate each test's power at each q."""
    localrule: True
    input: unpack(jobs.reads("generate", "score", "score_replies", "score_suspect", "score_ties", "score_tokens"))
    output: touch(jobs.marker("trials"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("trials")
    shell: jobs.command


rule compare_scores:
    """Measure how well each score tells a target from the reference."""
    localrule: True
    input: unpack(jobs.reads("generate", "score", "score_replies"))
    output: touch(jobs.marker("compare_scores"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("compare_scores")
    shell: jobs.command


rule provider_trials:
    """Estimate how often each test rejects one provider."""
    localrule: True
    input: unpack(jobs.reads("generate", "score", "score_replies", "score_suspect", "score_ties", "score_tokens"))
    output: touch(jobs.marker("provider_trials"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("provider_trials")
    shell: jobs.command
