"""The provenance experiment from config to tables, on tiny models."""

import errno
import json
import shutil
from graphlib import TopologicalSorter

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from samemodel.errors import UserError
from samemodel.jobs.specs.models import TrainFull
from samemodel.jobs.stages import serving
from samemodel.models import first_tokens as querying
from samemodel.store.spec import ancestry
from samemodel.workflow.launch import Launch
from samemodel.workflow.packing import pack
from tiny import save_tiny
from tiny_lineage import OPENINGS, local_hub, write_lines


@pytest.fixture
def bench(project, family):
    """Writes a benchmark's lists, and returns the overrides that run it."""
    for model in family.iterdir():
        shutil.copytree(model, project.folder / "m" / model.name)
    write_lines(project.folder / "openings.txt", OPENINGS)
    own = project.folder / "conf" / "benchmark"
    own.mkdir(parents=True)
    write_lines(own / "mine.yaml", ["parents: parents.txt", "children: children.txt"])

    def overrides(*changes, parents=("m/ada", "m/bob", "m/cy"), children=("m/kid,m/ada", "m/stranger,None")):
        write_lines(project.folder / "parents.txt", parents)
        write_lines(project.folder / "children.txt", children)
        return [
            "experiment=provenance",
            "benchmark=mine",
            f"hydra.searchpath=[{own.parent}]",
            "provenance.prompts=openings.txt",
            "provenance.budgets=[80]",
            "provenance.draws=5",
            "provenance.subsets=5",
            *changes,
        ]

    return overrides


@pytest.fixture
def hub(project, bench, monkeypatch):
    with local_hub(project.folder / "m", project.folder / "hf", monkeypatch) as hub:
        yield hub


@pytest.fixture
def asked(monkeypatch):
    """The number of prompts in each query to a model."""
    counts, real = [], querying.top_tokens
    monkeypatch.setattr(querying, "top_tokens", lambda *given: counts.append(len(given[2])) or real(*given))
    return counts


def causes(project):
    return dict(project.table("provenance_left_out")[["model", "cause"]].values)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_child_is_traced_and_every_table_and_figure_is_made(project, bench):
    plan = project.build(*bench(), figures=True)
    verdicts = project.table("provenance_verdicts").set_index("child")
    assert verdicts.outcome.to_dict() == {"m/kid": "tp", "m/stranger": "tn"}
    table = project.table("provenance")
    assert list(table)[:7] == ["benchmark", "tester", "n_prompts", "k", "alpha", "precision", "recall"]
    assert set(table.tester) == {"paper", "paired", "guarded", "known", "bai"}
    assert (table.n_prompts * table.k).max() == 80
    figures = {path.stem.removeprefix("provenance_") for path in plan.run_dir.glob("figures/*.png")}
    assert figures == {
        "prompts",
        "controls",
        "selection",
        "saving",
        "known_parent",
        "alpha",
        "false_parents",
        "similarity_mine",
    }
    assert not project.pending(*bench())
    assert set(project.pending(*bench("alpha=0.01"))) == {"provenance_trials", "tables", "figures"}


@pytest.mark.parametrize(
    ("families", "change", "message"),
    [
        ("{a: [[m/ada], [m/gone]]}", "seed=0", "m/gone is in a benchmark's families but on none"),
        ("{a: [[m/ada], [m/bob]], b: [[m/ada]]}", "seed=0", "m/ada is twice"),
        ("{all: [[m/ada], [m/bob]]}", "seed=0", "a family named all already"),
        ("{}", "provenance.testers=[pared]", "Did you mean paired"),
    ],
)
def test_bad_families_and_testers_are_refused(project, bench, families, change, message):
    lines = ["parents: parents.txt", "children: children.txt", f"families: {families}"]
    write_lines(project.folder / "conf/benchmark/mine.yaml", lines)
    with pytest.raises(UserError, match=message):
        project.plan(*bench(change))


