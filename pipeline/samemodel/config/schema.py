"""Every config key, its type and what it may be. The values are in conf/, where each is explained."""

from dataclasses import dataclass, field
from typing import Annotated, Any, get_args

from omegaconf import II, MISSING

from samemodel.choices import RankFormula, Routing
from samemodel.config.style import Style
from samemodel.config.validate import DTYPES, LEVEL, POSITIVE, QUANTIZATIONS, between

Count = Annotated[int, POSITIVE]
Positive = Annotated[float, POSITIVE]
_SEED, _N, _M, _TOKENS = between(0, 2**32 - 1), between(2, 100_000), between(2, 10_000), between(1, 8192)
_TEMPERATURE = (lambda value: 0 < value <= 100, "above 0 (the tests need sampling) and at most 100")


@dataclass
class ModelConfig:
    source: str = MISSING  # a hub id or a folder
    revision: str | None = None  # a branch, a commit, or a date such as 2025-02-02
    billions: float | None = None  # of parameters, for planning before the hub has been asked


@dataclass
class DataConfig:
    """A file, or else a hub data set."""

    file: str | None = None
    dataset: str | None = None
    revision: str | None = None
    split: str = "train"
    column: str | None = None
    where: dict[str, str | bool] = field(default_factory=dict)


@dataclass
class VariantConfig:
    """How a substitute differs from the reference. What is not set is as in the reference."""

    model: str | None = None  # other weights: a name from conf/model, a hub id or a folder
    dtype: Annotated[str | None, DTYPES] = None
    _target_: str | None = None  # a function (load, dtype) -> model, which makes its weights
    quantization: Annotated[str | None, QUANTIZATIONS] = None  # short for one of samemodel's own
    adapter: str | None = None  # a trained peft adapter: a hub id or a folder
    train: DataConfig | None = None  # examples on which to train a LoRA
    system_prompt: str | None = None
    system_prompt_file: str | None = None
    temperature_factor: Annotated[float | None, POSITIVE] = None  # times the temperature that is asked for
    use_generate: bool = False  # sample with transformers' generate, not the engine
    stand_in: bool = False  # stands in for a persona or training set of the paper's
    top_p: Annotated[float | None, LEVEL] = None  # top-p truncation, which the reference never has
    batch_size: Annotated[int | None, POSITIVE] = None  # prompts in one pass, which changes the rounding


@dataclass
class TestConfig:
    """A function (target, reference, rng) -> p-value on one score or on texts, or else several such tests."""

    _target_: str | None = None
    score: str = "log_rank"
    parts: dict[str, float] = field(default_factory=dict)  # each test's share of alpha
    takes: Annotated[str, ("scores", "texts")] = "scores"
    samples: Annotated[int, between(1, 1000)] = 1  # of a trial's n queries to each prompt, if it takes texts


@dataclass
class ScoreConfig:
    _target_: str = MISSING  # a function (response) -> number


@dataclass
class EndpointConfig:
    """An OpenAI-compatible API, and the model that it claims to serve."""

    base_url: str = MISSING
    model: str = MISSING  # the endpoint's name for it
    reference: str | None = None  # by default the run's
    api: str = "chat"
    key_variable: str | None = None  # the name of an environment variable, never the key
    extra: dict[str, Any] = field(default_factory=dict)  # more fields for each request
    concurrency: int = 4
    timeout: float = 60
    retries: int = 4
    max_requests: int | None = None


@dataclass
class PromptsConfig:
    name: str = MISSING
    file: str | None = None
    column: str | None = None
    max_tokens: Count = MISSING


@dataclass
class PoolConfig:
    prompts: Annotated[int, between(2, 1_000_000)] = II("pool.prompts")
    responses: Annotated[int, between(1, 10_000)] = II("pool.responses")
    references: Annotated[int, between(2, 20_000)] = II("pool.references")


@dataclass
class MmdConfig:
    samples: Annotated[int, between(2, 1000)] = MISSING
    permutations: Annotated[int, between(19, 100_000)] = MISSING


@dataclass
class LrConfig:
    suspects: list[str] = MISSING
    precisions: Annotated[list[str], DTYPES] = MISSING
    references: Annotated[int, between(2, 10_000)] = MISSING
    responses: Annotated[int, between(1, 10_000)] = MISSING
    suspect_samples: Annotated[int, between(2, 10_000)] = MISSING
    clip: Positive = MISSING
    permutations: Annotated[int, between(19, 100_000)] = MISSING


@dataclass
class LoraConfig:
    examples: Count = MISSING
    epochs: Annotated[int, between(1, 100)] = MISSING
    rank: Count = MISSING
    alpha: Positive = MISSING
    learning_rate: Positive = MISSING
    batch_size: Count = MISSING
    max_tokens: Count = MISSING


@dataclass
class SelectionConfig:
    prompts: Count = MISSING
    responses: Count = MISSING


