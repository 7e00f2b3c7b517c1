"""The experiments that run whole audits, of stored responses and of a real server."""

import os
from pathlib import Path

import pandas as pd
import pytest
import yaml

import samemodel
from samemodel.errors import UserError
from samemodel.jobs.stages.responses import read_responses
from samemodel.report import audits
from samemodel.report.run import Run
from samemodel.report.tables import write_table

LLAMA = Path(__file__).parents[3] / ".servers/llama/bin"
STATED = {"n": 8, "max_tokens": 6, "reference_samples": 6, "temperature": 0.5}


def experiment(project, **cases):
    """The overrides that run these cases."""
    (folder := project.folder / "conf/experiment").mkdir(parents=True)
    (folder / "mine.yaml").write_text(yaml.safe_dump({"family": "audits", "audits": cases}))
    return "config_dir=[conf]", "experiment=mine", "variant="


def test_each_row_is_what_audit_says_of_its_own_block_of_prompts(project):
    plan = project.build(*experiment(project, served={"count": 2, "variant": "bf16", "options": STATED}))
    table = project.table("audits")
    assert table[["case", "served", "first_prompt", "tested"]].to_numpy().tolist() == [
        ["served", "bf16", 0, 8],
        ["served", "bf16", 8, 8],
    ]
    first, second = (read_responses(plan.cache.open(x)) for x in plan.tables[0].rows[0].source.responses)
    assert not set(first["prompt"]) & set(second["prompt"])
    rows = second.assign(response=second["raw"])[["prompt", "response"]]
    found = samemodel.audit(project.reference, rows, **STATED, seed=8, cache_dir="another")
    assert table["p_value"][1] == pytest.approx(found.p_value, rel=1e-3)


def test_an_audit_goes_on_without_a_row_that_is_set_aside(project, monkeypatch):
    def with_an_echo(*arguments):
        rows = read_responses(*arguments)
        return rows.assign(
            raw=rows["raw"].mask(rows["prompt"] == max(rows["prompt"], key=len), rows["prompt"])
        )

    monkeypatch.setattr("samemodel.workflow.stages.audits.read_responses", with_an_echo)
    project.build(*experiment(project, served={"count": 1, "variant": "bf16", "options": STATED}))
    assert project.table("audits")["tested"].tolist() == [7]


def test_the_report_counts_every_audit_with_an_exact_interval(tmp_path):
    case = {
        "experiment": "mine",
        "case": "a",
        "reference": "r",
        "prompts": "p",
        "queries": 8,
        "max_tokens": 6,
    }
    verdicts = ["different", "no-verdict", *["no-evidence"] * 8]
    (tmp_path / "tables").mkdir()
    write_table(pd.DataFrame(case | {"verdict": x} for x in verdicts), tmp_path / "tables/audits.csv")
    (table,) = audits.summary(Run(tmp_path))
    assert [(cell.text, cell.interval) for cell in table.rows[0][1]] == [
        ("10", ""),
        ("1", "[0.00, 0.45]"),
        ("8", "[0.44, 0.97]"),
        ("1", "[0.00, 0.45]"),
    ]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"options": STATED | {"max_token": 8}}, "max_tokens"),
        ({"options": STATED | {"base_url": "http://127.0.0.1:1"}}, "base_url"),
        ({"options": {"n": 0}}, "n must be"),
        ({"server": "ollama", "variant": "nf4"}, "a format and not a variant"),
        ({"format": "q8_0"}, "needs a server"),
        ({"server": "transformers", "format": "q8_0"}, "llama-server or ollama"),
        ({"server": "olama"}, "ollama"),
    ],
)
def test_a_case_that_cannot_run_is_refused(project, case, message):
    with pytest.raises(UserError, match=message):
        project.build(*experiment(project, bad={"count": 1, "options": STATED, **case}))


def test_a_smoke_run_has_one_audit_a_case_and_a_variant_is_not_ignored(project):
    cases = experiment(project, served={"count": 12, "options": STATED})
    (rows,) = project.plan(*cases, "smoke=true").tables[0].rows
    assert len(rows.source.blocks) == 1
    with pytest.raises(UserError, match="takes no variant="):
        project.plan(*cases, "variant=nf4")


@pytest.mark.skipif(not (LLAMA / "llama-server").exists(), reason="needs `make llama-server`")
def test_an_honest_llama_server_is_not_accused(project, monkeypatch):
    """With its default settings, on the real model."""
    monkeypatch.setenv("PATH", str(LLAMA), prepend=os.pathsep)
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    options = {"n": 16, "max_tokens": 8, "reference_samples": 4, "alpha": 0.001}
    cases = experiment(project, llama={"count": 1, "server": "llama-server", "options": options})
    done = project.samemodel("run", *cases, "reference=")
    assert done.returncode == 0, done.stderr
    (row,) = project.table("audits").to_dict("records")
    assert (row["verdict"], row["tested"], pd.isna(row["findings"])) == ("no-evidence", 16, True)
