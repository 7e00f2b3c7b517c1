"""Whole audits of files in which each row has settings of its own, and of a model that reasons."""

import shutil

import pandas as pd
import pytest

import samemodel
from samemodel.conversation import Conversation
from samemodel.decoding import Decoding
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine
from samemodel.models.loading import load_tokenizer
from samemodel.models.local import LocalModel
from samemodel.models.reasoning import Reasoning
from samemodel.models.text import Codec
from tiny import TEMPLATES, tiny_model, tiny_tokenizer

PROMPTS = [f"Question {number}?" for number in range(40)]
THINK = "<think>{% if enable_thinking is defined and not enable_thinking %}\n\n</think>\n\n{% endif %}"


def said(prompts, temperature=0.5, seed=0, tokenizer=None, **cuts):
    codec = Codec(tokenizer or tiny_tokenizer(), "2024-07-26")
    model = LocalModel(Engine(tiny_model(seed=seed)), codec, use_generate=True)
    asked = {"temperature": temperature, "max_tokens": 10, "decoding": Decoding(**cuts)}
    return [x.response for x in model.sample([Exchange(x, seed=i, **asked) for i, x in enumerate(prompts)])]


def rows_of(prompts, texts, **more):
    return [
        {"prompt": prompt, "response": text, "finish_reason": "stop", **more}
        for prompt, text in zip(prompts, texts, strict=True)
    ]


@pytest.fixture
def audit(project):
    def run(rows, reference=project.reference, **keywords):
        return samemodel.audit(
            reference, rows, **{"reference_samples": 9, "max_tokens": 10, "alpha": 0.005} | keywords
        )

    return run


@pytest.mark.parametrize(("seed", "verdict"), [(0, "no-evidence"), (1, "different")])
def test_each_row_is_judged_at_its_own_settings(audit, seed, verdict):
    rows = []
    for start, settings in enumerate([{"temperature": 1.5}, {"temperature": 1.0, "top_k": 2}]):
        rows += rows_of(prompts := PROMPTS[start::2], said(prompts, seed=seed, **settings), params=settings)
    rows += rows_of(["Sum?"], ["{}"], temperature=1, response_format={"type": "json_object"})
    found = audit(rows)
    assert (found.verdict, found.n, len(found.settings.decoding)) == (verdict, 40, 2)
    assert "Set aside:     1 with response_format" in repr(found)


def test_responses_that_all_tie_are_no_evidence_whatever_the_seed(audit):
    rows = rows_of(PROMPTS, said(PROMPTS, 1e-4), temperature=1e-4)
    assert {audit(rows, seed=seed).p_value for seed in range(3)} == {1}


def test_the_papers_tie_break_is_not_shared_by_two_audits(audit):
    rows = rows_of(PROMPTS, said(PROMPTS, 1e-4), temperature=1e-4)
    assert audit(rows[:20], test="rut").ranks != audit(rows[20:], test="rut").ranks


@pytest.fixture
def thinker(project):
    folder = shutil.copytree(project.reference, project.folder / "thinker")
    (folder / "chat_template.jinja").write_text(TEMPLATES["chat"] + THINK)
    return folder


@pytest.mark.parametrize(("seed", "verdict"), [(0, "no-evidence"), (1, "different")])
@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_thoughts_are_tested_wherever_the_server_puts_them(audit, thinker, seed, verdict, field):
    texts = said(PROMPTS, seed=seed, tokenizer=load_tokenizer(thinker))
    replies = [
        {"choices": [{"message": {"content": None, field: x}, "finish_reason": "length"}]} for x in texts
    ]
    found = audit([{"prompt": x, "response": y} for x, y in zip(PROMPTS, replies, strict=True)], thinker)
    assert (found.verdict, found.n) == (verdict, sum(bool(text.strip()) for text in texts))


def test_answers_whose_thoughts_are_hidden_accuse_no_one(audit, thinker):
    found = audit(rows_of(PROMPTS, [f"It is {number}." for number in range(40)]), thinker)
    assert (found.verdict, found.missing) == (None, {"hidden_reasoning": 40})


def test_template_arguments_reach_the_reference(audit, thinker):
    arguments = {"enable_thinking": False}
    chats = [Conversation([{"role": "user", "content": x}], (), arguments).prompt for x in PROMPTS]
    texts = said(chats, tokenizer=load_tokenizer(thinker))
    found = audit(rows_of(PROMPTS, texts, chat_template_kwargs=arguments), thinker)
    assert (found.verdict, found.n) == ("no-evidence", 40)


def test_thoughts_and_answer_are_joined_as_the_reference_writes_them():
    references = pd.DataFrame({"prompt": "a", "text": ["<think>\nHm.\n</think>\n\nYes", "<think>\nSo"]})
    reasoning = Reasoning.of(references, Codec(tiny_tokenizer(), "2024-07-26"))
    for parts in [("Hm.", "Yes"), ("\nHm.\n", "\n\nYes"), (None, "<think>Hm.</think>Yes")]:
        assert reasoning.joined("a", *parts) == "<think>\nHm.\n</think>\n\nYes"
