"""Audits that name what may be served, and the choice of test."""

import pytest

from live_endpoint import Answer


def test_the_suspect_that_is_served_is_named_with_its_share(audit, judge, project, other_reference):
    flags = ["--reference", other_reference, "--suspect=nf4", "--suspect", project.reference]
    done = audit(*flags, "--out=saved")
    assert (done.status, done["tests"]["lr"]["p_value"]) == (3, 1e-4)
    assert done["share"]["suspect"] == str(project.reference)
    assert 0.7 < done["share"]["ci_low"] <= done["share"]["q"] <= done["share"]["ci_high"] == 1
    again = judge(*flags, "--responses=saved/responses.jsonl", "--test=lr", text=True)
    assert "Sampling" not in again.err
    assert (again.status, "the likeliest suspect is" in again.out, "rut p" in again.out) == (3, True, False)


def test_an_honest_server_is_not_taken_for_a_suspect(audit, proxy):
    proxy.fault = lambda query: Answer(400, {"error": "Too long."}) if query.place == 5 else None
    done = audit("--suspect=nf4")
    assert (done.status, done["n"], done["share"]["ci_low"]) == (0, 39, 0)
    assert done["settings"]["precisions"] == ["bfloat16", "float32"]


def test_the_tests_share_one_alpha(audit):
    both = audit("--collection=once")
    alone = audit("--collection=once", "--test=rut")
    assert alone["p_value"] == both["tests"]["rut"]["p_value"]
    assert both["p_value"] == min(1, 2 * alone["p_value"], 2 * both["tests"]["surprise"]["p_value"])


@pytest.mark.parametrize(
    ("flags", "message"), [(["--suspect=int9"], "int8"), (["--suspect=int8", "--alpha=1e-5"], "--alpha")]
)
def test_a_suspect_that_cannot_be_tested_costs_no_query(audit, proxy, flags, message):
    done = audit(*flags)
    assert (done.status, message in done.err, proxy.queries) == (2, True, [])
