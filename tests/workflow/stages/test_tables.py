import shutil
import subprocess

import pandas as pd
import pytest

from samemodel.errors import UserError
from samemodel.store.record import read_record

LABELS = ["experiment", "reference", "variant", "prompts", "test"]


def test_the_tables_begin_with_the_documented_columns(project):
    project.build()
    assert list(project.table("power"))[:10] == [*LABELS, "q", "power", "ci_low", "ci_high", "trials"]
    assert list(project.table("auc"))[:8] == [*LABELS, "auc", "ci_low", "ci_high"]


def test_the_same_seed_gives_the_same_tables_from_an_empty_cache(project):
    project.build("variant=[honest,nf4]")
    project.build("variant=[honest,nf4]", "cache_dir=second", "run=again")
    project.build("variant=[honest,nf4]", "seed=1", "run=other")
    assert project.table_bytes("again") == project.table_bytes() != project.table_bytes("other")


def test_an_experiment_replaces_its_own_rows_and_keeps_the_others(project):
    project.build("variant=honest")
    project.build("experiment=routing")
    routing = project.table("power").query("experiment == 'routing'").reset_index(drop=True)
    project.build("q=[0.2,0.4]")
    power = project.table("power")
    kept = power.query("experiment == 'routing'").reset_index(drop=True)
    pd.testing.assert_frame_equal(kept, routing, check_dtype=False, check_exact=True)
    assert set(power.query("experiment == 'quantization'").q) == {0.2, 0.4}
    assert project.table("auc").query("experiment == 'quantization'").auc.isna().all()
    assert "calibration.csv" not in project.table_bytes()
    assert set(read_record(project.folder / "results" / "quick")) == {"quantization", "routing"}


def test_the_order_of_experiments_does_not_show(project):
    project.build("experiment=[routing,quantization]")
    project.build("experiment=[quantization,routing]", "run=again")
    assert project.table_bytes("again") == project.table_bytes()


def test_tables_need_only_the_artifacts_that_hold_their_rows(project):
    plan = project.build()
    for stage in ("generate", "score"):
        for folder in plan.cache.artifacts.glob(f"{stage}-*"):
            shutil.rmtree(folder)
    assert project.pending("run=again") == {"tables": 1, "figures": 1}


def test_a_run_is_out_of_date_once_a_file_of_it_or_its_style_changes(project):
    plan = project.build(figures=True)
    assert not project.pending()
    assert project.pending("style.font=serif") == {"tables": 1, "figures": 1}
    next(plan.run_dir.glob("figures/*.png")).unlink()
    assert project.pending() == {"tables": 1, "figures": 1}


def test_committed_results_are_replaced_only_on_request(project):
    project.build()
    subprocess.run("git init -q && git add results/quick", shell=True, check=True, cwd=project.folder)
    committed = project.table_bytes()
    project.build()
    with pytest.raises(UserError, match="overwrite=true"):
        project.build("alpha=0.2")
    assert project.table_bytes() == committed
    project.build("alpha=0.2", "overwrite=true")
    assert set(project.table("auc").alpha) == {0.2}


def test_every_experiment_of_the_rank_test_makes_its_figures(project):
    names = ["score_selection", "jailbreak", "sft", "replacement", "domains", "routing", "sweeps"]
    replacement = [
        f"experiments.replacement.{key}=[{project.reference}]" for key in ("references", "variants")
    ]
    sweeps = ["experiments.sweeps.sweep.n=[4]", "experiments.sweeps.sweep.m=[2]", "mmd.permutations=200"]
    plan = project.build(f"experiment=[{','.join(names)}]", "variant=", *replacement, *sweeps, figures=True)
    figures = [path.name for path in plan.run_dir.glob("figures/*")]
    assert all(any(figure.startswith(name) for figure in figures) for name in names)
    swept = project.table("auc").query("experiment == 'sweeps'").sweep.dropna()
    assert set(swept) == {"n", "m", "alpha", "temperature", "max_new_tokens"}
