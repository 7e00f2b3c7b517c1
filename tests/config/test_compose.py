import pytest

from quick_config import read_once
from samemodel.config.compose import _by_hydra, _compose, compose
from samemodel.errors import UserError


@pytest.fixture(autouse=True)
def no_shortcut(monkeypatch):
    """These tests go through Hydra each time."""
    monkeypatch.setattr("samemodel.config.compose._by_hydra", _by_hydra)
    monkeypatch.setattr("samemodel.config.compose._compose", _compose)


def test_the_other_tests_shortcut_gives_the_same_config(monkeypatch):
    overrides = ["scale=small", "pool.prompts=300", "experiments.sft.pool.responses=3", "q=[0,1]", "seed=2"]
    expected = compose(overrides)
    monkeypatch.setattr("samemodel.config.compose._by_hydra", read_once)
    assert compose(["scale=small"]) != compose(overrides) == expected


def test_a_scale_changes_settings_and_experiments():
    quick, paper = compose([]), compose(["scale=paper"])
    assert (quick.run, quick.experiments["domains"].prompts) == ("quick", ["code", "maths"])
    assert (paper.run, paper.n, paper.experiments["routing"].prompts) == ("paper", 100, ["wildchat"])
    assert len(quick.q) == 21


def test_an_override_beats_the_scale_and_reaches_each_experiment():
    config = compose(["pool.prompts=300", "scale=small", "reference=distilgpt2", "q=0.5"])
    routing = config.experiments["routing"]
    assert (routing.pool.prompts, routing.references, config.q) == (300, ["distilgpt2"], [0.5])


def test_shorthands_set_the_chosen_experiments_only():
    config = compose(["experiment=[sft,domains]", "model=a/b", "variant=[nf4+pirate,fp4]", "n=[8,16]"])
    for name in ("sft", "domains"):
        chosen = config.experiments[name]
        assert (chosen.references, chosen.variants, chosen.sweep.n) == (
            ["a/b"],
            ["nf4+pirate", "fp4"],
            [8, 16],
        )
    assert config.experiments["jailbreak"].variants == ["pirate", "tutor", "concierge"]


def test_all_is_every_experiment_of_the_paper():
    paper = {"score_selection", "quantization", "jailbreak", "sft", "replacement", "domains"}
    assert paper <= set(compose(["experiment=all"]).experiment)


def test_a_users_folder_adds_models_and_experiments(tmp_path):
    for name, text in {"model/own": "source: me/model", "experiment/mine": "references: [own]"}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.yaml").write_text(text)
    config = compose([f"hydra.searchpath=[{tmp_path}]", "experiment=mine"])
    assert config.models[config.experiments["mine"].references[0]].source == "me/model"


def test_a_users_entry_can_extend_a_bundled_one(tmp_path):
    (tmp_path / "variant").mkdir()
    (tmp_path / "variant/mine.yaml").write_text("{defaults: [nf4, _self_], dtype: float16}")
    mine = compose([f"config_dir={tmp_path}"]).variants["mine"]
    assert (mine._target_, mine.dtype) == ("samemodel.models.quantizers.nf4", "float16")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sorce: me/model", "sorce.*Did you mean .*source"),
        ("source: [", "own.yaml"),
        ("billions: 1", "own.source"),
    ],
)
def test_a_fault_in_a_users_file_is_named(tmp_path, text, message):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "own.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        compose([f"hydra.searchpath=[{tmp_path}]"])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("temprature=1", "temprature.*Did you mean temperature"),
        ("+temprature=1", "temprature.*Did you mean temperature"),
        ("++pool.prompt=1", "pool.prompt.*Did you mean pool.prompts"),
        ("prompts.fil=a.csv", "Did you mean prompts.file"),
        ("variants.mine.adapter=a", r"start the override with \+"),
        ("experiment=quantisation", "Did you mean quantization"),
        ("scale=smal", "Did you mean small"),
        ("q=0,1", r"q=\[0,1\]"),
        ("n=many", "Bad value for n"),
        ("hydra.searchpath=[nowhere]", "nowhere does not exist"),
        ("small", "Write key=value"),
    ],
)
def test_a_bad_override_gets_a_short_error_that_names_it(override, message):
    with pytest.raises(UserError, match=message) as caught:
        compose([override])
    assert "\n" not in str(caught.value)


def test_an_override_adds_an_entry_to_a_catalogue():
    config = compose(
        ["+variants.mine.dtype=bfloat16", "+variants.mine.train.file='a b.csv'", "+models.m={source:x}"]
    )
    assert (config.variants["mine"].dtype, config.variants["mine"].train.file) == ("bfloat16", "a b.csv")
    assert config.models["m"].source == "x"
    with pytest.raises(UserError, match=r"variants\.mine\.dtype"):
        compose(["+variants.mine.dtyp=bfloat16"])
