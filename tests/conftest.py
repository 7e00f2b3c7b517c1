import gc
import json
import os
from dataclasses import dataclass

import pytest

# No test needs a hub, and the tiny models run fastest on one thread. Both are read at import.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
gc.set_threshold(100_000)  # as the command does


def pytest_collection_modifyitems(items):
    """The workers take the files in this order. With the quick ones last, both end at about the same time."""
    items.sort(key=lambda item: item.nodeid.startswith(("tests/inputs/", "tests/stats/", "tests/store/")))


@pytest.fixture(scope="session")
def tiny_reference(tmp_path_factory):
    from tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    """The config's files are read once, except in test_compose.py. No test waits for the disk."""
    import quick_config

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("samemodel.config.compose._by_hydra", quick_config.read_once)
        patch.setattr("samemodel.config.compose._compose", quick_config.compose_once)
        patch.setattr("samemodel.workflow.plan.run.to_yaml", quick_config.to_yaml_once)
        patch.setattr("os.fsync", lambda _: None)
        yield


@pytest.fixture(scope="module", autouse=True)
def frozen_libraries():
    """The libraries imported so far are no garbage, and each unloading of a model would search them."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def project(tmp_path, tiny_reference, monkeypatch):
    """An empty working folder, in which runs audit a tiny model."""
    from tiny_project import Project

    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, tiny_reference)


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    from tiny_lineage import save_family

    return save_family(tmp_path_factory.mktemp("family"))


@pytest.fixture(scope="session")
def served_model(tmp_path_factory):
    """A server stops only at the tokens that the checkpoint lists, so this one lists its end of turn."""
    from tiny import END, EOS, save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny", eos_token_id=[EOS, END])


@pytest.fixture(scope="session")
def server(served_model):
    from live_endpoint import transformers_serve

    with transformers_serve(served_model) as running:
        yield running


@pytest.fixture
def proxy(server):
    from live_endpoint import proxied

    with proxied(server) as running:
        yield running


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def __getitem__(self, key):
        assert self.out, self.err
        return json.loads(self.out)[key]

    @property
    def findings(self):
        return {finding["name"]: finding for finding in self["findings"]}


@pytest.fixture
def command(project, capsys):
    from samemodel.cli import main

    def run(*arguments):
        capsys.readouterr()
        return Outcome(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def ask(project, proxy):
    """The flags that put 40 short prompts to the proxy."""
    (project.folder / "mine.txt").write_text("".join(f"Question {number}?\n" for number in range(40)))
    endpoint = [f"--base-url={proxy.url}", f"--model={proxy.upstream.model}"]
    return [*endpoint, "--prompts=mine.txt", "-n=40", "--max-tokens=12"]


@pytest.fixture
def collect(command, ask):
    from tiny_project import merged

    return lambda *flags: command("audit", *merged(["--collect=replies.jsonl", "--json", *ask], flags))
