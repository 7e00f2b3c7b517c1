"""From a variant's name, such as nf4+terse+pirate, to the models that serve it."""

import re
from dataclasses import dataclass, fields, replace

from samemodel.bundle import locate
from samemodel.config.names import unknown
from samemodel.config.schema import Config, VariantConfig
from samemodel.config.validate import QUANTIZATIONS
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.specs.data import SampleExamples
from samemodel.jobs.specs.models import BuildVariant, Checkpoint, Download, Model, Recipe, TrainLora
from samemodel.plugins.plugin import Plugin

_QUANTIZERS = "samemodel.models.quantizers."
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")


@dataclass(frozen=True)
class Variant:
    name: str
    model: Model
    use_generate: bool
    stand_in: bool
    temperature_factor: float
    decoding: tuple[tuple[str, float], ...] = ()  # as in `Generate`
    batch_size: int | None = None

    def temperature(self, config: Config) -> float:
        return config.temperature * self.temperature_factor

    @property
    def training(self) -> TrainLora | None:
        return self.model.adapter if isinstance(self.model.adapter, TrainLora) else None


def plan_reference(name: str, config: Config, sources: Sources) -> Model:
    return Model(weights=sources.weights(name), dtype=config.dtype, date=config.template_date)


def plan_variant(name: str, reference: str, config: Config, sources: Sources) -> list[Variant]:
    """The variant of this reference; one for each epoch if it is trained."""
    settings = _compose(name, config, sources)
    base = sources.weights(settings.model or reference)
    dtype = settings.dtype or config.dtype
    weights: Checkpoint | BuildVariant = base
    if target := settings._target_:
        # Like any costly stage of ours, a quantizer is known by its name and not by its code.
        ours = target.removeprefix(_QUANTIZERS) in QUANTIZATIONS
        plugin = None if ours else Plugin.find("variant", name, target, config)
        weights = BuildVariant(base=base, quantization=target.rpartition(".")[2], dtype=dtype, plugin=plugin)
    persona = settings.system_prompt
    sources.pins.is_bundled &= not persona
    if settings.system_prompt_file:
        persona = sources.system_prompt(name, settings.system_prompt_file)
    model = Model(weights=weights, dtype=dtype, date=config.template_date, system_prompt=persona)
    factor = settings.temperature_factor or 1
    decoding = (("top_p", settings.top_p),) if settings.top_p else ()
    variant = Variant(
        name, model, settings.use_generate, settings.stand_in, factor, decoding, settings.batch_size
    )
    return [
        replace(variant, model=replace(model, adapter=adapter))
        for adapter in _adapters(settings, base, config, sources)
    ]


def _compose(name: str, config: Config, sources: Sources) -> VariantConfig:
    """Join the parts of a name. A quantization's dtype yields to one that another part sets."""
    parts = [_part(part, config, sources) for part in ([name] if _is_folder(name) else name.split("+"))]
    for exclusive in (
        ["model"],
        ["_target_"],
        ["temperature_factor"],
        ["top_p"],
        ["batch_size"],
        ["adapter", "train"],
        ["system_prompt", "system_prompt_file"],
    ):
        if sum(bool(getattr(part, key)) for part in parts for key in exclusive) > 1:
            keys = " or ".join(exclusive).replace("_target_", "quantization")
            raise UserError(f"The variant {name} sets {keys} twice. It can have only one.")
    parts.sort(key=lambda part: not part._target_)
    return VariantConfig(**{key: value for part in parts for key, value in vars(part).items() if value})


def _part(name: str, config: Config, sources: Sources) -> VariantConfig:
    if name in config.variants:
        entry = config.variants[name]
        return replace(entry, _target_=_QUANTIZERS + entry.quantization) if entry.quantization else entry
    if name in config.models or "/" in name or _is_folder(name):
        return VariantConfig(adapter=name) if sources.find(name).is_adapter else VariantConfig(model=name)
    raise unknown("variant", name, [*config.variants, *config.models])


def _is_folder(name: str) -> bool:
    return bool(name) and locate(name).is_dir()


def _adapters(
    settings: VariantConfig, base: Checkpoint, config: Config, sources: Sources
) -> list[Checkpoint | TrainLora | None]:
    if settings.adapter:
        return [_given_adapter(settings.adapter, None if settings.model else base, sources)]
    if not settings.train:
        return [None]
    lora = config.lora
    # Training is on the unquantized weights, so that `terse` and `nf4+terse` serve the same adapter.
    epoch = TrainLora(
        base=base,
        dtype=config.dtype,
        examples=SampleExamples(
            source=sources.examples(settings.train), count=lora.examples, seed=config.seed
        ),
        recipe=Recipe(**{field.name: getattr(lora, field.name) for field in fields(Recipe)}),
        date=config.template_date,
        seed=config.seed,
    )
    return [epoch, *(epoch := replace(epoch, previous=epoch) for _ in range(lora.epochs - 1))]


def _given_adapter(name: str, base: Checkpoint | None, sources: Sources) -> Checkpoint:
    """An adapter fits any model of its base's shape, so its own word is the only check on which it was."""
    found = sources.find(name)
    if not found.has_adapter and not (sources.dry_run or sources.problems):
        raise UserError(f"{name} is not a peft adapter: it has no adapter_config.json.")
    if isinstance(base, Download) and found.base and _HUB_ID.fullmatch(found.base):
        # The owner may differ, since models are mirrored.
        ours, theirs = (repository.partition("/")[2].lower() for repository in (base.repository, found.base))
        if ours != theirs:
            raise UserError(
                f"The adapter {name} was made for {found.base}, not for {base.repository}. "
                f"To choose its base yourself, write the variant as MODEL+{name}."
            )
    return found.checkpoint
