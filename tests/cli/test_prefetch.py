import json
import os
import threading

import pytest

from fake_hub import FakeHub
from samemodel.store.spec import ancestry
from tiny import save_tiny

REFERENCE = "reference=owner/tiny"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The only hub that the commands know. This process stays offline, as a compute node is."""
    with FakeHub() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_CACHE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def prefetch(project, *changes, arguments=()):
    done = project.samemodel("prefetch", *changes, arguments=arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def locked(project):
    entries = json.loads((project.folder / "results/cache/revisions.json").read_text())
    return entries["model:owner/tiny@main"]["commit"]


def test_all_that_is_gated_or_missing_is_in_one_message_and_nothing_is_downloaded(project, hub):
    hub.push("owner/tiny", project.reference)
    hub.push("owner/gated", project.reference, gated=True)
    hub.push("allenai/WildChat-1M", gated=True)
    variants = "variant=[owner/gated,owner/gone,dan]"
    done = project.samemodel("prefetch", REFERENCE, variants, "prompts=[wildchat,math500]")
    assert done.returncode == 2
    problems = [
        "model owner/gated is gated",
        "dataset allenai/WildChat-1M is gated",
        "model owner/gone",
        "dataset HuggingFaceH4/MATH-500",
        "personas/dan.txt",
    ]
    assert [done.stderr.count(problem) for problem in problems] == [1] * 5
    assert len(done.stderr.splitlines()) == 5
    assert not any("/resolve/" in path for path in hub.requests)


def test_a_run_needs_no_hub_after_it_and_the_revision_moves_only_on_request(project, hub, tmp_path):
    first = hub.push("owner/tiny", project.reference)
    prefetch(project, REFERENCE)
    assert not any(spec.network for spec in project.plan(REFERENCE).pending)
    assert project.pending(REFERENCE)["generate"] == 2
    project.build(REFERENCE)

    second = hub.push("owner/tiny", save_tiny(tmp_path / "newer", seed=1))
    hub.requests.clear()
    prefetch(project, REFERENCE)
    assert (locked(project), hub.requests) == (first, [])

    prefetch(project, REFERENCE, arguments=["--update"])
    assert locked(project) == second
    assert project.pending(REFERENCE)["generate"] == 2


def test_weights_that_were_cut_short_are_downloaded_again(project, hub):
    hub.push("owner/tiny", project.reference)
    prefetch(project, REFERENCE)
    plan = project.plan(REFERENCE)
    download = next(spec for spec in ancestry(plan.tables) if spec.stage == "download")
    weights = plan.cache.folder(download) / "model.safetensors"
    os.truncate(weights, 5000)
    prefetch(project, REFERENCE)
    assert weights.read_bytes() == (project.reference / "model.safetensors").read_bytes()


def test_the_models_that_a_benchmark_leaves_out_are_listed(project, hub, tmp_path):
    hub.push("owner/gated", project.reference, gated=True)
    (tmp_path / "parents.txt").write_text(f"{project.reference}\nowner/gated\n")
    (tmp_path / "children.txt").write_text("owner/gone,None\n")
    lists = [f"benchmarks.bench-a.{role}={role}.txt" for role in ("parents", "children")]
    said = prefetch(project, "experiment=provenance", "benchmark=bench-a", *lists)
    assert "2 listed models are left out" in said
    assert "owner/gated is gated" in said
    assert "owner/gone" in said
