rule tables:
    """Put one experiment's rows in the run's tables."""
    localrule: True
    input:
        unpack(jobs.reads(
            "sample_prompts", "train_lora", "trials", "compare_scores", "provider_trials",
            "provenance_trials", "hosted_trials", "hosted_pairs", "hosted_drift", "audits",
        ))
    output: touch(jobs.marker("tables"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("tables")
    shell: jobs.command


rule figures:
    """Draw the figures and the report from the tables."""
    localrule: True
    input: unpack(jobs.reads("tables"))
    output: touch(jobs.marker("figures"))
    log: jobs.log
    benchmark: jobs.benchmark
    resources: **jobs.needs("figures")
    shell: jobs.command


REPORTED = ("report.html", "figures/*", "tables/*.csv")


rule result:
    """Let a file of the run's folder be a target. Snakemake gets a copy, since it deletes what it owns."""
    localrule: True
    input: jobs.last()
    output: report("results/{run,[^/]+}/{file}", category=lambda wildcards: Path(wildcards.file).parent.name or "report")
    params: original=lambda wildcards, output: jobs.started_in / output[0]
    shell: "cp {params.original:q} {output:q}"
