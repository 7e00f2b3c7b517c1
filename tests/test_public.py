"""What docs/reference/architecture.md calls public. Names may be added here, and never taken away."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest
from omegaconf import OmegaConf

import samemodel
import samemodel.stats
from samemodel.cli import main
from samemodel.config import schema
from samemodel.config.compose import compose, groups

MODELS = """api-key-env base-url cache-dir collection concurrency device dtype extra max-requests retries
    timeout trust-pickle trust-remote-code alpha column prompts"""
KEYWORDS = {
    "audit": f"""{MODELS} api config-dir max-tokens model n out precision reference reference-samples
        responses seed suspect system-prompt temperature template-date test response-column where by
        reference-url reference-model reference-key-env reference-responses scorer stop-early series
        quote choose-from top-k top-p min-p""",
    "trace": f"{MODELS} controls k n-prompts parent parents skip-unusable tester out evidence fingerprints",
    "fingerprint": "out prompts column n-prompts skip-unusable dtype device cache-dir trust-pickle",
    "run": "config-dir",
}
FLAGS = {
    "audit": f"{KEYWORDS['audit']} collect json max-new-tokens",
    "trace": f"{KEYWORDS['trace']} json",
    "run": "cfg config-dir from",
    "prefetch": "config-dir update",
    "status": "config-dir",
    "prune": "config-dir yes",
}
KEYS = {
    "": """scale experiment run cache_dir overwrite smoke seed seeds config_dir collection reference dtype
        from_run keep_pools
        temperature max_new_tokens template_date tests n m alpha q trials rank""",
    "prompts": "name file column max_tokens",
    "pool": "prompts responses references",
    "mmd": "samples permutations",
    "lr": "suspects precisions references responses suspect_samples clip permutations",
    "selection": "prompts responses",
    "lora": "examples epochs rank alpha learning_rate batch_size max_tokens",
    "provenance": """prompts pool dtype testers n_prompts sizes k alphas budgets draws subsets sets set_size
        lists retry disk_gb recipes""",
    "compute": "device threads memory_gb block",
    "resources": "gpu tiers base_memory_gb base_minutes tflops job_minutes gpu_memory_gb max_gpus gres",
    "trust": "remote_code pickle",
    "style": "width height columns font font_size dpi formats",
}
FIELDS = {
    schema.ModelConfig: "source revision billions",
    schema.VariantConfig: """model dtype _target_ quantization adapter train system_prompt system_prompt_file
        temperature_factor use_generate stand_in""",
    schema.DataConfig: "file dataset revision split column where",
    schema.BenchmarkConfig: "parents controls children made notes families",
    schema.EndpointConfig: """base_url model reference api key_variable extra concurrency timeout retries
        max_requests""",
    schema.ExperimentConfig: """description family references variants prompts routing more_tests pool sweep
        benchmarks endpoints""",
    samemodel.Verdict: """target p_value least_p_value tests share ranks missing findings settings usage
        traffic folder set_aside answered_by ruled_out details series command n effect next_command""",
    samemodel.Traced: """child parent p_value similarity candidates n_prompts k alpha left_out unanswered
        tester withheld weights nearest_witness command evidence family outputs_parent correlation kin
        fingerprints""",
    samemodel.stats.RankUniformityResult: "statistic pvalue ranks",
    samemodel.stats.MMDResult: "statistic pvalue",
    samemodel.stats.ProvenanceResult: "statistic pvalue parent similarity withheld weights",
}
OPTIONS = {
    "style": "one-column two-column",
    "scale": "quick small small-360m paper",
    "test": "combined ks lr mmd pit rut surprise tokens sequential near_ties",
    "score": "entropy log_likelihood log_rank lrr rank surprise",
    "prompts": "bigcodebench chat code math500 maths wildchat",
    "benchmark": "bench-a bench-b bundled mini hard",
    "variant": """alpaca anti-dan beavertails bf16 cold concierge cool dan evil-bot flowery fp16 fp32 fp4
        honest int8 nf4 pirate rtn8 terse tutor q8_0 q4_k_m fp8 w4a16 kv_fp8""",
    "experiment": """cooling domains jailbreak mismatch provenance providers quantization replacement routing
        score_aware score_selection sft suspects sweeps quantizers methods near_ties
        near_ties_honest""",
}
SIGNATURES = {
    samemodel.stats.rank_uniformity_test: "target reference rank seed",
    samemodel.stats.mmd_test: "target reference permutations seed",
    samemodel.stats.provenance_test: "child parents controls alpha tester",
    samemodel.audit: "reference responses",
    samemodel.trace: "model parents",
    samemodel.run: "overrides",
    samemodel.load_results: "folder",
}


def test_importing_the_package_loads_no_torch():
    code = "import sys, samemodel; samemodel.load_results, samemodel.stats; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


@pytest.mark.parametrize("command", FLAGS)
def test_flags(command, capsys):
    with pytest.raises(SystemExit):
        sys.exit(main([command, "--help"]))
    assert set(FLAGS[command].split()) <= set(
        re.findall(r"(?m)(?:^  |, )--([a-z-]+)", capsys.readouterr().out)
    )


@pytest.mark.parametrize("name", KEYWORDS)
def test_keywords_are_the_flags(name):
    taken = inspect.signature(getattr(samemodel, name)).parameters
    assert set(KEYWORDS[name].replace("-", "_").split()) <= set(taken)


@pytest.mark.parametrize("function", SIGNATURES)
def test_leading_arguments_keep_their_order(function):
    names = SIGNATURES[function].split()
    assert list(inspect.signature(function).parameters)[: len(names)] == names


@pytest.mark.parametrize("kind", FIELDS)
def test_fields(kind):
    assert set(FIELDS[kind].split()) <= {field.name for field in dataclasses.fields(kind)}


def test_config_keys_and_options():
    config, found = OmegaConf.structured(compose([])), groups([])
    for section, keys in KEYS.items():
        assert set(keys.split()) <= set(config[section] if section else config), section
    for group, names in OPTIONS.items():
        assert set(names.split()) <= set(found[group]), group
