"""--test tokens."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

import samemodel
from samemodel.auditing.scorers.tool_calls import are_valid
from samemodel.conversation import Conversation
from samemodel.decoding import Decoding
from samemodel.exchange import Exchange
from samemodel.inputs.chats import Irreproducible
from samemodel.models.quantizers import rtn8
from samemodel.models.teacher_forcing.token_scores import TeacherForcing
from samemodel.models.teacher_forcing.tokenization import Retokenizer
from samemodel.models.text import Codec
from tiny import tiny_model, tiny_tokenizer
from tiny_logs import logged, model_of, saved


@pytest.fixture
def tokens(project):
    return lambda rows, **flags: samemodel.audit(project.reference, rows, test="tokens", **flags)


def test_an_honest_log_passes_at_each_rows_own_settings_and_nothing_is_sampled(tokens):
    rows = [
        *logged(range(30)),
        *logged(range(30, 60), temperature=1, top_k=3),
        *logged(range(60, 80), temperature=0),
    ]
    verdict = tokens(rows)
    assert (verdict.verdict, set(verdict.tests)) == ("no-evidence", {"tokens", "greedy"})
    assert verdict.details.effects["tokens"].ci_low < verdict.details.effects["tokens"].band
    assert not list(Path("results/cache").glob("artifacts/generate-*"))


@pytest.mark.parametrize(("temperature", "part"), [(0.7, "tokens"), (0, "greedy")])
def test_other_weights_are_different(tokens, temperature, part):
    verdict = tokens(logged(range(30), model=1, temperature=temperature))
    assert (verdict.verdict, verdict.details.effects[part].ci_low > 0.1) == ("different", True)


@pytest.mark.parametrize("true", [1.5, 0.2])
def test_another_temperature_is_named_and_accuses_no_one(tokens, true):
    verdict = tokens([row | {"temperature": 0.7} for row in logged(range(80), temperature=true)])
    assert verdict.verdict is None
    assert "own weights, if those are served with temperature" in repr(verdict)


@pytest.mark.parametrize("test", ["tokens", "rut"])
@pytest.mark.parametrize(
    ("name", "recorded", "given"),
    [("temperature", 0.5, 0.8), ("system_prompt", "A.", "B."), ("template_date", "2025-01-01", "2025-01-02")],
)
def test_a_flag_that_contradicts_a_column_is_refused(project, test, name, recorded, given):
    rows = [{"prompt": f"Question {number}?", "response": "Yes.", name: recorded} for number in range(3)]
    with pytest.raises(samemodel.UserError, match=f"records another {name}"):
        samemodel.audit(project.reference, rows, test=test, **{name: given})


def test_bytes_that_made_no_character_accuse_no_one(tokens):
    rows = logged(range(100), temperature=1.5)
    assert sum("\N{REPLACEMENT CHARACTER}" in row["response"] for row in rows) > 20
    assert not tokens(rows).rejects


def test_a_system_prompt_that_the_rows_have_is_not_added_again(tokens):
    rows = [row | {"system_prompt": "Be brief."} for row in logged(range(5))]
    assert tokens(rows, system_prompt="Be brief.").details.effects == tokens(rows).details.effects


def test_a_set_up_is_fitted_where_the_rejection_lies(tokens):
    honest = [row | {"timestamp": "2026-01-01"} for row in logged(range(130))]
    hot = [row | {"timestamp": "2026-01-02"} for row in logged(range(130, 200), temperature=1.5)]
    for stated, part in (0.7, "tokens"), (0, "greedy"):
        verdict = tokens([*honest, *(row | {"temperature": stated} for row in hot)])
        assert (verdict.tests[part].rejects, verdict.verdict) == (True, None)


@pytest.mark.parametrize(("model", "verdict"), [(0, None), (1, "different")])
def test_a_count_of_prompt_tokens_excuses_a_system_prompt_and_no_other_model(tokens, model, verdict):
    served = model_of(model)
    served = replace(
        served, codec=replace(served.codec, system_prompt="Be brief, and answer in plain words.")
    )
    replies = served.sample(
        [Exchange(f"Question {i}?", temperature=0.7, max_tokens=24, seed=i) for i in range(80)]
    )
    rows = [
        {"prompt": x.prompt, "response": x.response, "temperature": 0.7}
        | {"prompt_tokens": len(served.codec.prompt(x.prompt))}
        for x in replies
    ]
    found = tokens(rows)
    assert (found.rejects, found.verdict, found.findings[0].name) == (True, verdict, "template")


def test_the_difference_is_placed_and_its_tokens_are_marked_as_text(tokens):
    rows = [row | {"region": "east", "timestamp": "2026-01-01T10:00"} for row in logged(range(40))]
    rows += [row | {"region": "<west>", "timestamp": 1767348000} for row in logged(range(40, 60), model=1)]
    verdict = tokens(saved(rows), by="Region", out="out", quote=True)
    rejecting = {(group.column, group.value) for group in verdict.details.groups if group.p_value < 0.025}
    assert rejecting == {("region", "<west>"), ("day", "2026-01-02")}
    assert all(int(marked.place.split()[-1]) > 40 for marked in verdict.details.surprising)
    page = Path("out/report.html").read_text()
    assert ("<mark" in page, "<west>" in page, "--by Region --test tokens" in page) == (True, False, True)


def test_bad_rows_are_counted_by_their_lines_and_end_nothing(tokens):
    rows = logged(range(20))
    bad = ['{"prompt": "cut', "[1]", {"prompt": "Hot?", "response": "ba", "temperature": "warm"}]
    verdict = tokens(saved([*rows[:5], *bad, *rows[5:]]))
    assert verdict.p_value == tokens(rows).p_value
    assert [error.split(":")[0] for error in verdict.details.bad_rows] == [
        f"log.jsonl, line {i}" for i in (6, 7, 8)
    ]
    assert verdict.set_aside == {"that cannot be read": 3}


def test_scoring_goes_on_after_a_kill(tokens, monkeypatch):
    rows, read, done = logged(range(50)), TeacherForcing._read, []

    def dying(self, reply, *rest):
        done.append(reply.prompt)
        if len(done) == 40:
            raise KeyboardInterrupt
        return read(self, reply, *rest)

    monkeypatch.setattr(TeacherForcing, "_read", dying)
    with pytest.raises(KeyboardInterrupt):
        tokens(rows)
    assert tokens(rows).p_value == tokens(rows, cache_dir="other").p_value
    assert len(done) == 40 + 18 + 50


def test_a_log_past_the_limit_or_of_two_models_is_refused(tokens, monkeypatch):
    rows = [row | {"model": f"m{i % 2}"} for i, row in enumerate(logged(range(10)))]
    with pytest.raises(samemodel.UserError, match="--where model=m0"):
        tokens(saved(rows))
    assert tokens("log.jsonl", where="model=m1").settings.decoding[0]["queries"] == 5
    monkeypatch.setattr("samemodel.inputs.tables.MAX_ROWS", 9)
    with pytest.raises(samemodel.UserError, match="limit of 9 lines"):
        tokens("log.jsonl")


def with_logprobs(rows, model, temperature):
    codec = model_of(0).codec
    for row in rows:
        prompt, ids = codec.prompt(row["prompt"]), codec.response(row["response"])
        with torch.no_grad():
            logits = model(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1]
        tops = (logits / temperature).log_softmax(1).topk(5)
        places = zip(ids, tops.indices.tolist(), tops.values.tolist(), strict=True)
        content = [
            {"id": i, "top_logprobs": [{"id": j, "logprob": x} for j, x in zip(*top, strict=True)]}
            for i, *top in places
        ]
        yield row | {"logprobs": {"content": content}}


@pytest.mark.parametrize("temperature", [1, 0.7])
def test_logprobs_tell_rtn8_from_an_honest_rounding(tokens, temperature):
    rows = logged(range(20))
    rounded = tokens(
        list(with_logprobs(rows, rtn8(lambda: tiny_model().bfloat16(), "").float(), temperature)),
        suspect="rtn8",
    )
    assert (rounded.verdict, rounded.tests["tokens"].rejects) == ("different", False)
    assert rounded.details.logprob_errors["rtn8"] < rounded.details.logprob_errors["reference"] / 3
    honest = list(with_logprobs(rows, tiny_model().bfloat16().float(), temperature))
    assert tokens(honest, suspect="rtn8").verdict == "no-evidence"


def test_no_evidence_comes_with_a_bound(tokens, other_reference):
    verdict = tokens(logged(range(60)), suspect=str(other_reference))
    assert 0.04 < verdict.ruled_out[str(other_reference)] < 0.2
    assert f"Ruled out: That {other_reference} answers more than" in verdict.summary


def test_an_endpoint_is_asked_for_logprobs(audit, proxy):
    assert audit("--test=tokens")["verdict"] == "no-evidence"
    assert len(proxy.queries) == 40


def test_the_servers_ids_are_used_only_if_they_spell_the_response():
    retokenizer = Retokenizer(model_of(0).codec)
    ids = [retokenizer.codec.response(letter)[0] for letter in "ba"]
    assert retokenizer.tokenize(Exchange("Hi", "ba", token_ids=json.dumps(ids))).tokens == ids
    assert not retokenizer.tokenize(Exchange("Hi", "ko", token_ids=json.dumps(ids))).are_sampled


TOOLS = [
    {"type": "function", "function": {"name": "add", "parameters": {"type": "object", "required": ["a"]}}}
]
ASKED = Conversation([{"role": "user", "content": "Add."}], TOOLS).prompt


def calling(*calls, **fields):
    return Exchange(
        ASKED, tool_calls=json.dumps([{"function": {"name": x, "arguments": y}} for x, y in calls]), **fields
    )


def test_calls_are_held_to_their_own_schema():
    reply = calling(("add", '{"a": 1}'), ("add", '{"b": 1}'), ("add", '{"a": '), ("other", "{}"))
    assert are_valid(reply) == [True, False, False, False]


def test_thoughts_and_calls_are_written_by_the_template():
    tokenizer = tiny_tokenizer()
    with pytest.raises(Irreproducible, match="tool call"):
        Retokenizer(Codec(tokenizer, "2024-07-26")).tokenize(calling(("add", "{}")))
    tokenizer.chat_template = (
        "{% for m in messages %}{{ m.role }}: {{ m.content }}{% for c in m.tool_calls or [] %}"
        "{{ c.function | tojson }}{% endfor %};{% endfor %}{% if "
        "add_generation_prompt %}assistant: {% endif %}"
    )
    tokenized = Retokenizer(Codec(tokenizer, "2024-07-26")).tokenize(
        calling(("add", '{"a":1}'), reasoning="Hm.")
    )
    assert (
        tokenizer.decode(tokenized.tokens)
        == '<think>\nHm.\n</think>\n\n{"name": "add", "arguments": {"a": 1}};'
    )
    assert tokenizer.decode(tokenized.tokens[: tokenized.calls_from]) == "<think>\nHm."


@pytest.mark.parametrize("spelt", ["<think>Hm.</think>\nSo.", "So."], ids=["with its thoughts", "the answer"])
def test_the_ids_in_logprobs_are_used_only_if_they_spell_the_whole_reply(spelt):
    codec = Codec(tiny_tokenizer(), "2024-07-26")
    logprobs = json.dumps([{"id": token} for token in codec.response(spelt)])
    reply = Exchange("Why?", response="\nSo.", reasoning="Hm.", logprobs=logprobs)
    tokenized = Retokenizer(codec).tokenize(reply)
    assert tokenized.are_sampled == ("Hm." in spelt)
    assert "Hm." in codec.decode(tokenized.tokens)


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>Hm.</think>\nSo.", "So."),
        ("<think>Hm.</think>\n\nSo.", "\n\nSo."),
        ("<think>\nHm.\n</think>\n\nSo.", "So."),
        ("<think>\nHm.\n</think>\nSo.", "\nSo."),
    ],
)
def test_thoughts_are_spaced_as_the_model_spaces_them(written, answer, monkeypatch):
    forcing = TeacherForcing(model_of(0))
    own = forcing.model.codec.response(written)
    size = forcing.model.engine.model.config.vocab_size

    def sure_of_its_own(pairs):
        for _, tokens in pairs:
            yield 30 * torch.eye(size)[(own + tokens)[: len(tokens)]]

    monkeypatch.setattr(forcing.model.engine, "logits", sure_of_its_own)
    (scores,) = forcing.read([Exchange("Why?", response=answer, reasoning="Hm.", temperature=0.7)])
    assert scores.tokens == own


def test_a_run_measures_it_beside_the_early_stop(project, other_reference):
    tests = "tests=[tokens,sequential]", "n=20", "pool.prompts=30", "max_new_tokens=12"
    project.build(f"variant={other_reference}", *tests)
    power = project.table("power").pivot_table("power", "test", "q")
    assert (power[0] <= 0.15).all() and (power[1] == 1).all()
    assert project.table("stopping").set_index("q").loc[1, "median"] <= 10


def test_the_first_rows_alone_must_be_of_one_model_and_no_unchecked_key_is_printed(tokens):
    rows = [row | {"model": f"m{i % 2}"} for i, row in enumerate(logged(range(20)))]
    with pytest.raises(samemodel.UserError, match="several models"):
        tokens(rows, n=6)
    with pytest.raises(samemodel.UserError, match=r"^--api-key-env needs --base-url\.$"):
        tokens(rows, where="model=m0", api_key_env="sk-1", extra={"api_key": "sk-2"})


@pytest.mark.parametrize(
    "schema",
    [
        {
            "properties": {
                "a": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": r"^(\w+\s?)*\1$"}
            }
        },
        {"patternProperties": {r"^(\w+\s?)*$": {}}, "additionalProperties": False},
        {
            "$defs": {f"d{i}": {"allOf": [{"$ref": f"#/$defs/d{i + 1}"}] * 2} for i in range(60)}
            | {"d60": {}},
            "$ref": "#/$defs/d0",
        },
    ],
)
def test_a_schema_that_would_take_for_ever_ends_nothing(schema):
    text = "Remember to send the quarterly figures to the finance department!"
    tools = [{"type": "function", "function": {"name": "add", "parameters": schema}}]
    reply = calling(("add", json.dumps({"a": text, text: 1})))
    assert (
        len(
            are_valid(
                replace(reply, prompt=Conversation([{"role": "user", "content": "Add."}], tools).prompt)
            )
        )
        == 1
    )


def test_where_an_end_may_have_been_missed_nothing_from_there_on_is_scored(monkeypatch):
    reply = Exchange("Hi", "ba ko ba", temperature=1, decoding=Decoding(ignore_eos=True))
    for place in 0, 2:
        monkeypatch.setattr(TeacherForcing, "_end_chances", lambda _, x, __, at=place: torch.eye(len(x))[at])
        assert len(next(TeacherForcing(model_of(0)).read([reply])).tokens) == place
