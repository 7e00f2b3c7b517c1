import json
import shutil

import pytest

from samemodel.cli import main
from tiny_lineage import OPENINGS, write_lines


@pytest.fixture
def trace(tmp_path, family, monkeypatch, capsys):
    """Runs the command, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(family, tmp_path / "m")
    write_lines(tmp_path / "openings.txt", [f"{opening} now" for opening in OPENINGS])  # in no fingerprint

    def run(model, *flags, parents=("m/ada", "m/bob", "m/cy"), controls=()):
        lists = {"--parents": parents, "--controls": controls}
        for flag, names in lists.items():
            flags += (flag, str(write_lines(tmp_path / f"{flag[2:]}.txt", names))) if names else ()
        status = main(["trace", model, "--prompts", "openings.txt", *flags])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in flags and out else " ".join(out.split()), err

    return run