@dataclass
class SweepConfig:
    """Values to try for one setting at a time, the others staying as they are."""

    n: Annotated[list[int], _N] = field(default_factory=list)
    m: Annotated[list[int], _M] = field(default_factory=list)
    alpha: Annotated[list[float], LEVEL] = field(default_factory=list)
    temperature: Annotated[list[float], _TEMPERATURE] = field(default_factory=list)
    max_new_tokens: Annotated[list[int], _TOKENS] = field(default_factory=list)


@dataclass
class AuditsConfig:
    """Audits that differ only in their prompts: of a variant's stored responses, or else of a real server."""

    count: Count = MISSING
    reference: str | None = None  # by default the experiment's
    variant: str = "honest"
    server: Annotated[str | None, ("llama-server", "ollama", "transformers", "vllm")] = None
    format: Annotated[str, (*DTYPES, "q8_0", "q4_0")] = "float32"  # of the weights that the server has
    options: dict[str, Any] = field(default_factory=dict)  # keywords of `samemodel.audit`


@dataclass
class ExperimentConfig:
    description: str = ""
    family: str = "power"  # the module of samemodel.workflow.plan that plans it
    references: list[str] = field(default_factory=lambda: [II("reference")])
    variants: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=lambda: [II("prompts.name")])
    routing: Annotated[list[str], get_args(Routing)] = field(default_factory=lambda: ["constant"])
    more_tests: list[str] = field(default_factory=list)  # beside the run's `tests`
    suspects: list[str] = field(default_factory=list)  # in place of lr.suspects
    pool: PoolConfig = field(default_factory=PoolConfig)
    sweep: SweepConfig = field(default_factory=SweepConfig)
    benchmarks: list[str] = field(default_factory=list)  # of the provenance family
    endpoints: list[str] = field(default_factory=list)  # of the providers family
    audits: dict[str, AuditsConfig] = field(default_factory=dict)  # of the audits family


@dataclass
class RecipeConfig:
    """How the pipeline makes a child: by each of these steps that is set, in this order."""

    after: str | None = None  # the recipe whose child it begins from
    derive: Annotated[str | None, ("prune", "merge", "add_tokens", "drop_layers")] = None
    learning_rate: Annotated[float | None, POSITIVE] = None
    rank: Annotated[int | None, POSITIVE] = None  # of a LoRA; None trains every weight
    distill: bool = False  # learn the parent's distributions on the examples
    examples: Count = 32
    epochs: Count = 1
    batch_size: Count = 8
    max_tokens: Count = 256
    quantization: Annotated[str | None, QUANTIZATIONS] = None
    dtype: Annotated[str | None, DTYPES] = None


@dataclass
class MadeConfig:
    """A child of `parent` for each recipe, and for each training set if the recipe trains."""

    parent: str = MISSING
    recipes: list[str] = MISSING
    train: list[str] = field(default_factory=list)  # variants, of which only the examples are used


@dataclass
class BenchmarkConfig:
    """Each list is a path or an https address."""

    parents: str = MISSING
    controls: str | None = None  # models that may be the most similar, but are never named
    children: str | None = None
    revision: str | None = None  # of every listed model, as a date
    size: str | None = None  # of its downloads, for a dry run that has yet to fetch the lists
    made: list[MadeConfig] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)  # shown beside a child's verdict
    # Siblings trained apart, as lists of lineages. A lineage is a base model and its listed relatives.
    families: dict[str, list[list[str]]] = field(default_factory=dict)


@dataclass
class ProvenanceConfig:
    prompts: str = MISSING
    pool: Annotated[int, between(2, 10_000_000)] = MISSING
    dtype: Annotated[str, DTYPES] = MISSING
    testers: list[str] = field(default_factory=list)  # beside the paper's
    with_weights: list[str] = field(default_factory=list)  # testers that are also tried with embeddings
    n_prompts: Count = MISSING
    sizes: Annotated[list[int], POSITIVE] = MISSING
    k: Annotated[list[int], POSITIVE] = MISSING
    alphas: Annotated[list[float], LEVEL] = MISSING
    budgets: Annotated[list[int], POSITIVE] = MISSING
    draws: Annotated[int, between(1, 100_000)] = MISSING
    subsets: Annotated[int, between(1, 100_000)] = MISSING
    sets: Annotated[int, between(1, 1000)] = MISSING
    set_size: Count = MISSING
    lists: str = MISSING
    retry: bool = MISSING
    disk_gb: Annotated[float | None, POSITIVE] = None
    recipes: dict[str, RecipeConfig] = field(default_factory=dict)


@dataclass
class CorpusConfig:
    """Public replies of several endpoints to the same prompts. `{name}` stands for an endpoint's."""

    credit: str = MISSING
    address: str = MISSING
    parts: dict[str, int] = field(default_factory=dict)  # `{part}` stands for each of KEY_1 to KEY_COUNT
    file: str = MISSING  # within hosted.folder
    prompt: str = MISSING  # a field of each row
    response: str = MISSING
    characters: Count = MISSING  # that are read of a response
    endpoints: dict[str, str] = field(default_factory=dict)  # each one's label, and its name


