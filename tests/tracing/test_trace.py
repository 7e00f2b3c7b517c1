import json
import shutil
import subprocess
from pathlib import Path

import peft
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from tokenizers.processors import TemplateProcessing
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

import samemodel
from samemodel.tracing.asking import Asker, Observed
from tiny import BOS, END, EOS
from tiny_lineage import local_hub
from tiny_project import BIN


def test_a_child_is_named_with_its_warnings(trace):
    status, out, _ = trace("m/kid", "--evidence=outputs")
    assert status == 3
    assert "m/kid looks derived from m/ada, by its outputs" in out
    assert "embeddings" not in out
    assert "too few controls" in out
    assert "Shared training data can look like descent" in out


def test_json_ranks_every_model_on_every_prompt_and_a_second_trace_shares_the_cache(trace):
    _, found, _ = trace("m/kid", "--json")
    assert (found["parent"], found["n_prompts"], next(iter(found["similarity"]))) == ("m/ada", 80, "m/ada")
    assert found["intervals"] == {
        name: pytest.approx(proportion_confint(round(80 * share), 80, method="wilson"))
        for name, share in found["similarity"].items()
    }
    status, none, err = trace("m/stranger", "--json")
    assert (status, none["parent"]) == (0, None)
    assert found["p_value"] < 0.05 < none["p_value"]
    assert [line.split()[1] for line in err.splitlines() if line.startswith("Querying")] == ["m/stranger"]


def test_with_k_the_child_is_asked_only_the_selected_prompts(trace):
    _, found, err = trace("m/kid", "--json", "--k", "4", "--tester=guarded")
    assert (found["parent"], found["n_prompts"]) == ("m/ada", 20)
    assert "Querying m/kid on 20 prompts" in err


def test_one_suspect_is_named_only_if_it_beats_the_controls(trace):
    assert trace("m/kid", "--parent", "m/ada", parents=(), controls=["m/ada", "m/bob"])[0] == 3
    status, out, _ = trace("m/kid", "--parent", "m/bob", "--evidence=outputs", parents=(), controls=["m/ada"])
    assert status == 0
    assert "m/ada, is a control" in out
    assert "too few controls" not in out  # Few controls make a false parent likelier, and none is named.


def test_the_child_is_no_candidate_for_itself_and_copies_tie(trace):
    assert trace("m/kid", "--json", parents=["./m/kid/", "m/ada", "m/bob"])[1]["parent"] == "m/ada"
    shutil.copytree("m/ada", "m/copy")
    status, out, _ = trace("m/kid", parents=["m/ada", "m/copy", "m/bob"])
    assert status == 0
    assert "m/kid is of the family of m/ada and m/copy" in out
    assert "tie as the most similar" in trace("m/kid", "--evidence=outputs", parents=["m/ada", "m/copy"])[1]


def test_a_sibling_is_withheld_unless_the_guard_is_off(trace, monkeypatch):
    # The child has 36 prompts in common with ada alone and 16 with bob alone; ada and bob have 8.
    tokens = {
        "m/kid": "a" * 36 + "b" * 16 + "k" * 8 + "x" * 20,
        "m/ada": "a" * 36 + "a" * 16 + "c" * 8 + "x" * 20,
        "m/bob": "b" * 36 + "b" * 16 + "c" * 8 + "x" * 20,
    }
    monkeypatch.setattr(Asker, "ask", lambda _, spec: Observed([{x: 0} for x in tokens[spec.label]], None))
    parents = ["m/ada", "m/bob"]
    status, out, _ = trace("m/kid", "--tester=guarded", parents=parents)
    assert status == 0
    assert "m/ada is clearly the most similar, but the evidence cannot tell descent from shared" in out
    _, found, _ = trace("m/kid", "--json", "--tester=guarded", parents=parents)
    assert (found["parent"], found["withheld"], found["tester"]) == (None, "m/ada", "guarded")
    assert found["p_value"] == pytest.approx(stats.binom.cdf(16, 36 + 16 + 8, 0.26))
    for tester in ("paper", "paired"):
        status, found, _ = trace("m/kid", "--json", "--tester", tester, parents=parents)
        assert (status, found["parent"], found["withheld"]) == (3, "m/ada", None)
        assert found["nearest_witness"] == 28 / 80
    tokens["m/kid"] = "k" * 4 + tokens["m/kid"][4:]
    assert "This list cannot support the verdict" in trace("m/kid", "--tester=paper", parents=parents)[1]


def test_an_adapter_is_served_on_the_base_that_it_names(trace):
    settings = peft.LoraConfig(r=2, target_modules=["q_proj"], init_lora_weights=False)
    peft.get_peft_model(AutoModelForCausalLM.from_pretrained("m/ada"), settings).save_pretrained("m/lora")
    _, found, _ = trace("m/lora", "--json", "--tester", "paper")
    assert found["parent"] == "m/ada"
    assert found["similarity"]["m/ada"] < 1


