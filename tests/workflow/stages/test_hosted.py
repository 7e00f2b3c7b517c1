import json
import threading
from datetime import date

import numpy as np
import pytest

from invented_replies import reply
from quick_config import compose_once
from samemodel.bundle import DATA, ROOT
from samemodel.errors import UserError
from samemodel.report.audit.known_pairs import known_sizes, worded_scale
from tiny_lineage import Hub

HABITS = {"a": 0, "b": 0, "c": 1}


@pytest.fixture
def server(project):
    """Three endpoints' replies and a series, laid out both as at a source and as in a local copy."""
    rng, copy = np.random.default_rng(0), project.folder / "copy"
    copy.mkdir()
    for name, habit in HABITS.items():
        rows = [{"ask": f"Q{number % 2}", "said": reply(rng, 5, habit)} for number in range(24)]
        (copy / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        for number, row in enumerate(rows, 1):
            (copy / f"{name}-P_{number}.json").write_text(json.dumps(row, indent=2))
    batches = {
        f"{date(2026, 1, day)}T21:00:00+00:00": [["", "It" if day < 6 else "A"]] * 5 for day in range(1, 8)
    }
    (copy / "series.json").write_text(json.dumps(dict.fromkeys("pqrs", batches)))
    with Hub(project.folder) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()


@pytest.fixture
def settings(project, server):
    source = f"{server.address}/org/copy"
    corpus = {
        "credit": "Ours",
        "prompt": "ask",
        "response": "said",
        "characters": 100,
        "file": "{name}.jsonl",
    }
    corpus |= {"address": source + "/{name}-{part}.json", "parts": {"P": 24}}
    hosted = {"characters": 20, "n": 20, "q": [0, 1], "trials": 6, "splits": 4, "spaced_splits": 4}
    hosted |= {
        "scorer": str(project.reference),
        "permutations": 39,
        "corpora": {"ours": corpus | {"endpoints": {name: name for name in HABITS}}},
        "pairs": {"one endpoint twice": [["a", "b"]], "two models": [["a", "c"]]},
        "mixtures": {"a, from c": {"reference": ["a", "b"], "substitute": ["c"]}},
        "series_credit": "Ours",
        "series": {"s": {"address": f"{source}/series.json", "file": "series.json"}},
    }
    return hosted


@pytest.fixture
def arguments(settings, monkeypatch):
    """The bundled sources are replaced whole, so that no test can ask for one."""
    from omegaconf import OmegaConf

    from samemodel.config.schema import HostedConfig

    def compose(request):
        config = compose_once(request)
        changed = settings | {"folder": config.hosted.folder}
        config.hosted = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(HostedConfig), changed))
        return config

    monkeypatch.setattr("samemodel.config.compose._compose", compose)
    return ["experiment=hosted", "variant="]


def test_the_experiment_finds_what_was_put_in_and_judges_the_claim(project, arguments):
    project.build(*arguments, figures=True)
    pairs, alarms = project.table("hosted_pairs"), project.table("hosted_alarms")
    assert (pairs.pvalue < 0.01).tolist() == [False, True]
    assert alarms.changed.tolist() == ["2026-01-06"]
    power = project.table("hosted_power").set_index(["test", "q"]).power
    assert set(power.index.get_level_values("test")) == {
        "wording",
        "wording_short",
        "mmd",
        "mmd_long",
        "rut",
        "ks",
    }
    assert power["wording", 0] < 0.5 < power["wording", 1]
    spaced = project.table("hosted_splits").query("spaced").groupby("test").power.mean()
    assert spaced["wording"] < 0.3 < 0.9 < spaced["mmd"]
    claim = project.table("scorecard").set_index("claim").loc["Whitespace alone misleads MMD"]
    assert (claim.experiment, claim.verdict) == ("hosted", "agrees")
    assert len(list(project.folder.glob("results/quick/figures/hosted_*.png"))) == 3


def test_files_are_fetched_once_and_read_as_a_local_copy_is(project, settings, arguments, server):
    settings |= {"mixtures": {}, "series": {}}
    project.plan(*arguments, dry_run=True)
    assert not server.downloads
    server.faults = {"c-P_3": 404}
    with pytest.raises(UserError, match=r"Cannot download .* hosted\.folder"):
        project.plan(*arguments)
    server.faults = {}
    project.build(*arguments)
    project.build(*arguments, "hosted.folder=copy", "run=local")
    assert project.table_bytes() == project.table_bytes("local")
    assert sum(path.endswith("a-P_1.json") for path in server.downloads) == 1


def test_a_missing_or_damaged_file_is_named(project, settings, arguments):
    settings |= {"mixtures": {}, "series": {}}
    with pytest.raises(UserError, match=r"nowhere/a\.jsonl does not exist"):
        project.plan(*arguments, "hosted.folder=nowhere")
    (project.folder / "copy/a.jsonl").write_text('{"ask": "Q0"}')
    with pytest.raises(UserError, match=r"a\.jsonl is not laid out"):
        project.build(*arguments, "hosted.folder=copy")


def test_the_shipped_known_pairs_are_the_committed_experiment_s():
    assert (DATA / "known_pairs.csv").read_bytes() == (
        ROOT / "results/hosted/tables/hosted_pairs.csv"
    ).read_bytes()
    same, other = (known_sizes()[kind] for kind in ("one endpoint twice", "two models"))
    assert max(same) < min(other)
    assert f"{min(other):.2f} to {max(other):.2f} for two models" in worded_scale()