@dataclass
class MixtureConfig:
    reference: list[str] = MISSING
    substitute: list[str] = MISSING
    scored: bool = True


@dataclass
class SeriesConfig:
    address: str = MISSING
    file: str = MISSING
    changed: str | None = None


@dataclass
class HostedConfig:
    folder: str | None = None
    scorer: str | None = None
    characters: Count = MISSING
    n: Annotated[int, _N] = MISSING
    q: Annotated[list[float], between(0, 1)] = MISSING
    trials: Annotated[int, between(1, 100_000)] = MISSING
    splits: Annotated[int, between(1, 100_000)] = MISSING
    spaced_splits: Annotated[int, between(1, 100_000)] = MISSING
    permutations: Annotated[int, between(19, 100_000)] = MISSING
    corpora: dict[str, CorpusConfig] = field(default_factory=dict)
    pairs: dict[str, list[list[str]]] = field(default_factory=dict)
    mixtures: dict[str, MixtureConfig] = field(default_factory=dict)
    series_credit: str = MISSING
    series: dict[str, SeriesConfig] = field(default_factory=dict)


@dataclass
class ComputeConfig:
    device: Annotated[str, ("auto", "cpu", "cuda")] = MISSING
    threads: Annotated[int | None, POSITIVE] = None
    memory_gb: Annotated[float | None, POSITIVE] = None
    block: Count = MISSING


@dataclass
class GpuTier:
    max_weights_gb: float = MISSING
    partition: str | None = None
    gpu_model: str | None = None


@dataclass
class ResourcesConfig:
    gpu: bool = MISSING
    tiers: list[GpuTier] = field(default_factory=list)
    base_memory_gb: Positive = MISSING
    base_minutes: Count = MISSING
    tflops: Positive = MISSING
    job_minutes: Positive = 10
    gpu_memory_gb: Positive = 80
    max_gpus: Count = 4
    gres: bool = False


@dataclass
class TrustConfig:
    remote_code: bool = False
    pickle: bool = False


@dataclass
class Config:
    scale: str = MISSING
    experiment: list[str] = MISSING
    run: str = MISSING
    cache_dir: str = MISSING
    overwrite: bool = MISSING
    smoke: bool = MISSING
    seed: Annotated[int, _SEED] = MISSING
    seeds: Annotated[list[int], _SEED] = MISSING
    config_dir: list[str] = MISSING
    collection: str = MISSING
    from_run: str | None = None
    keep_pools: Annotated[str, ("bundled", "all", "none")] = MISSING

    reference: str = MISSING
    dtype: Annotated[str, DTYPES] = MISSING
    prompts: PromptsConfig = field(default_factory=PromptsConfig)
    temperature: Annotated[float, _TEMPERATURE] = MISSING
    max_new_tokens: Annotated[int, _TOKENS] = MISSING
    template_date: str = MISSING
    pool: PoolConfig = field(default_factory=PoolConfig)

    tests: list[str] = MISSING
    n: Annotated[int, _N] = MISSING
    m: Annotated[int, _M] = MISSING
    alpha: Annotated[float, LEVEL] = MISSING
    q: Annotated[list[float], between(0, 1)] = MISSING
    trials: Annotated[int, between(1, 100_000)] = MISSING
    rank: Annotated[str, get_args(RankFormula)] = MISSING
    mmd: MmdConfig = field(default_factory=MmdConfig)
    lr: LrConfig = field(default_factory=LrConfig)
    selection: SelectionConfig = field(default_factory=SelectionConfig)
    lora: LoraConfig = field(default_factory=LoraConfig)
    provenance: ProvenanceConfig = field(default_factory=ProvenanceConfig)
    hosted: HostedConfig = field(default_factory=HostedConfig)

    compute: ComputeConfig = field(default_factory=ComputeConfig)
    resources: ResourcesConfig = field(default_factory=ResourcesConfig)
    trust: TrustConfig = field(default_factory=TrustConfig)
    style: Style = field(default_factory=Style)

    # An entry for each file in conf/model, variant, prompts, benchmark, endpoint, test, score and experiment.
    models: dict[str, ModelConfig] = field(default_factory=dict)
    variants: dict[str, VariantConfig] = field(default_factory=dict)
    prompt_sets: dict[str, DataConfig] = field(default_factory=dict)
    benchmarks: dict[str, BenchmarkConfig] = field(default_factory=dict)
    endpoints: dict[str, EndpointConfig] = field(default_factory=dict)
    test_definitions: dict[str, TestConfig] = field(default_factory=dict)
    score_definitions: dict[str, ScoreConfig] = field(default_factory=dict)
    experiments: dict[str, ExperimentConfig] = field(default_factory=dict)
