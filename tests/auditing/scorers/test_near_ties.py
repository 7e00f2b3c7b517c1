"""--temperature 0 --suspect."""

import json
from functools import cache
from pathlib import Path

import pytest
import torch

import samemodel
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine
from samemodel.models.local import LocalModel
from samemodel.models.quantizers import rtn8
from tiny import tiny_model
from tiny_logs import model_of

PART = "near_ties: rtn8"


@cache
def served(kind):
    models = {
        "rtn8": lambda: rtn8(lambda: tiny_model().bfloat16(), "").float(),
        "bfloat16": lambda: tiny_model().bfloat16(),
    }
    with torch.no_grad():
        return LocalModel(Engine(models[kind]()), model_of(0).codec)


@cache
def answers(kind, prompts):
    queries = [Exchange(prompt, temperature=1e-4, max_tokens=24) for prompt in prompts]
    return [reply.response for reply in served(kind).sample(queries)]


def log(kind, numbers=range(128)):
    prompts = tuple(f"Question {number}?" for number in numbers)
    return [{"prompt": x, "response": text} for x, text in zip(prompts, answers(kind, prompts), strict=True)]


@pytest.fixture
def ties(project):
    usual = {"temperature": 0, "suspect": "rtn8"}
    return lambda rows, **flags: samemodel.audit(project.reference, rows, **usual | flags)


def test_text_alone_tells_8_bits_from_honest_rounding_and_says_which_suspect_fits(ties, other_reference):
    rounded = ties(log("rtn8"), suspect=["rtn8", other_reference])
    assert (rounded.verdict, [name for name, x in rounded.tests.items() if x.rejects]) == (
        "different",
        [PART],
    )
    assert rounded.details.leans[str(other_reference)].high < rounded.details.leans["rtn8"].low
    assert (rounded.effect, rounded.ruled_out["rtn8"]) == (rounded.details.leans["rtn8"], 1)
    honest = ties(log("bfloat16"))
    assert (honest.verdict, honest.details.leans["rtn8"].flips > 5) == ("no-evidence", True)
    assert "covers only queries at temperature 0" in honest.summary


def test_a_suspect_shares_no_rounding_with_a_bfloat16_server(ties, project):
    ties(log("bfloat16"))
    (built,) = project.folder.glob("results/cache/artifacts/build_variant-*/config.json")
    assert json.loads(built.read_bytes())["dtype"] == "float32"


def test_prompts_that_repeat_add_nothing(ties):
    once, often = (ties(log("rtn8", range(12)) * times, test="near_ties") for times in (1, 8))
    assert often.details.leans["rtn8"].flips == once.details.leans["rtn8"].flips > 0
    assert often.p_value == pytest.approx(once.p_value, rel=0.3)


def test_it_stops_early(ties):
    verdict = ties(log("rtn8"), stop_early=True)
    assert (verdict.verdict, verdict.n < 128) == ("different", True)


def test_a_series_counts_no_flip_on_two_days(ties):
    def day(number, ending):
        rows = [row | {"response": row["response"] + ending} for row in log("rtn8", range(24))]
        ties([row | {"timestamp": f"2026-01-0{number}T12:00:00Z"} for row in rows], series="watch")
        return json.loads(Path("results/cache/series/watch.json").read_text())["days"][-1]["log_bets"][PART]

    assert (min(day(1, "")) > 0, day(2, " .")) == (True, [0, 0, 0])


def test_chosen_prompts_hold_more_flips_than_drawn_ones(command, ask, project, proxy):
    Path("mine.txt").write_text("".join(f"Question {number}?\n" for number in range(128)))
    texts = {row["prompt"]: row["response"] for row in log("rtn8")}
    proxy.fault = lambda query: query.saying(texts[query.prompt], "length") | {"usage": None}
    flags = [*ask[:3], "-n=16", "--max-tokens=24", "--temperature=0", "--suspect=rtn8", "--json"]
    drawn, chosen = (
        command("audit", f"--reference={project.reference}", *flags, *more)["details"]["leans"]["rtn8"]
        for more in ([], ["--choose-from=128"])
    )
    assert (chosen["flips"] > drawn["flips"], len(proxy.queries)) == (True, 32)


@pytest.mark.parametrize("flags", [{"dtype": "bfloat16"}, {"temperature": 0.5}, {"suspect": ()}])
def test_it_needs_greedy_replies_a_suspect_and_a_reference_that_does_not_round(ties, flags):
    with pytest.raises(
        samemodel.UserError, match="needs --suspect, --temperature 0 and a --dtype of float32"
    ):
        ties(log("rtn8", range(12)), test="near_ties", **flags)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"choose_from": 500, "suspect": ()}, "needs --suspect"),
        ({"choose_from": 500, "responses": [{}], "base_url": None}, "does not go with --responses"),
        ({"choose_from": 100}, "more than the 100 prompts"),
    ],
)
def test_a_choice_that_would_change_nothing_is_refused(project, flags, message):
    with pytest.raises(samemodel.UserError, match=message):
        samemodel.audit(project.reference, **{"base_url": "URL", "suspect": "rtn8"} | flags)


def test_a_run_measures_it(project):
    design = "n=60", "pool.prompts=60", "max_new_tokens=24", "pool.responses=1", "m=2", "pool.references=3"
    variants = "experiments.quantization.variants=[rtn8,bf16+batch-8]"
    project.build("variant=", variants, "tests=[near_ties]", "lr.suspects=[rtn8]", *design)
    power = project.table("power").pivot_table("power", "variant", "q")
    assert power.loc[["rtn8", "bf16+batch-8"], [0, 1]].to_numpy().tolist() == [[0, 1], [0, 0]]


def test_a_suspect_may_have_given_every_missing_response(ties, monkeypatch):
    monkeypatch.setattr("samemodel.auditing.scorers.summed.Summed._ruled_out", lambda *_: 0.2)
    rows = log("bfloat16")
    blank = [row | {"response": ""} for row in rows[96:]]
    assert ties(rows).ruled_out["rtn8"] == pytest.approx(0.2, abs=0.03)
    assert ties([*rows[:96], *blank]).ruled_out["rtn8"] == pytest.approx(0.25 + 0.75 * 0.2, abs=0.03)
