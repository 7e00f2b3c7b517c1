"""Audits that name what may be served, and the choice of test."""

from pathlib import Path

import pytest

from live_endpoint import Answer
from tiny import save_tiny


def test_the_suspect_that_is_served_is_named_with_its_share(audit, judge, project, other_reference):
    flags = ["--reference", other_reference, "--suspect=nf4", "--suspect", project.reference]
    done = audit(*flags, "--out=saved")
    assert (done.status, done["tests"]["lr"]["p_value"]) == (3, 1e-4)
    assert done["share"]["suspect"] == str(project.reference)
    assert 0.7 < done["share"]["ci_low"] <= done["share"]["q"] <= done["share"]["ci_high"] == 1
    again = judge(*flags, "--responses=saved/responses.jsonl", "--test=lr", text=True)
    assert "Sampling" not in again.err
    assert (again.status, "They point to the suspect" in again.out, "rut p" in again.out) == (3, True, False)


def test_no_suspect_is_named_when_the_substitute_is_none_of_them(audit, other_reference):
    done = audit("--reference", other_reference, "--suspect=bf16")
    assert (done.status, "is the substitute" in done["summary"]) == (3, False)
    assert "one that you did not list" in done["summary"]


def test_an_honest_server_is_not_taken_for_a_suspect(audit, proxy):
    proxy.fault = lambda query: Answer(400, {"error": "Too long."}) if query.place == 5 else None
    done = audit("--suspect=nf4")
    assert (done.status, done["n"], done["share"]["ci_low"]) == (0, 39, 0)
    assert done["settings"]["precisions"] == ["bfloat16", "float32"]


def test_the_tests_share_one_alpha(audit):
    both = audit("--collection=once", "--test=combined")
    alone = audit("--collection=once", "--test=rut")
    assert alone["p_value"] == both["tests"]["rut"]["p_value"]
    assert both["p_value"] == min(1, 2 * alone["p_value"], 2 * both["tests"]["surprise"]["p_value"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--suspect=int9"], "int8"),
        (["--suspect=fp32"], "reference itself"),
        (["--suspect=int8", "--alpha=1e-5"], "--alpha"),
    ],
)
def test_a_suspect_that_cannot_be_tested_costs_no_query(audit, proxy, flags, message):
    done = audit(*flags)
    assert (done.status, message in done.err, proxy.queries) == (2, True, [])


def test_a_suspect_with_another_tokenizer_is_left_out_where_texts_are_cut(audit, project, proxy):
    """Its L is of the whole text, whose length is the endpoint's on one side only."""
    other = save_tiny(project.folder / "other", seed=1, vocabulary="other")
    proxy.fault = lambda query: query.forward(max_tokens=20)
    done = audit("--suspect", other, "--test=lr", "--collection=once")
    assert (list(done["tests"]), done["share"]) == (["rut", "surprise"], None)
    assert str(other) in done.findings["suspect_left_out"]["text"]
    done = audit("--suspect", other, "int8", "--collection=once")
    assert (done.status, "lr" in done["tests"], done["settings"]["suspects"]) == (0, True, ["int8"])


def test_a_persona_and_a_trained_suspect_are_built(audit):
    done = audit("--suspect", "pirate", "terse", "-n=6", "--reference-samples=2")
    assert (done["n"], done["settings"]["suspects"]) == (6, ["pirate", "terse"])


def test_no_response_at_all_gives_no_verdict_and_no_share(audit, proxy):
    proxy.fault = lambda query: query.saying(None)
    done = audit("--suspect=bf16", "-n=6", "--reference-samples=1")
    assert (done.status, done["verdict"], done["share"]) == (2, None, None)


def test_a_precision_is_refused_without_a_suspect(judge):
    """Only lr would take it for honest."""
    Path("saved.csv").write_text("prompt,response\na,b\nc,d\n")
    done = judge("--responses=saved.csv", "--precision=float16")
    assert (done.status, "needs --suspect" in done.err) == (2, True)
