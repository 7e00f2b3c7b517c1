rule tables:
    """Put one experiment's rows in the run's tables."""
    localrule: True
    input: jobs.upstream
    output: touch(jobs.marker("tables"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("tables")
    shell: jobs.command


rule figures:
    """Draw the figures and the report from the tables."""
    localrule: True
    input: jobs.upstream
    output: touch(jobs.marker("figures"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("figures")
    shell: jobs.command
