"""Greedy queries, which test the weights apart from the sampler."""

import zlib
from pathlib import Path

import pytest
import torch

import samemodel
from samemodel.decoding import Decoding
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine
from samemodel.models.local import LocalModel
from tiny import tiny_model
from tiny_logs import logged, model_of

PENALTY = Decoding(repetition_penalty=1.3)


@pytest.fixture(scope="module")
def noisy():
    """Weights that surprise the reference about as a higher temperature does."""
    model = tiny_model()
    with torch.no_grad(), torch.random.fork_rng():
        torch.manual_seed(0)
        for weight in model.model.layers.parameters():
            weight += 0.15 * weight.std() * torch.randn_like(weight)
    return LocalModel(Engine(model), model_of(0).codec)


def serving(sampled, greedy=None, *, decoding=PENALTY, heat=1):
    def fault(query):
        temperature = heat * query.body["temperature"]
        model = sampled if temperature else greedy or sampled
        asked = Exchange(
            query.prompt,
            temperature=temperature or 1e-3,
            max_tokens=query.body["max_tokens"],
            seed=zlib.crc32(f"{query.prompt} {query.attempt}".encode()),
            decoding=decoding,
        )
        return query.saying(model.sample([asked])[0].response or " ", "length") | {"usage": None}

    return fault


@pytest.mark.parametrize("flags", [["--test=tokens"], ["--test=tokens", "--temperature=0"]])
def test_a_hidden_penalty_is_named_and_the_weights_are_cleared_under_it(audit, judge, proxy, flags):
    proxy.fault = serving(model_of(0))
    done = audit("--out=saved", "--concurrency=1", *flags)
    assert done["verdict"] == "no-evidence"
    assert done.findings["greedy_replies"]["settings"] == {"repetition_penalty": 1.3}
    assert "repetition_penalty 1.3" in done["summary"]
    assert "repetition_penalty" not in Path("saved/responses.jsonl").read_text()  # It was not asked for.
    assert judge("--responses=saved/responses.jsonl", *flags)["p_value"] == done["p_value"]


def test_other_weights_cannot_pass_for_another_temperature(audit, judge, proxy, noisy):
    proxy.fault = serving(model_of(0), noisy, decoding=Decoding(), heat=1.6)
    done = audit("--out=saved", "--concurrency=1", "--test=tokens")
    assert done["verdict"] == "different"
    assert "could pass for temperature" in done.findings["greedy_replies"]["text"]
    assert judge("--responses=saved/responses.jsonl", "--test=tokens")["verdict"] == "different"


@pytest.mark.parametrize("heat", [1, 1.6])
def test_honest_greedy_replies_do_not_clear_sampled_ones_that_fit_no_named_settings(
    audit, proxy, noisy, heat
):
    proxy.fault = serving(noisy if heat == 1 else model_of(0), model_of(0), heat=heat)
    assert audit("--concurrency=1", "--test=tokens")["verdict"] != "no-evidence"


def test_a_log_that_wrongly_states_temperature_0_accuses_no_one(project):
    rows = [row | {"temperature": 0} for row in logged(range(60), temperature=0.4)]
    verdict = samemodel.audit(project.reference, rows, suspect="rtn8")
    assert (verdict.rejects, verdict.verdict) == (True, None)
