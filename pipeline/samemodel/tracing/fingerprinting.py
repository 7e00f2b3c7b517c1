"""Making fingerprints, so that a list of models is downloaded and run only once, by one person."""

from pathlib import Path

from samemodel.bundle import locate
from samemodel.config.schema import TrustConfig
from samemodel.errors import UserError
from samemodel.inputs.tables import Source
from samemodel.jobs.specs.models import Download
from samemodel.jobs.stages.token_files import prompts_of
from samemodel.progress import Progress, quiet
from samemodel.report.call import Call
from samemodel.stats.provenance.testers import TESTERS
from samemodel.tracing.asking import Asker, Models, Name, names_of, new_runner, plan_prompts
from samemodel.tracing.fingerprints import Fingerprint, Origin


def fingerprint(
    models: Models,
    out: Name,
    *,
    prompts: Source | None = None,
    column: str | None = None,
    n_prompts: int | None = None,
    skip_unusable: bool = False,
    dtype: str = "float32",
    device: str = "auto",
    trust_remote_code: bool = False,
    trust_pickle: bool = False,
    cache_dir: Name = "results/cache",
    progress: Progress = quiet,
) -> dict[str, Path]:
    """Write a file for each of `models` in the folder `out`, which `trace` takes as `fingerprints`.

    The keywords are the flags of `samemodel fingerprint`. Returns each model's file.
    """
    command = f"{Call.of('fingerprint', fingerprint, locals())} --out DIR"
    runner = new_runner(dtype, device, TrustConfig(trust_remote_code, trust_pickle), cache_dir, progress)
    usual = max(tester.prompts for tester in TESTERS.values())
    pool = plan_prompts(prompts, column, n_prompts, 1, usual, runner)
    asker = Asker(runner, pool, with_weights=True, skip_unusable=skip_unusable)
    specs = asker.plan_listed(names_of(models), max(tester.top for tester in TESTERS.values()))
    asker.fetch(list(specs.values()))
    files = {}
    for name, observed in asker.ask_listed(specs.values()).items():
        assert observed.sketch
        weights = specs[name].weights
        origin = Origin(name, weights.commit if isinstance(weights, Download) else weights.key, command)
        made = Fingerprint.of(origin, prompts_of(pool), observed.tops, observed.sketch)
        files[name] = made.write(locate(str(out)))
    for name, cause in asker.refused.items():
        progress(f"{name} was left out. {cause}", None)
    if not files:
        raise UserError("None of the models can be used.")
    return files
