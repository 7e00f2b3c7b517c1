"""Put one experiment's rows in the run's tables, record how they were made, and keep their pools."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

from samemodel.jobs.context import Context
from samemodel.jobs.specs.data import Dataset
from samemodel.jobs.specs.models import Download
from samemodel.jobs.stages.frames import read_tables
from samemodel.report.files import previous_outputs
from samemodel.report.tables import read_table, write_table
from samemodel.store.cache import Cache
from samemodel.store.files import write_atomically
from samemodel.store.pools import Pins, Pools
from samemodel.store.receipts import Receipt
from samemodel.store.record import ExperimentRecord, read_record, write_record
from samemodel.store.spec import ancestry
from samemodel.workflow.specs.results import Tables


def run(spec: Tables, out: Path, context: Context) -> None:
    receipt, edition = Receipt(context.cache, out), spec.edition(context.cache)
    fresh, record = _gather(spec, context), _record(spec, context.cache)
    with context.cache.lock(receipt.name):
        records, derived = read_record(out), previous_outputs(out)
        existing = {path.stem for path in out.glob("tables/*.csv") if f"tables/{path.name}" not in derived}
        for name in sorted({*existing, *fresh}):
            _replace_rows(out / "tables" / f"{name}.csv", spec.experiment, fresh.get(name, []))
        write_atomically(out / "config.yaml", spec.config)
        write_record(out, dict(sorted((records | {spec.experiment: record}).items())))
        _keep_pools(spec, Pools(out), context.cache)
        receipt.publish(spec.experiment, edition)


def _keep_pools(spec: Tables, pools: Pools, cache: Cache) -> None:
    if spec.keeps_pools:
        pins = Pins(**json.loads(spec.pins))
        pins.left_out.update(spec.causes)
        pools.keep(spec.experiment, spec.pools, pins, cache)
    else:
        pools.drop(spec.experiment)


def _gather(spec: Tables, context: Context) -> dict[str, list[pd.DataFrame]]:
    """An `experiment` column leads each table, unless the plan gave it another place."""
    tables = defaultdict(list)
    for rows in spec.rows:
        labels, settings = dict(rows.labels), dict(rows.settings)
        (settings if "experiment" in settings else labels)["experiment"] = spec.experiment
        before = sorted(labels, key=lambda column: column != "experiment")
        for name, table in read_tables(context.open(rows.source)).items():
            tables[name].append(table.assign(**labels, **settings)[[*before, *table.columns, *settings]])
    if spec.left_out:
        tables["left_out"].append(
            pd.DataFrame({"experiment": spec.experiment, **dict(x)} for x in spec.left_out)
        )
    return tables


def _replace_rows(path: Path, experiment: str, fresh: list[pd.DataFrame]) -> None:
    old = read_table(path) if path.exists() else pd.DataFrame({"experiment": []})
    if "experiment" not in old:
        return  # a file of the user's own
    parts = [part.astype(object) for part in (*fresh, old[old["experiment"] != experiment]) if len(part)]
    if parts:
        # The widest part orders the columns, or they would depend on which experiment ended last.
        columns = dict.fromkeys(name for part in sorted(parts, key=lambda x: -x.shape[1]) for name in part)
        table = pd.concat(parts).sort_values("experiment", kind="stable")[list(columns)]
        is_unseeded = "seed" in table and table["seed"].isna().all()
        write_table(table.drop(columns="seed") if is_unseeded else table, path)
    else:
        path.unlink(missing_ok=True)


def _record(spec: Tables, cache: Cache) -> ExperimentRecord:
    revisions, packages, hardware = {}, defaultdict(set), set()
    seconds: Counter[str] = Counter()
    for job in ancestry(spec.inputs()):
        for source in (job, *vars(job).values()):
            if isinstance(source, Download | Dataset):
                revisions[source.repository] = source.commit
        if manifest := cache.manifest(job):
            seconds.update({job.stage: manifest.seconds})
            hardware.add(manifest.hardware)
            for name, version in manifest.packages.items():
                packages[name].add(version)
    return ExperimentRecord(
        fingerprint=spec.fingerprint,
        description=spec.description,
        command=spec.command,
        config=spec.config,
        commit=spec.commit,
        revisions=revisions,
        packages={name: ", ".join(sorted(versions)) for name, versions in packages.items()},
        hardware=sorted(hardware),
        seconds_by_stage={stage: round(total, 1) for stage, total in seconds.items()},
    )
