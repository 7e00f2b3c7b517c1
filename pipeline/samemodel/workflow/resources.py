"""What a job asks for, from the config and the size of its model."""

import math
import os
import re
from collections.abc import Sequence

from samemodel.choices import CPU_BATCH_GB, FULLEST_GPU
from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.store.machine import visible_gpus
from samemodel.store.spec import Spec

Resources = dict[str, int | str]

_START_SECONDS = 2
_TORCH_SECONDS = 8  # to import it
_LOAD_BYTES_PER_SECOND = 200e6
_TIME_MARGIN = 3
_RAISES = 2
_MOST_ON_HOST_GB = 32  # Weights pass through the host a shard at a time, on their way to a GPU.


def seconds_by_spec(specs: Sequence[Spec], config: Config) -> list[float]:
    """Rough estimates, for work that one process does in this order."""
    loaded = ["", *(spec.loads() for spec in specs)]
    return [
        _START_SECONDS
        + spec.weight_bytes() / _LOAD_BYTES_PER_SECOND * (before != spec.loads())
        + spec.flops() / (config.resources.tflops * 1e12)
        for spec, before in zip(specs, loaded, strict=False)
    ]


def seconds(specs: Sequence[Spec], config: Config) -> float:
    return _TORCH_SECONDS * bool(specs[0].weight_bytes()) + sum(seconds_by_spec(specs, config))


def model_threads(config: Config) -> int:
    """Two jobs side by side use a CPU better than one, since each spends seconds on starting."""
    return config.compute.threads or max(1, _cores() // max(2, len(visible_gpus())))


def threads(spec: Spec, config: Config) -> int:
    return model_threads(config) if spec.weight_bytes() else 1


def slots(config: Config) -> int:
    """How many jobs this machine does at once."""
    return len(visible_gpus()) or (1 if config.resources.gpu else max(1, _cores() // model_threads(config)))


def requests(specs: Sequence[Spec], config: Config) -> list[Resources]:
    """Snakemake's resources for each attempt. Any later attempt asks for what the last of these does."""
    return [_request(specs, config, retry) for retry in range(_RAISES + 1)]


def gpus(spec: Spec, config: Config, retry: int = 0) -> Resources:
    """The smallest tier that holds the weights, or several of the largest. A retry moves up one."""
    asked, weights_gb = config.resources, spec.weight_bytes() / 2**30
    if not (weights_gb and (asked.gpu or visible_gpus()) and config.compute.device != "cpu"):
        return {}
    tiers = sorted(asked.tiers, key=lambda tier: tier.max_weights_gb)
    count = math.ceil(weights_gb / (tiers[-1].max_weights_gb if tiers else FULLEST_GPU * asked.gpu_memory_gb))
    if count > (most := asked.max_gpus if asked.gpu else len(visible_gpus())):
        raise UserError(
            f"The {weights_gb:.1f} GB of {spec.title()} need {count} GPUs, and a job can have {most}. "
            "Check resources.max_gpus, and resources.tiers or resources.gpu_memory_gb."
        )
    if not tiers:
        return {"gpu": count}
    fitting = [tier for tier in tiers if weights_gb <= tier.max_weights_gb] or tiers[-1:]
    tier = fitting[min(retry, len(fitting) - 1)]
    named = {"slurm_partition": tier.partition, "gpu_model": tier.gpu_model}
    return {"gpu": count} | {key: value for key, value in named.items() if value}


def _request(specs: Sequence[Spec], config: Config, retry: int) -> Resources:
    asked, largest = config.resources, max(specs, key=lambda spec: spec.weight_bytes())
    weights_gb, memory_gb = largest.weight_bytes() / 2**30, asked.base_memory_gb * 2**retry
    if weights_gb and asked.gpu:
        memory_gb += min(weights_gb, _MOST_ON_HOST_GB)
    elif weights_gb:  # A CPU keeps a batch and a repacked copy too.
        memory_gb += (2 * weights_gb + (config.compute.memory_gb or CPU_BATCH_GB)) * 2**retry
    resources: Resources = {
        "mem_mb": math.ceil(1024 * memory_gb),
        "runtime": (asked.base_minutes + math.ceil(_TIME_MARGIN * seconds(specs, config) / 60)) * 2**retry,
    }
    if (borrowed := max(spec.borrowed_bytes() for spec in specs)) and config.provenance.disk_gb:
        # A model that exceeds the whole budget has the disk to itself.
        resources["disk_percent"] = min(math.ceil(100 * borrowed / 2**30 / config.provenance.disk_gb), 100)
    return resources | (_for_slurm(gpus(largest, config, retry), asked.gres) if asked.gpu else {})


def _for_slurm(wanted: Resources, gres: bool) -> Resources:
    """Snakemake's SLURM executor takes no hyphen in a GPU's model, so sbatch gets such a one directly."""
    if int(wanted.get("gpu", 0)) > 1:  # SLURM may spread --gpus over nodes, and a job runs on one of them.
        wanted = wanted | {"nodes": 1}
    is_odd = not re.fullmatch(r"[\w.]*", str(wanted.get("gpu_model", "")))
    if not (wanted and (gres or is_odd)):
        return wanted
    kind = ":".join(str(wanted.pop(key)) for key in ("gpu_model", "gpu") if key in wanted)
    return wanted | ({"slurm_extra": f"--gpus-per-node={kind}"} if is_odd else {"gres": f"gpu:{kind}"})


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
