"""What examples/ ships, on a tiny model."""

import re
import runpy
from pathlib import Path

import pytest

import samemodel

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_script_judges_each_group_of_saved_responses(project, monkeypatch, capsys):
    """The responses are a real model's, so the tiny one wrote neither."""
    monkeypatch.setattr("sys.argv", ["script", str(project.reference)])
    runpy.run_path(str(EXAMPLES / "audit_saved_responses.py"))
    lines = re.findall(r"(\w+): \S+ \(p = (\S+), (\d+) responses\)", capsys.readouterr().out)
    assert [(name, float(p) < 1e-6, n) for name, p, n in lines] == [
        ("honest", True, "40"),
        ("nf4", True, "40"),
    ]


def test_the_plug_ins_stand_beside_ours_in_the_tables_and_figures(project):
    settings = [f"config_dir={EXAMPLES / 'my-conf'}", "variant=[honest,pruned]", "tests=[rut,mean_rank]"]
    settings += ["experiment=[quantization,score_selection]", "n=30", "pool.prompts=60", "trials=100"]
    project.build(*settings, "style.formats=[svg]", figures=True)
    power = project.table("power").query("q == 1").set_index(["variant", "test"])["power"]
    assert power["honest", "mean_rank"] < 0.2 < 0.5 < power["pruned", "mean_rank"]
    assert set(project.table("auc")["test"]) == {"rut", "mean_rank"}
    assert list(project.table("auroc")["score"].unique())[-2:] == ["lrr", "worst_token"]
    figure = Path("results/quick/figures/quantization_power.svg").read_text()
    assert [name for name in ("RUT", "mean_rank", "pruned") if f"<!-- {name} -->" not in figure] == []


def test_the_test_works_in_an_audit(project):
    verdict = samemodel.audit(
        project.reference,
        EXAMPLES / "responses.csv",
        test="mean_rank",
        config_dir=EXAMPLES / "my-conf",
        reference_samples=5,
    )
    assert (verdict.rejects, list(verdict.tests)) == (True, ["mean_rank"])
    assert verdict.p_value == pytest.approx(0, abs=1e-6)


def test_the_test_of_texts_works_in_an_audit_of_two_sets_of_replies(project):
    def replies(text, count):
        return [{"prompt": f"Q{i}?", "response": f"{text} {i} {j}"} for i in range(20) for j in range(count)]

    settings = {"test": "bigrams", "config_dir": EXAMPLES / "my-conf"}
    same, other = (
        samemodel.audit(None, replies(text, 1), reference_responses=replies("it is", 4), **settings)
        for text in ("it is", "that would be")
    )
    assert (same.rejects, other.p_value) == (False, 0.005)
