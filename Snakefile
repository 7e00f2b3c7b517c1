"""prompts -> variants -> generations -> scores -> trials -> tables -> figures

    snakemake -c2 --config hydra='scale=small q=[0,0.5,1]'

The config is planned once, into a file for each job that is still to do. A rule runs one such file. Its real
output goes to the cache, under the hash of its spec; Snakemake sees only a marker.
"""

import sys
from pathlib import Path

from samemodel import UserError
from samemodel.cli import TROUBLE, run, say
from samemodel.workflow.snakefile import Workflow
from samemodel.workflow.snakemake import FINISHED_WORK, explain_failure

try:
    arguments = [*sys.argv[1:], *(["-n"] if workflow.output_settings.dryrun else [])]
    jobs = Workflow(config, arguments, workflow.resource_settings.default_resources)
except UserError as error:
    say(f"samemodel: {error}")
    sys.exit(TROUBLE)
if jobs.plan:
    run.warn_of_problems(jobs.plan)


envvars:
    "SAMEMODEL_LAUNCH",


workdir: jobs.launch.folder


include: "pipeline/rules/prompts.smk"
include: "pipeline/rules/variants.smk"
include: "pipeline/rules/generate.smk"
include: "pipeline/rules/trials.smk"
include: "pipeline/rules/audits.smk"
include: "pipeline/rules/provenance.smk"
include: "pipeline/rules/hosted.smk"
include: "pipeline/rules/report.smk"


rule all:
    default_target: True
    localrule: True
    input:
        jobs.last(),
        # --report finds a copy of the run's folder here.
        [path for kind in REPORTED for path in Path().glob(f"results/*/{kind}")],


onsuccess:
    if jobs.plan and jobs.launch.finished() == jobs.launch.jobs.keys():
        run.print_results(jobs.plan, jobs.started_in)


onerror:
    if jobs.plan and (message := explain_failure(jobs.launch, jobs.plan.cache)):
        say(f"samemodel: {message}\n{FINISHED_WORK}")
