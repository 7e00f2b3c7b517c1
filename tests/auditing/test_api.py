"""`samemodel.audit`, and that it is the test which the trials measure."""

import dataclasses
import json
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest

import samemodel
from samemodel.config.compose import compose
from samemodel.exchange import Exchange
from samemodel.jobs.stages.responses import read_blocks
from samemodel.models.endpoint.access import Access
from samemodel.models.engine import Engine
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from samemodel.plugins.statistics import TestDefinition as Definition
from samemodel.plugins.statistics import load_scores
from samemodel.progress import quiet
from samemodel.stats.observed import Observed
from samemodel.stats.pool import Design, Pool
from samemodel.stats.trials import Batch, Trials
from samemodel.store.cache import Cache
from tiny import tiny_model, tiny_tokenizer
from tiny_logs import logged

N, M = 20, 9


@pytest.fixture
def rows(project):
    """Honest responses."""
    model = LocalModel(Engine(tiny_model()), Codec(tiny_tokenizer(), "2024-07-26"), use_generate=True)
    asked = [Exchange(f"Question {i}?", temperature=0.5, max_tokens=8, seed=i) for i in range(N)]
    rows = [{"prompt": reply.prompt, "response": reply.response} for reply in model.sample(asked)]
    return [row | {"temperature": 0.5, "max_tokens": 8, "finish_reason": "stop"} for row in rows]


def test_a_path_rows_and_a_data_frame_give_what_the_command_prints(project, rows, judge, capsys):
    pd.DataFrame(rows).to_csv("saved.csv", index=False)
    printed = json.loads(judge("--responses=saved.csv").out)
    assert (printed["verdict"], printed["n"]) == ("no-evidence", N)
    frame = pd.DataFrame(rows).convert_dtypes().assign(error=pd.NA, when=pd.Timestamp("2025-01-01"))
    for responses in "saved.csv", Path("saved.csv"), rows, iter(rows), frame:
        found = samemodel.audit(reference=project.reference, responses=responses, reference_samples=M)
        assert found.to_dict() | {key: printed[key] for key in ("folder", "target")} == printed
    assert capsys.readouterr().out == ""
    assert len(list(Path("results/audits").iterdir())) == 1


def test_a_verdict_is_frozen_and_shows_as_text_and_as_escaped_html(project, rows):
    verdict = samemodel.audit(project.reference, rows, reference_samples=2, system_prompt="<b>Hi</b>")
    with pytest.raises(dataclasses.FrozenInstanceError):
        verdict.p_value = 1
    assert "System:        <b>Hi</b>" in repr(verdict)
    assert "&lt;b&gt;Hi&lt;/b&gt;" in verdict._repr_html_()


def test_the_hub_is_left_as_it_was_found(project, rows, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    steps = []
    samemodel.audit(project.reference, rows, reference_samples=2, progress=lambda *step: steps.append(step))
    assert huggingface_hub.constants.HF_HUB_OFFLINE is False
    assert steps[-1] == ("Scoring the responses", 1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Give either --base-url and --model, or --responses"),
        ({"responses": []}, "the given data has no rows"),
        ({"responses": [{"prompt": "a", "mood": "b"}]}, "has no column such as 'response'"),
        ({"responses": [{"prompt": "a", "response": "b"}], "test": "mmd"}, "needs the replies of a trusted"),
        ({"responses": [{"prompt": "a", "response": "b"}], "test": "rot"}, "Did you mean rut"),
    ],
)
def test_bad_arguments_raise_a_user_error(project, keywords, message):
    with pytest.raises(samemodel.UserError, match=message):
        samemodel.audit(project.reference, **keywords)


@pytest.mark.parametrize("name", ["rut", "surprise", "ks", "mean_rank"])
def test_a_trial_on_an_audits_sample_has_the_audits_p_value(project, rows, name, monkeypatch):
    """A trial rejects at any alpha above its p-value, and at none below."""
    folder = str(Path(__file__).parents[2] / "examples" / "my-conf")
    seeds, from_data = set(), Observed.seed
    monkeypatch.setattr(Observed, "seed", lambda *given: seeds.add(x := from_data(*given)) or x)
    pvalue = samemodel.audit(
        project.reference, rows, reference_samples=M, test=name, config_dir=folder
    ).p_value
    assert 0.001 < pvalue < 0.999

    definition = Definition.find(name, compose([f"config_dir={folder}"]))
    scores = load_scores([definition])
    (artifact,) = Path("results/cache/artifacts").glob("generate-*")
    references = read_blocks([artifact], scores, ["prompt", "text"])
    model = LocalModel(Engine(tiny_model()), Codec(tiny_tokenizer(), "2024-07-26"))
    said = {row["prompt"]: row["response"] for row in rows}
    prompts, ((score, function),) = references["prompt"][:, 0], scores.items()
    # Another pass rounds otherwise, so as in the audit, only the texts that no reference equals take one.
    same = references["text"] == np.array([[model.codec.normalise(said[x])] for x in prompts])
    own, is_new = references[score][np.arange(N), same.argmax(1)], ~same.any(1)
    own[is_new] = list(
        map(function, model.score([Exchange(x, said[x], temperature=0.5) for x in prompts[is_new]]))
    )
    sides = references[score], own[:, None]
    pool = Pool(*sides, [[""] * M] * N, [[""]] * N, np.zeros(N, int), {score: sides})

    (seed,) = seeds

    def whole_pool(*_):
        first, everyone = np.zeros((1, N, 1), int), np.ones((1, 1, N, 1), bool)
        yield Batch(
            np.arange(N)[None], np.arange(M)[None, None], first, first, everyone, np.random.default_rng(seed)
        )

    monkeypatch.setattr(Trials, "batches", whole_pool)
    for alpha, rejects in (pvalue * (1 + 1e-6), True), (pvalue * (1 - 1e-6), False):
        design = Design(N, M, alpha, (1,), 1, "exact", "constant", 2, 19)
        assert (next(definition.load().margins(Trials(pool, design, 0))).item() > 0) == rejects


def test_the_engine_and_an_endpoint_answer_the_same_queries(project, proxy):
    queries = [Exchange(prompt, temperature=1e-4, max_tokens=5) for prompt in ("One?", "Two?")]
    local = LocalModel(Engine(tiny_model()), Codec(tiny_tokenizer(), "2024-07-26"))
    remote = Access(proxy.url, proxy.upstream.model).connect("chat", 2, Cache(project.folder), quiet)
    ours, theirs = (
        [(reply.prompt, reply.response) for reply in model.sample(queries)] for model in (local, remote)
    )
    assert ours == theirs
    with pytest.raises(samemodel.UserError, match="cannot score"):
        remote.score(local.sample(queries))


@pytest.mark.parametrize(("model", "verdict"), [(0, "no-evidence"), (1, "different")])
def test_nearly_greedy_responses_get_the_test_that_allows_for_rounding(project, model, verdict):
    found = samemodel.audit(project.reference, logged(range(20), model=model, temperature=0.05))
    assert (found.verdict, list(found.tests)) == (verdict, ["greedy"])


def test_a_flag_of_the_rank_tests_keeps_them_at_such_a_temperature(project):
    found = samemodel.audit(project.reference, logged(range(20), temperature=0.05), reference_samples=5)
    assert list(found.tests) == ["rut", "surprise"]
