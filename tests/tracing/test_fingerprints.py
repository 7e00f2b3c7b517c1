import shutil
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import samemodel
from samemodel.bundle import DATA
from samemodel.cli import main
from samemodel.inputs.model_lists import read_models
from samemodel.inputs.openings import read_openings
from samemodel.stats import provenance_test
from samemodel.tracing.fingerprints import read_fingerprints
from samemodel.tracing.lineup import SHIPPED
from tiny_lineage import COMMIT, local_hub, write_lines

BASES = ["org/ada", "org/bob", "org/cy"]


@pytest.fixture
def hub(trace, tmp_path, monkeypatch, capsys):
    """The folder `stored` has fingerprints of BASES, which the hub no longer gives."""
    with local_hub(tmp_path / "m", tmp_path / "hf", monkeypatch) as hub:
        bases = write_lines(Path("bases.txt"), [*BASES, "org/gone"])
        flags = ["--out=stored", "--prompts=openings.txt", "--cache-dir=theirs", "--skip-unusable"]
        assert main(["fingerprint", str(bases), *flags]) == 0
        assert "org/gone was left out" in capsys.readouterr().err
        hub.faults = dict.fromkeys(BASES, 404)
        yield hub


def test_fingerprints_give_the_trace_that_the_models_give(trace, hub):
    _, stored, _ = trace("m/kid", "--json", "--fingerprints=stored", parents=BASES)
    assert stored["fingerprints"] == dict.fromkeys(BASES, COMMIT)
    hub.faults = {}
    _, run, _ = trace("m/kid", "--json", parents=BASES)
    assert (stored["parent"], run["fingerprints"]) == ("org/ada", {})
    assert (stored["similarity"], stored["correlation"]) == (run["similarity"], run["correlation"])
    assert stored["weights"] == pytest.approx(run["weights"], abs=0.01)
    command = read_fingerprints(Path("stored"))["org/ada"].origin.command
    assert command == "samemodel fingerprint bases.txt --prompts openings.txt --skip-unusable --out DIR"


def test_unlisted_fingerprints_are_controls_unless_they_copy_a_listed_model(trace, hub):
    status, found, _ = trace("m/kid", "--json", "--fingerprints=stored", parents=["org/bob"])
    assert (status, found["candidates"], set(found["similarity"])) == (0, ["org/bob"], set(BASES))
    assert "org/ada, which is a control" in found["verdict"]
    _, found, _ = trace("m/kid", "--json", "--fingerprints=stored", parents=["m/ada"])
    assert (found["parent"], set(found["similarity"])) == ("m/ada", {"m/ada", "org/bob", "org/cy"})


def test_a_model_is_run_on_prompts_that_its_fingerprint_lacks(trace, hub):
    hub.faults = {}
    write_lines(Path("openings.txt"), [*Path("openings.txt").read_text().splitlines(), "One more"])
    _, found, _ = trace("m/kid", "--json", "--fingerprints=stored", parents=BASES[:2])
    assert (found["n_prompts"], found["fingerprints"], len(found["similarity"])) == (81, {}, 2)


def test_a_file_that_is_no_fingerprint_is_refused(trace, hub):
    path = Path("stored/org--ada.safetensors")
    arrays, whole = load_file(path), path.read_bytes()
    with safe_open(path, "numpy") as file:
        header = file.metadata()
    for damage in (
        lambda: path.write_bytes(whole[:-100]),
        lambda: shutil.copy("m/ada/model.safetensors", path),
        lambda: save_file(arrays | {"rows": arrays["rows"][:9]}, path, header),
        lambda: save_file(arrays | {"codes": arrays["codes"].astype("u4") + 1000}, path, header),
    ):
        damage()
        status, _, err = trace("m/kid", "--fingerprints=stored")
        assert (status, "org--ada.safetensors is damaged" in err) == (2, True)
    assert "no folder of fingerprints" in trace("m/kid", "--fingerprints=missing")[2]


def test_a_default_trace_downloads_only_the_child(trace, tmp_path, monkeypatch):
    with local_hub(tmp_path / "m", tmp_path / "hf", monkeypatch) as hub:
        traced = samemodel.trace("org/kid", n_prompts=40)
    assert all("/org/kid" in path for path in hub.downloads)
    assert traced.parent is None
    assert set(traced.candidates) == set(traced.fingerprints) == set(read_fingerprints(SHIPPED))
    assert set(traced.candidates) < set(read_models(SHIPPED.parent / "common_parents.txt"))
    assert not traced.left_out


def test_the_shipped_fingerprints_are_small_and_no_real_sibling_is_given_a_parent():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 10e6
    shipped, prompts = (
        read_fingerprints(SHIPPED),
        read_openings(DATA / "prompts" / "openings.txt", None, 3000),
    )
    tops = {name: found.tops(prompts) for name, found in shipped.items()}
    sketches = {name: found.sketch for name, found in shipped.items()}
    for name in "openai-community/gpt2-medium", "EleutherAI/pythia-70m", "HuggingFaceTB/SmolLM2-360M":
        child, others = [next(iter(top)) for top in tops[name]], {x: tops[x] for x in tops if x != name}
        found = provenance_test(
            child, others, tester="weighted", child_sketch=sketches[name], sketches=sketches
        )
        assert (found.parent, found.outputs_parent, found.kin) == (None, None, ())
