import os
import shutil

import pytest

from samemodel.cli import main
from samemodel.store.pruning import find_surplus, remove
from samemodel.store.spec import ancestry
from samemodel.workflow.launch import Launch


@pytest.fixture
def prune(capsys):
    def ask(*arguments):
        capsys.readouterr()
        assert main(["prune", *arguments]) == 0
        return capsys.readouterr().out

    return ask


def needs(plan):
    return {spec.name for spec in ancestry(plan.tables) if spec.cached}


def present(plan):
    return {path.name for path in plan.cache.artifacts.iterdir()}


def test_it_shows_first_and_then_removes_only_what_no_kept_run_needs(project, prune):
    kept, dropped = project.build(), project.build("run=dropped", "variant=pirate")
    assert "Nothing in" in prune("--yes")
    shutil.rmtree(dropped.run_dir)
    shown = prune()
    assert {name for name in present(kept) if name in shown} == needs(dropped) - needs(kept) != set()
    assert present(kept) == needs(kept) | needs(dropped)
    prune("--yes")
    assert present(kept) == needs(kept)
    assert set(project.pending()) == {"tables", "figures"}


def test_a_run_keeps_what_is_behind_its_tables_until_new_ones_are_published(project, prune):
    old = project.build()
    project.plan("alpha=0.1").claim()
    prune("--yes")
    assert present(old) == needs(old)
    new = project.build("alpha=0.1")
    prune("--yes")
    assert present(new) == needs(new)


def test_what_a_run_claims_after_the_listing_stays(project):
    plan = project.build()
    shutil.rmtree(plan.run_dir)
    surplus = find_surplus(plan.cache)
    assert len(surplus) == len(needs(plan))
    project.plan().claim()
    assert remove(plan.cache, surplus) == []
    assert present(plan) == needs(plan)


def test_a_killed_jobs_draft_goes_and_a_running_jobs_stays(project, prune):
    plan = project.plan()
    running, killed = (plan.cache.drafts / f"{spec.name}.1" for spec in plan.pending[:2])
    running.mkdir(parents=True)
    killed.mkdir()
    with plan.cache.lock(plan.pending[0].name):
        prune("--yes")
    assert list(plan.cache.drafts.iterdir()) == [running]


def test_the_readings_of_logs_go(project, prune):
    reading = project.plan().cache.root / "readings" / "model" / "chunk.json"
    reading.parent.mkdir(parents=True)
    reading.write_text("[]")
    assert ("scores of a log's tokens" in prune("--yes"), reading.parent.exists()) == (True, False)


def test_only_old_launches_go(project, prune):
    plan = project.plan()
    old, recent = Launch.create(plan, plan.pending), Launch.create(plan, plan.pending)
    os.utime(old.folder / "launch.json", (0, 0))
    prune("--yes")
    assert (old.folder.exists(), recent.folder.exists()) == (False, True)


def test_the_files_that_a_download_links_to_stay(project, prune):
    link = project.folder / "elsewhere/artifacts/download-1/model.safetensors"
    link.parent.mkdir(parents=True)
    link.symlink_to(project.reference / link.name)
    assert "Hugging Face" in prune("cache_dir=elsewhere", "--yes")
    assert not link.parent.exists()
    assert (project.reference / link.name).exists()
