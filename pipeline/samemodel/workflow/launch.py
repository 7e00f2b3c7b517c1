"""A launch: the folder of job files and markers that one start of Snakemake works on.

Snakemake deletes a job's outputs before it starts and locks its working folder. It owns only the markers
here, so it can harm no artifact, and several runs can share a cache. Jobs read their files, never conf/.
"""

import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from samemodel.errors import UserError
from samemodel.jobs.context import Runtime
from samemodel.store.files import read_as, write_json
from samemodel.store.spec import Spec
from samemodel.workflow import resources
from samemodel.workflow.job import STEPS, Job
from samemodel.workflow.packing import Pack, cost, pack
from samemodel.workflow.plan.run import Plan


@dataclass(frozen=True)
class Entry:
    """What Snakemake and the progress bar know of a job."""

    stage: str
    title: str
    after: list[str]
    threads: int
    seconds: float
    requests: list[resources.Resources]  # by attempt
    makes: dict[str, str]  # each artifact's name and title; the job has the name of the first


@dataclass(frozen=True)
class Launch:
    folder: Path
    jobs: dict[str, Entry]
    cost: str = ""  # in words

    @classmethod
    def create(
        cls, plan: Plan, specs: Sequence[Spec], parent: Path | None = None, *, packed: bool = True
    ) -> "Launch":
        """Write the jobs' files, in the cache unless another `parent` folder is given."""
        config, parent = plan.config, parent or plan.cache.root / "launches"
        if {"{", "}"} & set(str(parent)):
            raise UserError(f"Snakemake cannot work in {parent}, which has braces. Use another cache_dir.")
        packs = pack(specs, config) if packed else [(spec,) for spec in specs]
        after = _order(packs, plan)
        jobs = {
            job[0].name: Entry(
                stage=job[0].stage,
                title=job[0].title(),
                after=after[job[0].name],
                threads=resources.threads(job[0], config),
                seconds=resources.seconds(job, config),
                requests=resources.requests(job, config),
                makes={spec.name: spec.title() for spec in job},
            )
            for job in packs
        }
        compute = {"device": config.compute.device, "memory_gb": config.compute.memory_gb}
        runtime = Runtime(cache_dir=str(plan.cache.root), keep_going=True, **compute, **vars(config.trust))  # type: ignore[arg-type]
        parent.mkdir(parents=True, exist_ok=True)
        launch = cls(
            Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent)),
            jobs,
            cost(packs, config),
        )
        launch.folder.chmod(parent.stat().st_mode)  # others may share the cache
        (launch.folder / "jobs").mkdir()
        (launch.folder / "done").mkdir()
        for job in packs:
            gpus = resources.gpus(job[0], config).get("gpu", 0)
            shares = resources.seconds_by_spec(job, config)
            needs_gpu = bool(gpus) and config.resources.gpu
            file = Job(specs=job, runtime=runtime, gpus=int(gpus), needs_gpu=needs_gpu, shares=tuple(shares))
            file.save(launch.job_file(job[0].name))
        write_json(launch.folder / "launch.json", jobs)
        return launch

    @classmethod
    def open(cls, folder: Path) -> "Launch":
        return cls(folder, read_as(folder / "launch.json", dict[str, Entry]) or {})

    def job_file(self, name: str) -> Path:
        return self.folder / "jobs" / f"{name}.json"

    def marker(self, name: str) -> Path:
        return self.folder / "done" / name

    def log(self, name: str) -> Path:
        return self.folder / "logs" / f"{name}.log"

    def finished(self) -> set[str]:
        return {marker.name for marker in self.folder.glob("done/*")}

    def share_done(self) -> float:
        """Each job is weighed by its estimated time. A running one keeps its progress as a file's size."""
        shares = dict.fromkeys(self.finished(), 1.0)
        for path in self.folder.glob("jobs/*.percent"):
            with suppress(FileNotFoundError):
                shares.setdefault(path.stem, path.stat().st_size / STEPS)
        done = sum(self.jobs[name].seconds * share for name, share in shares.items())
        return done / sum(job.seconds for job in self.jobs.values())


def _order(packs: Sequence[Pack], plan: Plan) -> dict[str, list[str]]:
    """The jobs that each must wait for."""
    maker = {spec.name: job[0].name for job in packs for spec in job}
    checks = [job[0].name for job in packs if job[0].first]
    inputs = {job[0].name: {source.name for spec in job for source in spec.inputs()} for job in packs}
    after = {name: {maker[x] for x in needed if x in maker} - {name} for name, needed in inputs.items()}
    # The last check stands for them all, or the edges would grow as jobs times checks.
    for last in checks[-1:]:
        after[last].update(checks[:-1])
    for job in packs:
        if job[0].weight_bytes():
            after[job[0].name].update(checks[-1:])
    if plan.figures.name in after:
        after[plan.figures.name] = {tables.name for tables in plan.tables}
    return {name: sorted(earlier) for name, earlier in after.items()}
