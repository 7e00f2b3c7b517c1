import copy
import os

import pytest

# No test needs a hub, and the tiny models run fastest on one thread. Both are read at import.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def tiny_reference(tmp_path_factory):
    from tiny import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="session")
def compose_once():
    """Hydra takes a second over each config, and most tests ask for the same few."""
    from samemodel.config.compose import _compose

    composed = {}

    def compose(request):
        if request.folders or repr(request) not in composed:
            composed[repr(request)] = _compose(request)
        return copy.deepcopy(composed[repr(request)])

    return compose


@pytest.fixture
def project(tmp_path, tiny_reference, compose_once, monkeypatch):
    """An empty working folder, in which runs audit a tiny model."""
    from tiny_project import Project

    monkeypatch.setattr("samemodel.config.compose._compose", compose_once)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, tiny_reference)


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    from tiny_lineage import save_family

    return save_family(tmp_path_factory.mktemp("family"))