def test_similarity_is_that_of_one_prompt_a_pass(project, bench):
    project.build(*bench())

    def plain(name):
        model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        best = (
            model(tokenizer.encode(text, return_tensors="pt")).logits[0, -1].argmax() for text in OPENINGS
        )
        return pd.Series([tokenizer.decode(token).strip() for token in best])

    ours = project.table("provenance_similarity").set_index(["child", "model"]).similarity
    for parent in ("m/ada", "m/bob"):
        assert ours["m/kid", parent] == pytest.approx((plain("m/kid") == plain(parent)).mean())


def test_a_larger_pool_asks_only_the_new_prompts_and_a_smaller_one_none(project, bench, asked):
    for pool in (30, 80, 50):
        project.build(*bench(f"provenance.pool={pool}"))
    assert asked == [30] * 5 + [50] * 5
    project.build(*bench("provenance.pool=50", "cache_dir=fresh", "run=fresh"))
    assert project.table_bytes() == project.table_bytes("fresh")


def test_a_damaged_artifact_is_not_extended(project, bench, asked):
    plan = project.build(*bench("provenance.pool=30"))
    path = next(plan.cache.artifacts.glob("first_tokens-*/*.parquet"))
    path.write_bytes(bytes(path.stat().st_size))
    project.build(*bench())
    assert sorted(asked[5:]) == [50] * 4 + [80]


def test_made_children_are_labelled_and_an_unlisted_parents_have_none(project, bench):
    benchmark = [
        "parents: parents.txt",
        "notes: {m/ada+bf16: rounded}",
        "made:",
        "  - {parent: m/ada, recipes: [bf16, lora-light, full-light], train: [terse]}",
        "  - {parent: m/stranger, recipes: [bf16]}",
    ]
    write_lines(project.folder / "conf/benchmark/mine.yaml", benchmark)
    plan = project.build(*bench())
    verdicts = project.table("provenance_verdicts")
    assert verdicts.note.dropna().tolist() == ["rounded", "its parent is not listed"]
    assert set(verdicts.origin) == {"made"}
    assert dict(verdicts[["child", "outcome"]].values) == {
        "m/ada+bf16": "tp",
        "m/ada+lora-light+terse": "tp",
        "m/ada+full-light+terse": "tp",
        "m/stranger+bf16": "tn",
    }
    (full,) = (spec for spec in ancestry(plan.tables) if isinstance(spec, TrainFull))
    before, after = (
        load_file(f"{folder}/model.safetensors") for folder in ("m/ada", plan.cache.folder(full))
    )
    assert not any(torch.equal(before[name], after[name]) for name in before)


def test_the_quirks_of_the_papers_lists_count_as_in_its_code(project, bench):
    project.build(
        *bench(children=["m/kid,m/ada", "m/kid,org/unlisted", "m/bob,m/ada", "m/stranger,org/unlisted"])
    )
    assert project.table("provenance_verdicts").outcome.tolist() == ["tp", "fp", "fn"]


def test_an_untidy_list_plans_as_a_clean_one(project, bench):
    clean = project.plan(*bench()).tables[0].fingerprint
    overrides = bench()
    untidy = "\ufeff# child, parent\r\n\r\nm/kid,  m/ada  # tuned\r\n m/stranger , None\r\n"
    (project.folder / "children.txt").write_bytes(untidy.encode())
    assert project.plan(*overrides).tables[0].fingerprint == clean