def test_hub_models_are_fetched_and_their_size_is_told_first(trace, tmp_path, monkeypatch):
    with local_hub(tmp_path / "m", tmp_path / "hf", monkeypatch):
        _, found, err = trace("org/kid", "--json", parents=["org/ada", "m/bob"])
        _, _, again = trace("org/kid", "--cache-dir=another", parents=["org/ada", "org/bob"])
    assert found["parent"] == "org/ada"
    assert err.index("Models to download: 2") < err.index("Fetching")
    assert "Models to download: 1," in again  # The Hugging Face cache has the other two.


def test_an_unusable_candidate_is_trouble_unless_it_may_be_skipped(trace, tmp_path):
    (tmp_path / "m/cy/model.safetensors").write_bytes(b"cut short")
    status, _, err = trace("m/kid")
    assert status == 2
    assert "m/cy is broken" in err
    _, found, _ = trace("m/kid", "--json", "--skip-unusable")
    assert (found["parent"], list(found["left_out"])) == ("m/ada", ["m/cy"])


@pytest.mark.parametrize(
    ("arguments", "parents", "message"),
    [
        (["./missing"], ["m/ada", "m/bob"], "missing does not exist"),
        (["m/kid"], ["m/ada"], "no model to be compared with"),
        (["m/kid"], ["m/kid"], "No candidate parent"),
        (["m/kid", "--k", "81"], ["m/ada", "m/bob"], "80 distinct prompts"),
        (["m/kid", "--k", "0"], ["m/ada", "m/bob"], "--k must be"),
        (["m/kid", "--alpha", "2"], ["m/ada", "m/bob"], "--alpha must be"),
    ],
)
def test_bad_input_is_trouble(trace, arguments, parents, message):
    status, out, err = trace(*arguments, parents=parents)
    assert (status, out) == (2, "")
    assert message in err


def test_the_real_command_repeats_a_trace_from_the_cache(trace):
    """In a new process, which has imported only what this path does."""
    _, first, _ = trace("m/kid", "--json")
    command = [
        BIN / "samemodel",
        "trace",
        "m/kid",
        "--parents=parents.txt",
        "--prompts=openings.txt",
        "--json",
    ]
    again = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (again.returncode, json.loads(again.stdout)) == (3, first)


def test_the_library_takes_lists_and_gives_what_the_command_prints(trace):
    openings = Path("openings.txt").read_text().splitlines()
    traced = samemodel.trace("m/kid", parents=["m/ada", "m/bob", "m/cy"], prompts=openings)
    assert (traced.parent, traced.to_dict()) == ("m/ada", trace("m/kid", "--json")[1])
    assert "m/kid looks derived from m/ada" in repr(traced)
    assert "m/kid looks derived from m/ada" in traced._repr_html_()


def lora_of(folder, added=0):
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.resize_token_embeddings(model.config.vocab_size + added)
    return peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear"))


def test_whole_weights_beside_an_old_adapter_are_used(trace):
    lora_of("m/bob").save_pretrained("m/kid")
    assert trace("m/kid", "--json")[1]["parent"] == "m/ada"


def test_an_adapter_with_added_tokens_loads(trace):
    lora_of("m/ada", added=2).save_pretrained("added", save_embedding_layers=True)
    assert trace("added", "--json")[1]["parent"] == "m/ada"


@pytest.mark.parametrize("template", ["<bos> $A <eos>", "<bos> $A <end> <eos>"])
def test_what_a_tokenizer_appends_or_pads_with_changes_no_answer(trace, template):
    tokenizer = PreTrainedTokenizerFast.from_pretrained(
        shutil.copytree("m/kid", "ended"), padding_side="left"
    )
    special = [("<bos>", BOS), ("<eos>", EOS), ("<end>", END)]
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(template, special_tokens=special)
    tokenizer.backend_tokenizer.enable_padding(length=200, direction="left")
    tokenizer.save_pretrained("ended")
    assert EOS in PreTrainedTokenizerFast.from_pretrained("ended").encode("ba")
    assert trace("ended", "--json")[1]["similarity"] == trace("m/kid", "--json")[1]["similarity"]


def test_a_folder_with_no_tokenizer_is_refused(trace):
    shutil.copytree("m/kid", "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    status, _, err = trace("bare")
    assert (status, "has no tokenizer" in err) == (2, True)


def test_the_report_gives_the_command_that_repeats_it(trace, tmp_path):
    _, found, _ = trace("m/kid", "--json", "--out", "out")
    assert json.loads((tmp_path / "out/trace.json").read_text()) == found
    command = f"samemodel trace m/kid --parents {tmp_path / 'parents.txt'} --prompts openings.txt"
    assert command in (tmp_path / "out/report.html").read_text()
