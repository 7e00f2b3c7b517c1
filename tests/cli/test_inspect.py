import json
import subprocess
import sys

import pytest

from log_formats import chat
from samemodel.cli import main


@pytest.fixture
def log(tmp_path):
    rows = [chat("Why?\n", "So.\x1b[2J", settings) for settings in ({"temperature": 0.7}, {}, {"made_up": 1})]
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows) + "broken\n")
    return str(tmp_path / "log.jsonl")


def test_it_counts_each_call_once(log, capsys):
    assert main(["inspect", log, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["format"], found["calls"], found["usable"], found["models"]) == ("OpenAI chat", 4, 2, ["m"])
    assert list(found["set_aside"].values()) == [1, 1]
    assert found["settings"]["temperature"] == {"0.7": 1, "unstated": 2}
    assert (found["first"]["prompt"], found["first"]["response"]) == ("Why?\n", "So.\x1b[2J")


def test_a_reply_whose_reasoning_is_hidden_can_still_be_compared(tmp_path, capsys):
    rows = [{"prompt": "Why?", "response": "So.", "error": error} for error in ("hidden_reasoning", "failed")]
    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["inspect", str(log)]) == 0
    assert "2 found, 0 usable with the weights, and 1 in a comparison" in capsys.readouterr().out


def test_it_shows_the_first_call_and_names_a_broken_line(log, capsys):
    assert main(["inspect", log, "--where", "temperature=0.7"]) == 0
    shown = capsys.readouterr().out
    assert all(
        part in shown for part in ("2 found, 1 usable", "line 4", 'user: "Why?\\n"', "temperature 0.7")
    )
    assert "\x1b" not in shown


def test_it_loads_no_model(log):
    code = (
        f"import sys, samemodel.cli as cli; cli.main(['inspect', {log!r}]); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0