def test_unusable_models_are_left_out_with_their_cause_and_tried_again(project, bench, hub):
    models = project.folder / "m"
    for name in ("cut", "remote", "padless", "locked", "gated", "pickled"):
        shutil.copytree(models / "kid", models / name)
    (models / "cut" / "model.safetensors").write_bytes(b"cut short")
    code = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    edit_json(models / "remote" / "config.json", model_type="own", auto_map=code)
    edit_json(models / "padless" / "tokenizer_config.json", pad_token=None)
    (models / "pickled" / "model.safetensors").rename(models / "pickled" / "pytorch_model.bin")
    (models / "adapter").mkdir()
    (models / "adapter" / "adapter_config.json").write_text('{"base_model_name_or_path": "m/ada"}')
    (models / "adapter" / "adapter_model.safetensors").touch()
    hub.faults = {"org/gated": 403, f"org/locked/resolve/{'a' * 40}/model": 401}
    expected = {
        "m/cut": "broken",
        "m/remote": "trust.remote_code",
        "m/pickled": "trust.pickle",
        "m/adapter": "only an adapter",
        "org/gated": "is gated",
        "org/gone": "HTTP 404",
        "org/locked": "HTTP 401",
    }
    overrides = bench(children=[f"{name},m/ada" for name in [*expected, "m/padless"]])
    project.build(*overrides, figures=True)
    assert causes(project).keys() == expected.keys()
    assert all(word in causes(project)[name] for name, word in expected.items())
    assert project.table("provenance")[["n_children", "left_out"]].drop_duplicates().values.tolist() == [
        [1, 7]
    ]
    assert "org/gated" in (project.folder / "results/quick/report.html").read_text()

    hub.faults = {}
    assert not project.pending(*overrides, "provenance.retry=false")
    project.build(*overrides)
    assert expected.keys() - causes(project).keys() == {"org/gated", "org/locked"}


def test_a_parent_that_is_left_out_takes_its_children_with_it(project, bench):
    (project.folder / "m/ada/config.json").write_text("{")
    project.build(*bench())
    assert causes(project)["m/kid"] == "Its parent, m/ada, was left out."
    assert project.table("provenance_verdicts").child.tolist() == ["m/stranger"]
    with pytest.raises(UserError, match="Too little of the benchmark mine"):
        project.build(*bench(children=["m/kid,m/ada"]))


