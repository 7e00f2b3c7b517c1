"""Packing a stage's work into jobs that are worth their start and their time in a queue.

Each artifact is still written alone, so a job that is killed loses only the one in hand.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from samemodel.config.schema import Config
from samemodel.jobs.specs.models import Download
from samemodel.store.spec import Spec
from samemodel.workflow import resources

Pack = tuple[Spec, ...]  # done in this order, by one process
# Either may feed the other, so packs of them could wait for each other.
_IN_ANY_ORDER = ("derive", "train_full")


def pack(specs: Sequence[Spec], config: Config) -> list[Pack]:
    """`specs` come inputs first. Work on one model stays together, so that it is loaded once."""
    kinds: dict[object, dict[str, list[Spec]]] = defaultdict(lambda: defaultdict(list))
    for spec in specs:
        is_packed = (spec.weight_bytes() and spec.stage not in _IN_ANY_ORDER) or spec.stage == "trials"
        kind = (spec.stage, *resources.gpus(spec, config).items()) if is_packed else spec.name
        kinds[kind][spec.loads()].append(spec)
    place = {spec.name: index for index, spec in enumerate(specs)}
    packs = [
        x for models in kinds.values() for x in _split([y for own in models.values() for y in own], config)
    ]
    return sorted(packs, key=lambda job: place[job[0].name])


def cost(packs: Sequence[Pack], config: Config) -> str:
    """What the jobs will take, by rough estimates."""
    counts = [int(resources.gpus(job[0], config).get("gpu", 0)) for job in packs]
    specs = [spec for job in packs for spec in job]
    disk = sum(spec.disk_bytes() for spec in specs)
    downloads = sum(
        spec.disk_bytes() if isinstance(spec, Download) else spec.borrowed_bytes() for spec in specs
    )
    core_seconds = sum(resources.threads(job[0], config) * resources.seconds(job, config) for job in packs)
    parts = [f"{len(packs):,} job{'s' * (len(packs) > 1)}"]
    if any(counts):
        hours = sum(n * resources.seconds(job, config) for n, job in zip(counts, packs, strict=True)) / 3600
        weights = max(spec.weight_bytes() for job in packs for spec in job) / 2**30
        parts += [f"{sum(map(bool, counts)):,} on a GPU, for about {hours:,.1f} GPU hours"]
        parts += [
            f"GPU memory for up to {weights:.0f} GB of weights, on {max(counts)} GPU{'s' * (max(counts) > 1)}"
        ]
    else:
        parts += ["no GPU hours or GPU memory"]
    parts += [f"about {core_seconds / 3600:,.1f} CPU hours", f"about {disk / 1e9:,.1f} GB of disk"]
    if downloads:
        parts += [f"about {downloads / 1e9:,.1f} GB of models to download, unless they are at hand"]
    return f"Plan: {'; '.join(parts)}."


def _split(specs: Sequence[Spec], config: Config) -> Iterator[Pack]:
    """Into parts of equal time: enough to keep to the target, and to keep this machine busy."""
    seconds = resources.seconds_by_spec(specs, config)
    count = max(math.ceil(sum(seconds) / 60 / config.resources.job_minutes), resources.slots(config))
    parts, done = defaultdict(list), 0.0
    for spec, own in zip(specs, seconds, strict=True):
        parts[int(count * (done + own / 2) / sum(seconds))].append(spec)
        done += own
    return map(tuple, parts.values())
