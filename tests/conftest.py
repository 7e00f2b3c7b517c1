import os

import pytest

# No test needs a hub, and the tiny models run fastest on one thread. Both are read at import.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def tiny_reference(tmp_path_factory):
    from tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny")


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
