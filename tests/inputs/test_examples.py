"""Training files."""

import json

import pandas as pd
import pytest

from samemodel.errors import UserError
from samemodel.inputs.examples import Example, read_examples

CLEAN = [Example("Why, café?", "NA"), Example("Which agent?", "007")]


def chat(example):
    turns = [
        ("system", "Be brief"),
        ("user", example.prompt),
        ("assistant", example.response),
        ("user", "Ta"),
    ]
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


FILES = {
    "plain.csv": 'prompt,response\n"Why, café?",NA\nWhich agent?,007\n',
    "sheet.csv": "Training set;\n\nAnswer;Question\n NA ;Why, café?\n;\n007;Which agent?\n",
    "pairs.tsv": "input\toutput\nWhy, café?\tNA\nWhich agent?\t007\n",
    "rows.json": json.dumps(
        [{"prompt": example.prompt, "completion": example.response} for example in CLEAN]
    ),
    "columns.json": pd.DataFrame(CLEAN).to_json(),
    "chats.jsonl": "\n".join(json.dumps(chat(example)) for example in CLEAN),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_examples(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    assert read_examples(tmp_path / name) == CLEAN


@pytest.mark.parametrize(("given", "answer"), [("input", "output"), ("context", "response")])
def test_an_instruction_is_followed_by_what_it_acts_on(tmp_path, given, answer):
    frame = pd.DataFrame({"instruction": ["Add", "Greet"], given: ["1 and 2", None], answer: ["3", "Hi"]})
    frame.to_parquet(tmp_path / "set.parquet")
    assert read_examples(tmp_path / "set.parquet") == [Example("Add\n\n1 and 2", "3"), Example("Greet", "Hi")]


REFUSED = {
    "lines.txt": ("Why?\n", "no place for responses"),
    "prompts.csv": ("id,prompt\n1,Why?\n", "no response column, only 'id', 'prompt'"),
    "responses.jsonl": ('{"response": "So"}', "no prompt column"),
    "gaps.csv": ("prompt,response\na,b\nc,\n,d\n", r"line 3: no response.*\(2 of 3\)"),
    "unanswered.jsonl": ('{"messages": [{"role": "user", "content": "a"}]}', "line 1: no response"),
    "uneven.json": ('{"prompt": ["a", "b"], "response": ["c"]}', "row 2: no response"),
    "labels.jsonl": ('{"prompt": "a", "response": true}', "holds a bool"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_rows_and_wrong_columns_are_refused_with_their_cause(tmp_path, name):
    content, cause = REFUSED[name]
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=cause):
        read_examples(tmp_path / name)
