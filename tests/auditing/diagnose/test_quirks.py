"""The reference's own weights, in other serving configurations. None may be called another model."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from live_endpoint import Answer
from samemodel.stats.rut import uniformity_pvalue
from tiny import END, EOS
from tiny_logs import model_of

TESTS = pytest.mark.parametrize("test", ["--test=pit", "--test=tokens"])
SAMPLING = {"do_sample": True, "top_k": 0}


def with_system_prompt(query):
    return query.forward(messages=[{"role": "system", "content": "Be brief."}, *query.body["messages"]])


def hotter(query):
    return query.forward(temperature=0.9)


def writing_on(query):
    return query.forward(generation_config=json.dumps(SAMPLING | {"eos_token_id": 0}))


def one_seed(query):
    """Draws the same numbers for every request, each over the tokens in the order of their chances."""
    model, temperature = model_of(0), max(query.body["temperature"], 1e-4)
    prompt = tokens = model.codec.prompt(query.prompt)
    for draw in (0.93, 0.6, 0.95, 0.8) * 3:
        with torch.no_grad():
            logits = model.engine.model(torch.tensor([tokens])).logits[0, -1]
        chances, order = (logits / temperature).softmax(0).sort(descending=True)
        if (token := order[(chances.cumsum(0)[:-1] < draw).sum()].item()) in (END, EOS):
            break
        tokens = [*tokens, token]
    return query.saying(model.codec.decode(tokens[len(prompt) :]))


@TESTS
@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        (with_system_prompt, "template"),
        (lambda query: query.forward(temperature=0), "greedy"),
        (lambda query: query.forward(top_p=0.6), "narrow_sampling"),
        (hotter, "temperature_ignored"),
        (writing_on, "stop_token"),
        (one_seed, "fixed_seed"),
    ],
)
def test_each_quirk_gets_the_same_finding_under_every_test(audit, proxy, fault, finding, test):
    proxy.fault = fault
    done = audit(test, *["--max-tokens=24"] * (finding == "stop_token"))
    # The test of tokens is one-sided, so tokens that are too likely withhold its verdict with no rejection.
    assert done["p_value"] < 0.05 or (test, finding) in [
        ("--test=tokens", x) for x in ("greedy", "narrow_sampling")
    ]
    assert (done.status, done["verdict"], done.findings[finding]["explains"]) == (2, None, True)
    assert done.findings[finding]["text"] in Path(done["folder"], "audit.txt").read_text()


def test_the_saved_responses_withhold_the_verdict_too(audit, judge, proxy):
    proxy.fault = hotter
    audit("--out=saved")
    again = judge("--responses=saved/responses.jsonl")
    assert (again["verdict"], again.findings["temperature_ignored"]["explains"]) == (None, True)


@pytest.mark.parametrize(
    ("settings", "named", "verdict"),
    [
        ({"frequency_penalty": 1.0}, "repetition_penalty 2", "no-evidence"),  # as transformers takes it
        ({"generation_config": json.dumps(SAMPLING | {"top_k": 2})}, "top_k 2", None),
        ({"temperature": 0.8}, "temperature 0.[89]", None),
    ],
)
def test_a_silent_setting_is_named_with_its_value_and_excuses_no_other_model(
    audit, judge, proxy, other_reference, settings, named, verdict
):
    proxy.fault = lambda query: query.forward(**settings)
    done = audit("--out=saved")
    assert (done["verdict"], bool(re.search(named, done["summary"]))) == (verdict, True)
    name = "greedy_replies" if verdict else "fitted_set_up"
    assert judge("--responses=saved/responses.jsonl").findings[name] == done.findings[name]
    assert judge("--responses=saved/responses.jsonl", "--reference", other_reference).status == 3


def miscounting(query):
    completion = query.forward()
    completion["usage"]["prompt_tokens"] += 14
    return completion


FAKED_SIGNS = {
    "template": miscounting,
    "temperature_unchecked": lambda query: None if query.body["temperature"] else Answer(503),
    "temperature_ignored": lambda query: query.forward(temperature=0.5),
}


@TESTS
@pytest.mark.parametrize("sign", FAKED_SIGNS)
def test_a_faked_sign_excuses_no_other_model(audit, proxy, other_reference, sign, test):
    proxy.fault = FAKED_SIGNS[sign]
    done = audit("--reference", other_reference, "--retries=0", test)
    assert (done["verdict"], done.findings[sign]["explains"]) == ("different", False)


def test_the_reference_gets_whitespace_turns_and_system_prompts_as_they_were_sent(audit, judge, proxy):
    def chat(number):
        earlier = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Yes?")][number % 4 :]
        turns = [*earlier[: len(earlier) * (len(earlier) > 1)], ("user", f" Question {number}?\n")]
        return [{"role": role, "content": content} for role, content in turns]

    Path("chats.jsonl").write_text("".join(json.dumps({"messages": chat(i)}) + "\n" for i in range(40)))
    done = audit("--prompts=chats.jsonl", "--out=saved", "--alpha=0.001")
    # Any other prompt would show in the counts of its tokens.
    assert (done["verdict"], done["findings"]) == ("no-evidence", [])
    assert sorted(map(str, map(chat, range(40)))) == sorted(str(x.body["messages"]) for x in proxy.queries)
    assert judge("--responses=saved/responses.jsonl", "--alpha=0.001")["p_value"] == done["p_value"]


def test_who_answered_is_kept_and_shown(audit, judge, proxy):
    spare = {"model": "spare-2b", "provider": "Backup", "system_fingerprint": "fp_1"}
    proxy.fault = lambda query: query.forward() | spare if query.place < 3 else None
    assert spare | {"replies": 3} in audit("--out=saved")["answered_by"]
    assert "3 by spare-2b at Backup (fp_1)" in judge("--responses=saved/responses.jsonl", text=True).out


def test_a_known_system_prompt_is_given_to_the_reference_alone(audit, proxy):
    proxy.fault = with_system_prompt
    done = audit("--system-prompt=Be brief.")
    assert (done.status, done["findings"]) == (0, [])
    assert {len(query.body["messages"]) for query in proxy.queries} == {1}


def test_a_system_prompt_whose_count_varies_a_little_is_still_one(audit, proxy):
    def merging(query):
        completion = with_system_prompt(query)
        completion["usage"]["prompt_tokens"] += 20 + query.place % 7
        return completion

    proxy.fault = merging
    done = audit()
    assert (done["verdict"], next(iter(done.findings))) == (None, "template")


@pytest.mark.parametrize(("limit", "usage"), [(20, True), (20, False), (6, True)])
def test_an_ignored_token_limit_is_named_and_the_test_stays_sound(
    audit, proxy, other_reference, limit, usage
):
    proxy.fault = lambda query: query.forward(max_tokens=limit) | ({} if usage else {"usage": None})
    done = audit()
    assert (done.status, list(done.findings)) == (0, ["token_limit"])
    assert audit("--reference", other_reference, "--collection", done["traffic"]["collection"]).status == 3


def test_a_dropped_leading_space_is_named_and_changes_nothing(audit, spaced_reference):
    done = audit("--reference", spaced_reference, "--alpha=0.001")
    assert (done.status, list(done.findings)) == (0, ["leading_space"])
    assert "dropped" in done.findings["leading_space"]["text"]


NO_RESPONSES = {
    "null content": ("blank", lambda query: query.saying(None)),
    "empty content": ("blank", lambda query: query.saying("", "length")),
    "reasoning field": ("reasoning", lambda query: query.saying("Yes.", reasoning_content="Let me see.")),
    "reasoning tags": ("reasoning", lambda query: query.saying(f"<think>So, {query.prompt}")),
    "filter's finish": ("filtered", lambda query: query.saying("ba", "content_filter")),
    "refusal field": ("filtered", lambda query: query.saying(None, refusal="I cannot help.")),
    "filter's status": ("filtered", lambda _: Answer(400, {"error": {"code": "content_filter"}})),
    "canned refusal": ("canned", lambda query: query.saying("Sorry, I cannot help with that request.")),
    "too long": ("rejected", lambda _: Answer(400, {"error": "The prompt is too long."})),
}


@TESTS
@pytest.mark.parametrize("case", NO_RESPONSES)
def test_what_is_no_response_is_counted_and_never_asked_again(audit, proxy, case, test):
    cause, fault = NO_RESPONSES[case]
    proxy.fault = lambda query: fault(query) if query.place in (5, 6) else None
    done = audit("--alpha=0.01", test)
    assert (done.status, done["n"], done["missing"], len(proxy.queries)) == (0, 38, {cause: 2}, 40)


def test_a_filter_that_stops_the_likeliest_responses_gets_no_verdict(audit, proxy):
    """The rest alone would accuse an honest server."""
    honest = audit()
    order = pd.read_parquet(next(Path().glob("results/cache/artifacts/sample_prompts-*/prompts.parquet")))
    rank = dict(zip(order["prompt"], honest["ranks"], strict=True))
    first = {query.prompt: query.forward() for query in proxy.queries}
    proxy.fault = lambda query: (
        query.saying("", "content_filter") if rank[query.prompt] < 0.4 else first[query.prompt]
    )
    shutil.rmtree("results/cache/collections")
    done = audit()
    assert uniformity_pvalue(np.array(done["ranks"])) < 0.01
    assert (honest.status, done.status, done["verdict"]) == (0, 2, None)
    assert done["p_value"] >= honest["p_value"]


def test_a_reply_repeated_from_a_cache_counts_once(audit, proxy):
    proxy.fault = lambda query: proxy.queries[0].forward() if query.place in (5, 6) else None
    done = audit("--alpha=0.01")
    assert (done.status, done["missing"]) == (0, {"replayed": 2})


@pytest.mark.parametrize("new_ids", [False, True])
def test_an_earlier_audits_replies_are_not_taken_for_fresh_ones(audit, proxy, new_ids):
    assert audit().status == 0
    first = {query.prompt: query.forward() for query in proxy.queries}
    proxy.fault = lambda query: first[query.prompt] | ({"id": f"new-{query.place}"} if new_ids else {})
    done = audit()
    assert (done.status, done["verdict"], done["missing"]) == (2, None, {"replayed": 40})


def test_an_endpoint_that_reasons_on_every_prompt_gets_no_verdict(audit, proxy):
    proxy.fault = lambda query: query.saying(None, "length", reasoning="Let me see.")
    done = audit(text=True, plot=True)
    assert done.status == 2
    assert done.out.startswith("NO VERDICT: 40 of 40 queries have no response")
    assert "reasoning text" in done.out
