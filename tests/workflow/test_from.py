"""`--from`: an earlier run's folder in place of its cache, its models and its files."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

from samemodel import UserError
from samemodel.cli import main
from samemodel.jobs.context import Context, Runtime, make
from samemodel.store.cache import Cache
from samemodel.store.pools import Pools
from samemodel.store.pruning import find_surplus
from samemodel.workflow.plan.run import plan_run
from tiny_lineage import OPENINGS, write_lines
from tiny_project import Project

SECRET = "Zanzibar"


def again(*overrides):
    plan = plan_run(["from_run=results/quick", "run=again", *overrides])
    plan.begin()
    for spec in plan.pending[:-1]:
        make(spec, Context(Runtime(cache_dir=str(plan.cache.root))))


def contents(folder):
    """Every file as text. Parquet is compressed, so it is read."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return "".join(
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text(errors="replace")
        for path in files
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory, tiny_reference):
    """A run whose model is gone. Its n made the pool grow past pool.prompts."""
    folder = tmp_path_factory.mktemp("made")
    project = Project(folder, shutil.copytree(tiny_reference, folder / "model"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        project.build("n=14")
        project.build("n=14", "alpha=0.2", "m=3", "q=[0.3]", "run=direct")
    shutil.rmtree(project.reference)
    return project


@pytest.fixture
def moved(project, made):
    return shutil.copytree(made.folder / "results/quick", project.folder / "results/quick")


def test_the_command_gives_the_same_rows_with_no_cache_and_no_model(project, moved):
    before = contents(moved)
    assert main(["run", "--from", "results/quick", "q=[0,0.2,0.5]"]) == 0
    then, now = (project.table("power", run).query("q in (0, 0.5)") for run in ("quick", "quick-again"))
    assert len(then) == 6
    assert now.to_csv(index=False) == then.to_csv(index=False)
    assert contents(moved) == before


def test_other_settings_give_what_the_models_would(project, made, moved):
    again("alpha=0.2", "m=3", "q=[0.3]")
    assert project.table_bytes("again") == made.table_bytes("direct")


def test_a_smaller_n_and_another_experiment_draw_on_the_whole_pool(project, moved):
    again("experiment=[quantization,routing]", "variant=bf16", "n=6")
    power = project.table("power", "again")
    assert set(power["routing"]) == {"constant", "long", "unrepeated"}
    assert set(zip(power["n"], power["pool_prompts"], strict=True)) == {(6, 14)}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("n=15", "has 14 prompts, each with 2 responses and 8 references. These settings need 15 prompts"),
        ("m=7", "need 14 prompts, each with 2 responses and 9 references"),
        ("pool.responses=3", "need 14 prompts, each with 3 responses"),
        ("variant=nf4", "has the pools of quantization. .* a model would have to run, for nf4"),
        ("reference=owner/other", "needs more"),
        ("prompts.name=code", "needs more"),
        ("temperature=0.7", "needs more"),
        ("seed=1", "needs more"),
        ("tests=[tokens]", "a model would have to run, for bf16"),
        ("scale=small", "takes its scale from"),
        ("run=quick", "would replace results/quick"),
        ("from_run=results", "has no run.json"),
    ],
)
def test_what_the_pools_do_not_allow_is_said_before_anything_is_written(project, moved, override, message):
    with pytest.raises(UserError, match=message):
        again(override)
    assert [path.name for path in project.folder.glob("results/*")] == ["quick"]


def test_a_damaged_pool_is_named(moved):
    path = next(moved.glob("pools/artifacts/score-*/responses.parquet"))
    path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(UserError, match=f"{path.parent.name} is damaged"):
        again()


def test_a_folder_cannot_choose_code_to_run(project, moved):
    record = moved / "run.json"
    assert "samemodel.stats.rut.rut" in record.read_text()
    record.write_text(record.read_text().replace("samemodel.stats.rut.rut", "shutil.rmtree"))
    again()
    assert project.table_bytes("again") == project.table_bytes()


@pytest.mark.parametrize("escapes", ["", "\\", "\\\\"])
def test_a_folder_cannot_read_the_environment_or_ask_to_publish_prompts(moved, monkeypatch, escapes):
    monkeypatch.setenv("A_KEY", SECRET)
    record = json.loads((moved / "run.json").read_bytes())
    saved = yaml.safe_load(record["experiments"]["quantization"]["config"]) | {"keep_pools": "all"}
    saved["experiments"]["quantization"]["description"] = text = escapes + "${oc.env:A_KEY}"
    record["experiments"]["quantization"]["config"] = yaml.safe_dump(saved)
    (moved / "run.json").write_text(json.dumps(record))
    config = plan_run([f"from_run={moved}"]).config
    assert (config.experiments["quantization"].description, config.keep_pools) == (text, "bundled")


