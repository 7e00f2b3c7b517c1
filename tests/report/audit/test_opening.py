"""What an audit says first, for verdicts that are written out by hand."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

from samemodel.auditing.result import Details, Finding, Part, Settings, Share, Usage, Verdict
from samemodel.report.audit.opening import headline, opening
from samemodel.report.audit.text import as_table
from samemodel.report.one_page import audit_page
from samemodel.stats.hypothesis import rank_unit
from samemodel.stats.near_ties import Lean
from samemodel.stats.observed import Effect, Observed
from samemodel.stats.pit import uniformity
from samemodel.stats.tokens import UNITS, Excess

SETTINGS = Settings("org/model", "abc", "float32", "chat", 0.5, 30, None, "", 30, 0.05, 0, (), ())
RANKS = Effect(0.02, -0.04, 0.08, rank_unit("log_rank"), 100)
PASSES, REJECTS = Part(0.5, 0.5, rejects=False), Part(0.001, 0.5, rejects=True)


def verdict(tests=None, suspects=(), **fields):
    tests = tests or {"rut": PASSES}
    p_value = min(part.p_value / part.share_of_alpha for part in tests.values())
    settings, usage = replace(SETTINGS, suspects=suspects), Usage(100, 0, 0, None, None)
    usual = Verdict("log.jsonl", p_value, p_value, tests, 100, RANKS, {}, (), settings, usage)
    return replace(usual, **fields)


def said(audit, label):
    return " ".join(opening(audit)[label])


def lean(value, flips=20):
    return Lean(value, value - 0.3, value + 0.3, "standard deviations", 100, 0.05, flips)


def near_ties(**leans):
    tests = {f"near_ties: {name}": REJECTS if found.low > 0 else PASSES for name, found in leans.items()}
    return verdict(tests, tuple(leans), details=Details(leans=leans), effect=next(iter(leans.values())))


WITHHELD = [Finding("fitted_set_up", "They fit temperature 0.8.", explains=True)]
EXAMPLES = [
    verdict(),
    verdict({"rut": REJECTS}),
    verdict({"rut": REJECTS}, findings=WITHHELD, next_command="samemodel audit -n 200"),
    near_ties(q8_0=lean(0.9)),
    verdict(effect=Excess(0.1, 0, 0.2, UNITS["tokens"], 100, 0.008, 900)),
]


@pytest.mark.parametrize("audit", EXAMPLES)
def test_the_statistics_and_their_words_come_below_the_opening(audit):
    for text in str(audit), audit_page(audit, b"", quote=False).partition("<body>")[2]:
        first, statistics = text.split("The statistics")
        labels = re.findall("Found|How large|Ruled out|Not ruled out|Next", first)
        assert labels == ["Found", "How large", "Ruled out", "Not ruled out", "Next"]
        assert not re.search(r"\b(p =|alpha|nats|logits?|lean|flips?|excess|band|rejects?|rut)\b", first)
        assert "alpha = 0.05" in statistics


def test_the_size_of_a_rank_test_is_the_share_of_pairs_that_a_response_tops():
    rng = np.random.default_rng(0)
    references, responses = rng.normal(size=(50, 9)), rng.normal(1, size=50)
    effect = uniformity.effect(Observed({"log_rank": (references, responses)}, np.zeros(50, bool)))
    topped = np.mean([own > other for own, row in zip(responses, references, strict=True) for other in row])
    assert f"less likely tokens in {topped:.0%} of cases" in said(verdict(effect=effect), "How large")


def test_the_size_of_the_test_of_tokens_is_a_ratio_of_probabilities():
    value, low, high, tolerance = (-math.log(ratio) for ratio in (0.8, 0.9, 0.7, 0.99))
    effect = Excess(value, low, high, UNITS["tokens"], 100, tolerance, 900)
    assert re.findall(r"[\d.]+(?=%)", said(verdict(effect=effect), "How large")) == [
        *("80.0", "70.0", "90.0"),
        *("100", "99.0"),
    ]


def test_the_headline_names_the_suspect_that_fits_best_and_its_size_has_a_scale():
    audit = near_ties(rtn8=lean(0.5), q8_0=lean(0.9), nf4=lean(0))
    assert headline(audit).endswith("They point to the suspect q8_0.")
    assert "was found to fit" not in audit.summary  # After near ties, no other settings are tried.
    assert "match q8_0 with a score of 0.90" in said(audit, "How large")
    assert "scores about 0, and one that serves q8_0 about 1" in said(audit, "How large")


@pytest.mark.parametrize(
    ("lr", "fits", "named"), [(REJECTS, True, True), (REJECTS, False, False), (PASSES, True, False)]
)
def test_a_suspect_is_named_only_if_its_own_test_rejects_and_a_share_of_it_fits(lr, fits, named):
    audit = verdict({"rut": REJECTS, "lr": lr}, ["nf4"], share=Share("nf4", 0.5, 0.4, 0.6, fits))
    assert ("nf4" in headline(audit), "50% of the queries" in audit.summary) == (named, named)


@pytest.mark.parametrize(("most", "limit"), [(0.111, "12%"), (1, None), (0.995, None), (0, None)])
def test_a_suspect_is_ruled_out_only_above_a_limit_that_the_responses_set(most, limit):
    audit = verdict(suspects=["nf4"], ruled_out={"nf4": most}, share=Share("nf4", 0, 0, most, True))
    assert re.findall(r"nf4 answers more than (\S+)", audit.summary) == ([limit] if limit else [])
    assert ("nf4" in said(audit, "Not ruled out")) == (not limit)


@pytest.mark.parametrize(
    "fields",
    [
        {"findings": WITHHELD, "ruled_out": {"nf4": 0.1}},
        {"missing": {"filtered": 3}},
        {"effect": replace(RANKS, responses=5)},
        {"effect": replace(RANKS, value=0, low=0, high=0)},
        {"effect": replace(RANKS, value=0, low=0, high=1)},
        {"effect": lean(0, flips=0)},
    ],
)
def test_nothing_is_ruled_out_without_a_verdict_or_an_interval_to_rest_on(fields):
    assert said(verdict(), "Ruled out") != "Nothing."
    assert said(verdict(**fields), "Ruled out") == "Nothing."


def test_the_opening_counts_the_responses_that_were_not_used():
    assert "5 more" in said(verdict(missing={"filtered": 3}, set_aside={"with images": 2}), "Found")


def test_two_endpoints_that_differ_rule_out_no_sampling_settings():
    different = verdict({"rut": REJECTS})
    trusted = replace(different, settings=replace(SETTINGS, trusted=True))
    assert ["temperature" in said(audit, "Ruled out") for audit in (different, trusted)] == [True, False]


def test_the_text_fits_the_terminal_but_a_command_stays_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    command = "samemodel audit " + "--flag value " * 9
    _, *lines = str(verdict({"rut": REJECTS}, findings=WITHHELD, next_command=command)).splitlines()
    assert [line.lstrip() for line in lines if len(line) > 60] == [command]


def test_several_audits_each_have_their_headline_before_any_statistic():
    first, statistics = as_table([("a", EXAMPLES[1]), ("b", "It refused.")], 0.05).split("The statistics")
    assert first.startswith("1. a\n   DIFFERENT: the responses do not fit org/model")
    assert ("2. b\n   TROUBLE: It refused." in first, "p =" in first) == (True, False)
    assert "1. DIFFERENT    p = 0.002" in statistics
