"""prompts -> variants -> generations -> scores -> trials -> tables -> figures

    snakemake -c2 --config hydra='scale=small q=[0,0.5,1]'

The config is planned once, into a file for each job that is still to do. A rule runs one such file. Its real
output goes to the cache, under the hash of its spec; Snakemake sees only a marker.
"""

from samemodel.cli.snakefile import Workflow

jobs = Workflow(config, dry_run=workflow.output_settings.dryrun)


envvars:
    "SAMEMODEL_LAUNCH",


workdir: jobs.launch.folder


include: "pipeline/rules/prompts.smk"
include: "pipeline/rules/variants.smk"
include: "pipeline/rules/generate.smk"
include: "pipeline/rules/trials.smk"
include: "pipeline/rules/provenance.smk"
include: "pipeline/rules/report.smk"


rule all:
    default_target: True
    localrule: True
    input:
        jobs.last(),


onsuccess:
    jobs.succeeded()


onerror:
    jobs.failed()
