"""Every response is paid for: none is lost or counted twice, whatever the endpoint does."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from live_endpoint import Answer, free_port, proxied
from samemodel.exchange import Exchange
from samemodel.inputs.completions import joined_stream, read_completion
from samemodel.models.endpoint.optional import OPTIONAL, after_refusal
from tiny_project import BIN, merged

KEY = "sk-made-up-for-this-test"
SOON = {"Retry-After-Ms": "1"}


@pytest.fixture
def audit(command, ask, served_model):
    usual = [f"--reference={served_model}", "--reference-samples=9", "--json", *ask]
    return lambda *flags: command("audit", *merged(usual, flags))


def collected():
    rows = map(json.loads, Path("replies.jsonl").read_text().splitlines())
    return sorted((row["prompt"], row["response"]) for row in rows if not row["error"])


FAULTS = {
    "429": lambda _: Answer(429, headers=SOON),
    "500": lambda _: Answer(500, headers=SOON),
    "hang": lambda query: query.hang(),
    "cut body": lambda query: Answer(200, query.forward(), cut=True),
    "error inside a 200": lambda _: Answer(200, {"error": {"message": "overloaded"}}, SOON),
    "a page inside a 200": lambda _: Answer(200, "<html>Busy</html>", SOON),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(collect, proxy, fault):
    proxy.fault = lambda query: FAULTS[fault](query) if query.place in (3, 4) and not query.attempt else None
    done = collect("-n=10", "--timeout=4" if fault == "hang" else "--timeout=60")
    assert (done.status, done["n"], done["missing"]) == (0, 10, {})
    assert set(collected()) <= set(proxy.delivered)
    assert len({prompt for prompt, _ in collected()}) == 10


def test_retry_after_is_honoured(collect, proxy):
    times = []

    def busy(query):
        if query.place == 1:
            times.append(time.monotonic())
            return None if query.attempt else Answer(429, headers={"Retry-After": "2"})
        return None

    proxy.fault = busy
    assert collect("-n=2")["n"] == 2
    assert times[1] - times[0] >= 2


def test_requests_at_once_are_bounded(collect, proxy):
    running, most = set(), []

    def counting(query):
        running.add(query.prompt)
        most.append(len(running))
        time.sleep(0.05)
        completion = query.forward()
        running.remove(query.prompt)
        return completion

    proxy.fault = counting
    assert collect("-n=12", "--concurrency=3")["n"] == 12
    assert max(most) == 3


def test_a_spent_budget_stops_the_queries_and_the_same_command_goes_on(collect, proxy):
    proxy.fault = lambda query: Answer(500, headers=SOON) if query.place > 3 and not query.attempt else None
    stopped = collect("-n=10", "--max-requests=12", "--concurrency=1")
    assert (stopped.status, "budget of 12 requests" in stopped.err) == (2, True)
    assert len(proxy.queries) <= 12
    assert collect("-n=10")["n"] == 10
    assert collected() == sorted(proxy.delivered)


def test_failures_that_could_matter_get_no_verdict_and_only_they_are_asked_again(audit, proxy):
    proxy.fault = lambda query: Answer(500) if query.place % 3 == 1 and not query.attempt else None
    done = audit("--retries=0")
    assert (done.status, done["verdict"], done["missing"]) == (2, None, {"failed": 13})
    again = audit("--retries=0")
    assert (again["n"], again["missing"], len(proxy.delivered)) == (40, {}, 40)


def test_an_endpoint_that_goes_down_is_given_up(collect, proxy):
    proxy.fault = lambda query: Answer(503, "Down for repairs") if query.place else None
    done = collect("--retries=0", "--concurrency=1")
    assert (done.status, "Down for repairs" in done.err) == (2, True)
    assert len(proxy.queries) < 12


def test_a_kill_loses_no_reply_and_a_restart_repeats_none(collect, ask, proxy):
    proxy.fault = lambda query: query.hang() if query.place >= 10 else None
    command = [BIN / "samemodel", "audit", "--collect=replies.jsonl", *ask, "--concurrency=1"]
    with subprocess.Popen(command) as process:
        while len(proxy.queries) < 11:
            assert process.poll() is None
            time.sleep(0.05)
        process.kill()
    with next(Path().glob("results/cache/collections/*/*.jsonl")).open("a") as journal:
        journal.write('\n{"prompt": "cut sh')
    proxy.fault = lambda _: None
    assert "10 replies are already in" in collect().err
    assert (collected(), len(proxy.delivered)) == (sorted(proxy.delivered), 40)


def test_a_wrong_key_url_or_model_is_named_and_costs_nothing(collect, proxy, monkeypatch):
    def trouble(*flags):
        done = collect(*flags)
        assert (done.status, proxy.delivered) == (2, [])
        return done.err

    assert "Cannot connect" in trouble(f"--base-url=http://127.0.0.1:{free_port()}/v1")
    assert "often ends in /v1" in trouble(f"--base-url={proxy.url.removesuffix('/v1')}")
    assert "model's name (missing)" in trouble("--model=missing")
    assert "MY_KEY holds no API key" in trouble("--api-key-env=MY_KEY")
    assert KEY not in trouble(f"--api-key-env={KEY}")
    proxy.key = "another"
    assert "No key was sent" in trouble()
    monkeypatch.setenv("MY_KEY", KEY)
    refused = trouble("--api-key-env=MY_KEY")
    assert ("Check the key in MY_KEY" in refused, KEY in refused) == (True, False)


def test_no_output_holds_the_key_even_if_the_endpoint_echoes_it(audit, proxy, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    proxy.key = KEY
    proxy.fault = lambda query: query.saying(query.headers["authorization"]) if query.place == 3 else None
    done = audit("--api-key-env=MY_KEY", "--out=saved")
    assert "Bearer [key]" in Path("saved/responses.jsonl").read_text()
    assert KEY not in done.out + done.err
    assert not [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_key_that_was_not_named_is_not_sent(collect, proxy, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert collect("-n=2")["n"] == 2
    assert not any("authorization" in query.headers for query in proxy.queries)


@pytest.mark.parametrize("key", [None, KEY])
def test_what_the_environment_holds_for_openai_is_not_sent(collect, proxy, monkeypatch, key):
    headers = ["X-Gateway-Key", "Authorization", "api-key", "User-Agent", "Accept", "Cookie"]
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(f"{name}: for-openai" for name in headers))
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET", "BASE_URL"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai")
    monkeypatch.setenv("MY_KEY", KEY)
    proxy.key = key
    assert collect("-n=2", *["--api-key-env=MY_KEY"] * bool(key))["n"] == 2
    assert "for-openai" not in "".join(proxy.headers)


def test_a_redirect_takes_the_key_nowhere(collect, server, proxy, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with proxied(server) as other:
        proxy.fault = lambda _: Answer(307, headers={"Location": f"{other.url}/chat/completions"})
        assert (collect("--api-key-env=MY_KEY").status, other.visits) == (2, 0)


def test_extra_fields_are_sent_and_null_leaves_one_out(collect, proxy):
    collect("-n=2", '--extra={"frequency_penalty": null, "top_p": 1.0}')
    assert "frequency_penalty" not in proxy.queries[-1].body
    assert proxy.queries[-1].body["top_p"] == 1


def test_each_query_has_its_own_seed_and_no_presence_penalty(collect, proxy):
    """Text Generation Inference adds 2 to that penalty, and some servers seed every request alike."""
    collect("-n=10")
    assert len({query.body["seed"] for query in proxy.queries}) == 10
    assert not any("presence_penalty" in query.body for query in proxy.queries)


def test_a_refused_neutral_value_is_left_out_and_is_no_fault(audit, proxy):
    refusal = Answer(422, {"error": "Input validation error: `top_p` must be > 0.0 and < 1.0"})
    proxy.fault = lambda query: refusal if "top_p" in query.body else None
    done = audit("-n=6", "--alpha=0.001")
    assert (done["n"], done["traffic"]["faults"], "top_p" in done["traffic"]["fields"]) == (6, {}, False)


def test_top_k_is_0_where_its_range_starts_there():
    assert after_refusal(OPTIONAL, "top_k must be between 0 and 100")["top_k"] == 0
    assert "top_k" not in after_refusal(OPTIONAL, "Unknown parameter: top_k")


def test_a_reply_that_is_streamed_unasked_is_joined(collect, proxy):
    def streaming(query):
        deltas = [{"delta": {"content": part}} for part in ("Re: ", query.prompt)]
        events = [{"choices": [choice]} for choice in (*deltas, {"delta": {}, "finish_reason": "stop"})]
        return Answer(200, "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n")

    proxy.fault = streaming
    assert collect("-n=3")["n"] == 3
    assert all(response == f"Re: {prompt}" for prompt, response in collected())


def test_a_streamed_tool_call_is_missing_and_no_piece_is_taken_for_the_whole():
    deltas = [{"tool_calls": [{"function": {"arguments": part}}]} for part in ('{"a"', ": 1}")]
    events = [{"choices": [{"delta": delta, "finish_reason": "stop"}]} for delta in deltas]
    reply = read_completion(Exchange(""), joined_stream("".join(f"data: {json.dumps(x)}\n" for x in events)))
    assert (reply.error, reply.tool_calls) == ("tool_call", None)


def test_the_timeout_bounds_a_reply_that_drips(collect, proxy):
    proxy.fault = lambda query: Answer(200, " " * 10**4, drip=True)
    done = collect("-n=2", "--timeout=2", "--retries=0")
    assert (done.status, "no whole reply within 2 s" in done.err) == (2, True)


def test_a_huge_reply_is_not_kept(collect, proxy):
    proxy.fault = lambda query: query.saying("a" * 5 * 2**20) if query.place == 1 else None
    assert collect("-n=3", "--retries=0")["missing"] == {"failed": 1}


def test_ctrl_c_does_not_wait_for_a_server_that_hangs(ask, proxy):
    proxy.fault = lambda query: query.hang() if query.place else None
    command = [BIN / "samemodel", "audit", "--collect=replies.jsonl", *ask, "--timeout=600"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while len(proxy.queries) < 3:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.parametrize("spelling", ["+", "\\u002B", "%2B", "&#43;"])
def test_an_echoed_key_is_blanked_however_it_is_escaped(collect, proxy, monkeypatch, spelling):
    monkeypatch.setenv("MY_KEY", "sk-made+up+0123")
    proxy.fault = lambda query: query.saying("bad sk-made+up+0123".replace("+", spelling))
    collect("-n=2", "--api-key-env=MY_KEY")
    assert {response for _, response in collected()} == {"bad [key]"}


def test_azures_api_version_goes_with_each_request(collect, proxy, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    collect("-n=2", f"--base-url={proxy.url}/chat/completions?api-version=2024-10-21", "--api-key-env=MY_KEY")
    assert {(query.path, query.headers["api-key"]) for query in proxy.queries} == {
        ("/v1/chat/completions?api-version=2024-10-21", KEY)
    }


def test_the_advice_after_a_failed_collect_works(collect, proxy):
    proxy.fault = lambda query: Answer(500) if query.place == 2 and not query.attempt else None
    name = re.search(r"add --collection (\S+)\.", collect("-n=4", "--retries=0").err)[1]
    assert (collect("-n=4", "--collection", name)["n"], len(proxy.delivered)) == (4, 4)
