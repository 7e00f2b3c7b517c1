import shutil

import pytest

from tiny_project import merged


@pytest.fixture(scope="session")
def tiny_reference(served_model):
    return served_model


@pytest.fixture(scope="session")
def other_reference(tmp_path_factory):
    """Not the model that is served."""
    from tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "other", seed=1)


@pytest.fixture(scope="session")
def spaced_reference(tmp_path_factory, tiny_reference):
    """The served weights, with a tokenizer that begins each text with the space that the server drops."""
    from tokenizers import Regex, Tokenizer, decoders

    folder = shutil.copytree(tiny_reference, tmp_path_factory.mktemp("models") / "spaced")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.decoder = decoders.Sequence([decoders.ByteLevel(), decoders.Replace(Regex(r"\A"), " ")])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture
def judge(command, project, monkeypatch):
    """`samemodel audit` with a small reference sample. A flag that is given again takes its place."""

    def run(*flags, text=False, plot=False):
        with monkeypatch.context() as patch:
            if not plot:  # which takes as long as all the rest
                patch.setattr("samemodel.report.audit.plot.ranks_plot", lambda _: b"")
            usual = [f"--reference={project.reference}", *["--json"] * (not text)]
            usual += ["--reference-samples=9"] * ("--test=tokens" not in flags)
            return command("audit", *merged(usual, flags))

    return run


@pytest.fixture
def audit(judge, ask):
    return lambda *flags, **options: judge(*merged(ask, flags), **options)


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    """So that no sentence of a verdict is broken over two lines."""
    monkeypatch.setenv("COLUMNS", "1000")


@pytest.fixture(autouse=True)
def fixed_date(monkeypatch):
    """The date seeds a series' references, and a test must not change with it."""
    monkeypatch.setattr("samemodel.auditing.schedules.series.today", lambda: "2026-12-31")