def test_a_system_prompt_in_the_config_keeps_the_pools_out(project):
    project.build("variants.bf16.system_prompt=Private")
    assert not Path("results/quick/pools").exists()


def test_the_pools_stay_apart_from_the_cache_until_pruned(project, moved):
    again()
    cache = Cache(project.folder / "results/cache")
    assert not cache.artifacts.exists()
    assert find_surplus(cache) == []
    shutil.rmtree("results/again")
    assert [surplus.path.parent.name for surplus in find_surplus(cache)] == ["from"]


@pytest.mark.parametrize("own", ["prompts.file=own.txt", "variants.bf16.system_prompt_file=own.txt"])
def test_a_users_text_stays_out_unless_asked(project, own):
    write_lines(Path("own.txt"), [f"{SECRET} {number}?" for number in range(12)])
    project.build(own)
    assert SECRET not in contents("results/quick")
    with pytest.raises(UserError, match="keep_pools=all"):
        again()

    assert set(project.pending(own, "keep_pools=all")) == {"tables", "figures"}
    project.build(own, "keep_pools=all")
    assert SECRET in contents("results/quick")
    Path("own.txt").rename("elsewhere.txt")
    again()
    assert project.table_bytes("again") == project.table_bytes()

    Path("elsewhere.txt").rename("own.txt")
    project.build(own)
    assert not Path("results/quick/pools").exists()


def test_each_experiment_keeps_its_own_settings(project):
    project.build("experiment=suspects", "lr.suspects=[bf16]", "lr.references=3", "alpha=0.1")
    project.build("experiment=sft", "variant=terse", "lora.epochs=1")
    project.build("experiment=score_selection")
    again()
    assert {"training_loss.csv", "estimates.csv", "auroc.csv"} < set(project.table_bytes())
    assert project.table_bytes("again") == project.table_bytes()
    assert not list(Path("results/quick/pools").rglob("*.safetensors"))


def test_rows_whose_samples_were_replaced_lose_their_pools(project):
    project.build()
    path = next(Path("results/quick/pools").glob("quantization.json"))
    path.write_text(path.read_text().replace('": "', '": "0', 1))  # as if made on another machine
    project.build("experiment=routing")
    assert [path.stem for path in Path("results/quick/pools").glob("*.json")] == ["routing"]


def test_provenance_is_done_again_without_the_models_that_were_left_out(project, family):
    shutil.copytree(family, "m")
    (shutil.copytree("m/kid", Path("m/broken")) / "model.safetensors").write_bytes(b"")
    write_lines(Path("openings.txt"), OPENINGS)
    write_lines(Path("parents.txt"), ["m/ada", "m/bob", "m/cy"])
    write_lines(Path("children.txt"), ["m/kid,m/ada", "m/broken,m/ada", "./gone,None"])
    lists = [f"benchmarks.mini.{role}={role}.txt" for role in ("parents", "children")]
    small = ["provenance.prompts=openings.txt", "provenance.draws=5", "provenance.subsets=5"]
    project.build("experiment=provenance", "benchmarks.mini.made=[]", *lists, *small, "keep_pools=all")
    for path in Path().glob("*.txt"):
        path.unlink()
    shutil.rmtree("m")
    again()
    assert len(project.table("provenance_left_out")) == 2
    assert project.table_bytes("again") == project.table_bytes()


def test_a_plug_in_test_of_texts_and_a_new_score_need_no_model(project, moved):
    folder = Path(__file__).parents[2] / "examples/my-conf"
    again(f"config_dir={folder}", "tests=[bigrams,mean_rank]", "q=[0]", "n=4")
    assert project.table("power", "again")["test"].tolist() == ["bigrams", "mean_rank"]


def test_every_committed_experiment_has_its_pools():
    small = Path(__file__).parents[2] / "results/small"
    assert set(Pools(small).experiments) == set(json.loads((small / "run.json").read_text())["experiments"])


def test_the_committed_rows_come_from_the_committed_pool(project):
    small = Path(__file__).parents[2] / "results/small"
    again(f"from_run={small}", "experiment=quantization", "variant=int8", "tests=[rut]", "q=[0,0.05]")
    chosen = "experiment == 'quantization' and variant == 'int8' and test == 'rut' and q < 0.1"
    committed, columns = pd.read_csv(small / "tables/power.csv").query(chosen), ["power", "ci_low", "ci_high"]
    assert (
        project.table("power", "again")[columns].to_numpy().tolist() == committed[columns].to_numpy().tolist()
    )
