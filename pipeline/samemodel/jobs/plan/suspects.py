"""The jobs that the likelihood-ratio test needs beside a pool's."""

from collections.abc import Sequence
from dataclasses import replace

from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.plan.variants import Variant, plan_variant
from samemodel.jobs.specs.models import BuildVariant, Model
from samemodel.jobs.specs.responses import Generate, Score
from samemodel.jobs.specs.suspects import BySuspect, Scored, ScoreSuspect, Suspect, SuspectScores


def plan_suspects(reference: str, config: Config, sources: Sources) -> list[Variant]:
    """A trained suspect is its last epoch."""
    if not config.lr.suspects:
        raise UserError(
            "A test such as lr or near_ties needs a suspect. Name some, as in lr.suspects=[int8,nf4]."
        )
    suspects = [
        plan_variant(name, reference, config, sources)[-1] for name in dict.fromkeys(config.lr.suspects)
    ]
    if truncated := [suspect.name for suspect in suspects if suspect.decoding]:
        raise UserError(
            f"The lr test cannot score under top-p, which the suspect {truncated[0]} has. Remove it."
        )
    return suspects


def plan_suspect_scores(
    variants: Sequence[Variant], references: Sequence[Generate], targets: Sequence[Score], config: Config
) -> SuspectScores:
    settings, first = config.lr, references[0]
    width = min(settings.references + 1, first.count)  # In a trial, one of them is the honest response.
    models = [_as_served(variant.model, first.model) for variant in variants]
    suspects = [
        Suspect(
            model=as_scorer(variant, first.model), temperature=variant.temperature(config), name=variant.name
        )
        for variant in variants
    ]

    def sampled(model: Model, temperature: float, count: int, label: str) -> list[Score]:
        # Their stream is their own, or a variant with these settings would repeat them.
        spec = replace(first, model=model, temperature=temperature, count=count, is_reference=False)
        spec = replace(spec, stream=f"lr{first.stream}", label=label)
        return [
            Score(target=replace(spec, block=reference.block), reference=reference)
            for reference in references
        ]

    def scored(blocks: Sequence[Scored], count: int, by: Sequence[Suspect] = suspects) -> BySuspect:
        return tuple(
            tuple(ScoreSuspect(responses=block, count=count, suspect=one) for block in blocks) for one in by
        )

    others = [
        sampled(replace(first.model, dtype=dtype), first.temperature, width, f"the {dtype} null")
        for dtype in dict.fromkeys(settings.precisions)
        if dtype != first.model.dtype
    ]
    count = settings.suspect_samples
    return SuspectScores(
        names=tuple(suspect.name for suspect in suspects),
        nulls=(scored(references, width), *(scored(blocks, width) for blocks in others)),
        own=tuple(
            scored(sampled(model, one.temperature, count, f"the suspect {one.name}"), count, [one])[0]
            for model, one in zip(models, suspects, strict=True)
        ),
        targets=scored(targets, min(settings.responses, targets[0].target.count)) if targets else (),
        clip=settings.clip,
    )


def as_scorer(suspect: Variant, reference: Model) -> Model:
    """Quantized weights score in the reference's precision, so that they hold none of an honest rounding."""
    model = _as_served(suspect.model, reference)
    return replace(model, dtype=reference.dtype) if isinstance(model.weights, BuildVariant) else model


def for_near_ties(suspect: Variant) -> Variant:
    """Weights that were quantized from bfloat16 would share their first rounding with an honest server's."""
    if not isinstance(weights := suspect.model.weights, BuildVariant):
        return suspect
    return replace(suspect, model=replace(suspect.model, weights=replace(weights, dtype="float32")))


def _as_served(suspect: Model, reference: Model) -> Model:
    """An audit's reference may have a date, a system prompt or no chat template. So has a substitute."""
    prompt = suspect.system_prompt or reference.system_prompt
    return replace(suspect, date=reference.date, chat=reference.chat, system_prompt=prompt)
