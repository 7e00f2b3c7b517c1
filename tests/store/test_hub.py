import pytest
import yaml

from fake_hub import FakeHub, serving
from samemodel.bundle import CONF
from samemodel.store.hub import look_up
from samemodel.workflow.specs.provenance import ProvenanceTrials
from tiny_lineage import write_lines


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with serving(FakeHub(), tmp_path / "hub", monkeypatch) as server:
        yield server


def checkpoint(folder, weights):
    folder.mkdir()
    for name in "config.json", weights:
        (folder / name).write_text("{}")
    return folder


def test_a_benchmark_of_bench_bs_size_is_planned_within_the_hubs_rate_limit(project, hub, monkeypatch):
    def sleep(seconds):
        waits.append(seconds)
        hub.calls = 0

    waits, hub.limit, folder = [], 500, checkpoint(project.folder / "model", "model.safetensors")
    monkeypatch.setattr("samemodel.store.hub.time.sleep", sleep)
    parents, children = ([f"owner/{kind}{i}" for i in range(n)] for kind, n in (("base", 57), ("kid", 531)))
    families = yaml.safe_load((CONF / "benchmark/bench-b.yaml").read_text())["families"].values()
    named = [name for family in families for lineage in family for name in lineage]
    parents[: len(named)] = named
    for name in *parents, *children:
        hub.push(name, folder)
    write_lines(project.folder / "bench_B_parents.txt", parents)
    write_lines(project.folder / "bench_B_candidates.txt", [f"{name},{parents[0]}" for name in children])
    plan = project.plan(
        "experiment=provenance", "benchmark=bench-b", "provenance.lists=.", "provenance.testers=[]"
    )
    (trials,) = (spec for spec in plan.jobs if isinstance(spec, ProvenanceTrials))
    assert (len(trials.tokens), trials.left_out, waits) == (588, (), [121])


def test_a_date_pins_the_last_commit_before_it(hub):
    _, then, now = (hub.push("owner/model", day=day) for day in ("2023-05-01", "2024-11-30", "2026-02-10"))
    assert look_up("model", "owner/model", "2025-02-02").commit == then
    assert look_up("model", "owner/model", None).commit == now


def test_pickled_weights_come_from_the_hubs_own_conversion_of_that_commit(hub, tmp_path):
    hub.push("owner/old", pickled := checkpoint(tmp_path / "pickled", "pytorch_model.bin"))
    offer = hub.push("owner/old", checkpoint(tmp_path / "safe", "model.safetensors"))
    hub.repositories["owner/old"].conversion = offer
    assert look_up("model", "owner/old", None).commit == offer
    newer = hub.push("owner/old", pickled)
    assert look_up("model", "owner/old", None).commit == newer
