import os
from contextlib import chdir
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest

from samemodel.config.schema import GpuTier
from samemodel.errors import UserError
from samemodel.store.spec import ancestry
from samemodel.workflow import resources
from samemodel.workflow.launch import Launch
from samemodel.workflow.packing import cost, pack
from samemodel.workflow.plan.run import plan_run

TIERS = (
    "resources.tiers=[{max_weights_gb:40,partition:big},{max_weights_gb:10,partition:gpu,gpu_model:a10},"
    "{max_weights_gb:70,partition:huge}]"
)
MODEL_STAGES = {"build_variant", "train_lora", "generate", "score"}
RANK_TEST = "experiment=[quantization,sft,jailbreak,replacement,domains,score_selection]"


def paper(*overrides):
    return plan_run(["scale=paper", RANK_TEST, TIERS, *overrides], dry_run=True)


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("empty")):
        return paper()


def with_resources(plan, **changes):
    return replace(plan.config, resources=replace(plan.config.resources, **changes))


@pytest.fixture
def requests_of(plan):
    def ask(model, **changes):
        spec = next(spec for spec in plan.pending if spec.stage == "generate" and spec.label == model)
        return resources.requests([spec], with_resources(plan, **changes))

    return ask


@pytest.mark.parametrize(("gpu", "stages"), [(True, MODEL_STAGES), (False, set())])
def test_only_jobs_that_load_a_model_ask_for_a_gpu(plan, gpu, stages):
    asked = [
        (spec.stage, resources.requests([spec], with_resources(plan, gpu=gpu))[0]) for spec in plan.pending
    ]
    assert all((request.get("gpu") == 1) == (stage in stages) for stage, request in asked)
    assert {stage for stage, request in asked if "slurm_partition" in request} == stages


def test_memory_and_time_follow_the_models_size(requests_of):
    small, large = requests_of("llama-3b")[0], requests_of("gemma-9b")[0]
    assert large["mem_mb"] == pytest.approx(8 * 1024 + 2 * 9.2e9 / 2**20, abs=1)
    assert small["mem_mb"] < large["mem_mb"] < requests_of("gemma-9b", gpu=False)[0]["mem_mb"]
    assert small["runtime"] < large["runtime"] < requests_of("gemma-9b", tflops=2)[0]["runtime"]


@pytest.mark.parametrize(
    ("model", "places"),
    [
        ("llama-3b", [("gpu", "a10"), ("big", None), ("huge", None)]),
        ("gemma-9b", [("big", None), ("huge", None), ("huge", None)]),
    ],
)
def test_a_job_starts_in_the_smallest_tier_that_fits_and_each_retry_gets_more(requests_of, model, places):
    attempts = requests_of(model)
    assert [(request["slurm_partition"], request.get("gpu_model")) for request in attempts] == places
    assert [request["runtime"] / attempts[0]["runtime"] for request in attempts] == [1, 2, 4]
    assert [request["mem_mb"] - attempts[0]["mem_mb"] for request in attempts] == [0, 8 * 1024, 24 * 1024]


def test_a_model_too_large_for_one_gpu_asks_for_several_or_is_refused(requests_of):
    assert requests_of("gemma-9b", tiers=[GpuTier(max_weights_gb=10)])[0]["gpu"] == 2
    assert requests_of("gemma-9b", tiers=[], gpu_memory_gb=8)[0]["gpu"] == 3
    with pytest.raises(UserError, match=r"17.1 GB of gemma-9b.* need 5 GPUs, and a job can have 4"):
        requests_of("gemma-9b", tiers=[GpuTier(max_weights_gb=4)])


@pytest.mark.parametrize(
    ("gres", "model", "asked"),
    [
        (True, None, {"gres": "gpu:1"}),
        (True, "a100", {"gres": "gpu:a100:1"}),
        (False, "a100-80g", {"slurm_extra": "--gpus-per-node=a100-80g:1"}),
    ],
)
def test_gpus_are_asked_for_in_the_form_that_the_cluster_takes(requests_of, gres, model, asked):
    request = requests_of("llama-3b", gres=gres, tiers=[GpuTier(40, gpu_model=model)])[0]
    assert {key: request[key] for key in request.keys() - {"mem_mb", "runtime"}} == asked


def test_the_papers_blocks_are_packed_into_few_jobs_of_the_target_length(plan):
    packs = pack(plan.pending, plan.config)
    assert sorted(spec.name for job in packs for spec in job) == sorted(x.name for x in plan.pending)
    on_gpu = [job for job in packs if job[0].weight_bytes()]
    assert 10 * len(on_gpu) < sum(map(len, on_gpu))
    assert max(resources.seconds(job, plan.config) for job in on_gpu) < 1.2 * 3600
    assert len(pack(plan.pending, with_resources(plan, job_minutes=10))) > len(packs)
    assert f"{len(on_gpu)} on a GPU" in cost(packs, plan.config)


def test_packed_jobs_wait_for_their_inputs_and_form_no_cycle(plan, tmp_path):
    jobs = Launch.create(plan, plan.pending, tmp_path).jobs
    order = list(TopologicalSorter({name: job.after for name, job in jobs.items()}).static_order())
    made = [name for job in order for name in jobs[job].makes]
    place = {name: index for index, name in enumerate(made)}
    assert all(place[x.name] < place[spec.name] for spec in plan.pending for x in spec.inputs())


@pytest.mark.parametrize(("gpus", "threads"), [("", 8), ("0", 8), ("0,1,2,3", 4)])
def test_the_cores_are_shared_so_that_every_gpu_has_a_job(plan, monkeypatch, gpus, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpus)
    assert resources.model_threads(plan.config) == threads


def test_model_jobs_wait_for_every_check_through_few_edges(plan, tmp_path):
    jobs = Launch.create(plan, plan.pending, tmp_path).jobs
    checks = {spec.name for spec in plan.pending if spec.first}
    for job in jobs.values():
        if job.stage in MODEL_STAGES:
            assert checks <= {*job.after, *(name for near in job.after for name in jobs[near].after)}
            assert len(checks & set(job.after)) < len(checks)


def test_smoke_tries_every_model_once_with_the_memory_of_the_real_run(plan, project):
    def generations(plan):
        return [spec for spec in ancestry(plan.tables) if spec.stage == "generate"]

    def demands(plan):
        """Of an adapter's epochs, the first stands for all."""
        asked = {}
        for spec in generations(plan):
            if getattr(spec.model.adapter, "epoch", 1) == 1:
                first = resources.requests([spec], plan.config)[0]
                asked[spec.label, spec.block.sample.title(), spec.count] = (
                    first["mem_mb"],
                    first["slurm_partition"],
                )
        return asked

    smoke = paper("smoke=true")
    assert demands(smoke) == demands(plan)
    assert {(spec.block.start, spec.block.stop) for spec in generations(smoke)} == {(0, 10)}


def test_a_smoke_run_ends_in_tables_of_its_own(project):
    project.build("smoke=true", "experiment=[sweeps,score_selection]", "variant=[honest,terse]")
    assert set(project.table("power", "quick-smoke").variant) == {"honest", "terse"}
    assert not (project.folder / "results/quick").exists()
