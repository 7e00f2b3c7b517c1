"""The providers experiment, and `trace`, on a real server."""

import shutil
from pathlib import Path

import pytest

from live_endpoint import Answer
from samemodel.config.compose import to_yaml
from samemodel.errors import UserError
from tiny_lineage import OPENINGS, write_lines


@pytest.fixture
def providers(project, proxy):
    def run(*changes, figures=False):
        entry = [f"+endpoints.mine.base_url={proxy.url}", f"+endpoints.mine.model={proxy.upstream.model}"]
        settings = ["experiment=providers", "variant=", "endpoint=[mine]", "n=12", "pool.responses=4"]
        project.build(*entry, *settings, "mmd.samples=4", *changes, figures=figures)
        return project.table("providers").set_index(["provider", "test"])

    return run


def test_a_dropped_leading_space_fools_only_mmd_on_raw_text(providers, proxy, spaced_reference):
    power = providers(f"reference={spaced_reference}", figures=True)["power"]
    assert power["mine", "mmd_raw"] > 0.8
    assert max(power["mine", "mmd"], power["mine", "rut"], *power["honest"]) < 0.4
    assert Path("results/quick/figures/providers_power.png").exists()
    assert "leading space is dropped" in Path("results/quick/report.html").read_text()


def test_an_endpoint_that_no_experiment_queries_is_not_saved_and_none_may_have_a_variants_name(project):
    entry = [
        "+endpoints.int8.base_url=http://127.0.0.1/v1",
        "+endpoints.int8.model=UNCHECKED",
        "endpoint=[int8]",
    ]
    assert "UNCHECKED" not in to_yaml(project.plan(*entry).config)
    with pytest.raises(UserError, match="both an endpoint and a variant"):
        project.plan(*entry, "experiment=providers")


def test_an_endpoint_is_a_variant_too(project, proxy, other_reference):
    entry = [f"+endpoints.mine.base_url={proxy.url}", f"+endpoints.mine.model={proxy.upstream.model}"]
    for reference, is_other in (project.reference, False), (other_reference, True):
        project.build(*entry, "variant=mine", "n=12", f"reference={reference}")
        assert (project.table("power").set_index(["test", "q"])["power"]["rut", 1] > 0.6) == is_other


def test_replies_are_paid_for_once_in_a_collection(providers, proxy, other_reference):
    providers()
    assert len(proxy.delivered) == 48
    assert providers(f"reference={other_reference}")["power"]["mine", "rut"] > 0.8
    assert len(proxy.delivered) == 48
    providers("collection=second")
    assert len(proxy.delivered) == 96


def test_power_is_blank_where_missing_responses_could_decide_it(providers, proxy):
    proxy.fault = lambda query: query.saying(None) if query.place % 2 else None
    mine = providers().loc["mine"]
    assert mine["power"].isna().all()
    assert set(mine["missing"]) == {24}


@pytest.fixture
def trace(command, project, proxy, other_reference, family):
    shutil.copytree(project.reference, proxy.upstream.model)
    write_lines(Path("parents.txt"), [proxy.upstream.model, other_reference, family / "bob"])
    write_lines(Path("openings.txt"), OPENINGS[:40])
    flags = [f"--base-url={proxy.url}", "--parents=parents.txt", "--prompts=openings.txt", "--json"]
    return lambda *more: command("trace", proxy.upstream.model, *flags, *more)


def test_an_endpoint_is_traced_to_the_model_that_it_serves(trace, proxy):
    proxy.fault = lambda query: Answer(400) if query.place == 20 else None
    done = trace()
    assert (done.status, done["parent"]) == (3, "tiny")
    # A server leaves out a special token, which the local model spells.
    assert done["similarity"]["tiny"] >= 1 - sum(not text for _, text in proxy.delivered) / 39
    assert (done["n_prompts"], done["unanswered"], len(proxy.queries)) == (39, 1, 40)
    proxy.fault = lambda _: None
    assert (trace("--k=4")["n_prompts"], len(proxy.queries)) == (10, 50)


def test_an_endpoint_that_ignores_the_token_limit_costs_few_queries(trace, proxy):
    proxy.fault = lambda query: query.forward(max_tokens=5)
    done = trace()
    assert (done.status, "ignores max_tokens" in done.err, len(proxy.queries)) == (2, True, 8)


def test_too_many_unanswered_prompts_name_nobody(trace, proxy):
    proxy.fault = lambda query: Answer(400) if query.place % 4 == 1 else None
    done = trace()
    assert (done.status, done.out, "10 rejected" in done.err) == (2, "", True)


def test_an_endpoint_that_a_run_does_not_query_is_not_saved_with_it(project):
    Path("mine/endpoint").mkdir(parents=True)
    Path("mine/endpoint/spare.yaml").write_text("{base_url: 'https://me:hunter2@example.com/v1', model: m}")
    assert "hunter2" not in project.plan("hydra.searchpath=[mine]").tables[0].config