@pytest.mark.parametrize("part", ["api/models/org/kid", "org/kid/resolve"])
def test_trouble_at_the_hub_fails_the_run(project, bench, hub, part, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the library's retries
    hub.faults = {part: 503}
    with pytest.raises(UserError, match=r"Cannot (reach|download)"):
        project.build(*bench(children=["org/kid,m/ada"]))
    assert not list(project.folder.glob("results/cache/left_out/*"))


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        torch.OutOfMemoryError("CUDA out of memory"),
        MemoryError(),
    ],
)
def test_the_machines_trouble_fails_the_job(project, bench, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(serving, "load_model", fail)
    with pytest.raises(type(error)):
        project.build(*bench())


def test_a_disk_budget_deletes_only_what_the_run_downloaded(project, bench, hub):
    project.build(*bench("cache_dir=earlier", children=["org/kid,m/ada"]))
    kept, hub.downloads = sorted(project.folder.glob("hf/*/blobs/*")), []
    overrides = bench("provenance.disk_gb=5", children=["org/kid,m/ada", "org/stranger,None"])
    plan = project.plan(*overrides)
    jobs = Launch.create(plan, plan.pending).jobs.values()
    shares = [job.requests[0].get("disk_percent") for job in jobs]
    assert sum(filter(None, shares)) > 100  # so the two do not run at once

    project.build(*overrides)
    assert project.table("provenance_verdicts").outcome.tolist() == ["tp", "tn"]
    assert [path.split("/")[2] for path in hub.downloads if path.endswith("safetensors")] == ["stranger"]
    assert sorted(project.folder.glob("hf/*/blobs/*")) == kept
    assert not list(project.folder.glob("results/cache/**/*.safetensors"))


def test_lists_at_an_address_are_downloaded_once_and_never_by_a_dry_run(project, bench, hub):
    (project.folder / "m/lists").mkdir()
    write_lines(project.folder / "m/lists/bench_A_parents.txt", ["m/ada", "m/bob"])
    write_lines(project.folder / "m/lists/bench_A_candidates.txt", ["m/kid,m/ada"])
    overrides = bench("benchmark=bench-a", f"provenance.lists={hub.address}/org/lists")
    assert not project.plan(*overrides, dry_run=True).tables[0].rows
    hub.faults = {"candidates": 0}
    with pytest.raises(UserError, match="Cannot download"):
        project.plan(*overrides)
    hub.faults = {}
    assert project.pending(*overrides)["first_tokens"] == project.pending(*overrides)["first_tokens"] == 3
    assert sum("parents" in path for path in hub.downloads) == 1


def test_a_prompt_beyond_the_context_keeps_its_end(project, bench):
    save_tiny(project.folder / "m/short", "gpt2", max_position_embeddings=8)
    project.build(*bench(children=["m/short,None"]))
    assert project.table("provenance_verdicts").child.tolist() == ["m/short"]


def test_snakemake_goes_on_past_a_broken_model(project, bench):
    (project.folder / "m/stranger/model.safetensors").write_bytes(b"cut short")
    lists = {"parents": ["m/ada", "m/bob"], "children": ["m/kid,m/ada"]}
    project.build(*bench(**lists))
    done = project.samemodel("run", *bench(**lists | {"children": ["m/kid,m/ada", "m/stranger,None"]}))
    assert done.returncode == 0, done.stderr
    assert "Models left out of mine: 1" in done.stdout


def test_the_bundled_benchmark_has_thirty_children_and_true_negatives(project):
    plan = project.plan("scale=small", "experiment=provenance", dry_run=True)
    children = plan.tables[0].rows[0].source.children
    assert len(children) >= 30
    assert {(child.origin, child.parent is None) for child in children} == {
        (origin, negative) for origin in ("real", "made") for negative in (True, False)
    }


def test_trusting_a_models_code_downloads_it_again_with_the_code(project, bench, hub):
    (project.folder / "m" / "kid" / "own.py").touch()

    def download(*more):
        pending = project.plan(*bench(*more, children=["org/kid,m/ada"])).pending
        return next(spec for spec in pending if spec.stage == "download")

    assert download().name != download("trust.remote_code=true").name


def test_each_way_of_deriving_makes_a_child_and_its_jobs_can_be_ordered(project, bench):
    recipes = ["pruned", "merged", "added-tokens", "distilled", "grandchild"]
    made = {"made": [{"parent": "m/ada", "recipes": recipes, "train": ["terse", "flowery"]}]}
    changes = bench(
        "provenance.testers=[weighted]",
        "provenance.with_weights=[weighted]",
        "provenance.recipes.distilled.examples=8",
    )
    with (project.folder / "conf/benchmark/mine.yaml").open("a") as file:
        file.write(f"made: {json.dumps(made['made'])}")
    packs = pack((plan := project.plan(*changes)).pending, plan.config)
    job_of = {spec.name: job for job, own in enumerate(packs) for spec in own}
    after = {
        job: {job_of.get(x.name) for spec in own for x in spec.inputs()} for job, own in enumerate(packs)
    }
    TopologicalSorter({job: earlier - {job} for job, earlier in after.items()}).prepare()

    project.build(*changes)
    verdicts = project.table("provenance_verdicts").set_index("child")
    children = verdicts[verdicts["origin"] == "made"]
    assert {name.split("+")[1] for name in children.index} == set(recipes)
    assert set(children["closest"]) == {"m/ada"}
    assert children.loc["m/ada+pruned", "similarity"] < 1
    assert verdicts.loc[["m/kid", "m/stranger"], "weighted_outcome"].tolist() == ["tp", "tn"]
    embeddings = project.table("provenance_embeddings").query("model == 'm/ada'").set_index("child")
    assert (
        embeddings["correlation"][children.index].min() > 0.99 > 0.1 > embeddings["correlation"]["m/stranger"]
    )
    rates = project.table("provenance_siblings").query("tester == 'weighted + embeddings'")
    assert set(rates["recall"].dropna()) == {1}
