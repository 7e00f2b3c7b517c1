"""One trace, top to bottom, with the pipeline's own jobs and cache."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike
from pathlib import Path

import numpy as np

from samemodel.bundle import DATA, locate
from samemodel.config.compose import compose
from samemodel.config.names import require_known
from samemodel.config.schema import TrustConfig
from samemodel.config.validate import LEVEL, POSITIVE, require_range, validate
from samemodel.errors import Unavailable, UserError
from samemodel.inputs.files import read_prompts
from samemodel.inputs.model_lists import read_models
from samemodel.inputs.tables import Source
from samemodel.jobs.plan.first_tokens import ListedModels, plan_openings
from samemodel.jobs.running import Runner
from samemodel.jobs.specs.first_tokens import FirstTokens, Openings
from samemodel.jobs.specs.models import Download, weight_bytes
from samemodel.jobs.stages.token_files import prompts_of, read_tops
from samemodel.models.endpoint.access import Access
from samemodel.progress import Progress, quiet
from samemodel.report.call import Call
from samemodel.report.one_page import trace_page
from samemodel.stats.provenance import provenance_test
from samemodel.stats.provenance.selection import select_prompts
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import Top, encode
from samemodel.store import left_out
from samemodel.store.files import write_atomically
from samemodel.store.spec import ancestry
from samemodel.tracing import endpoint
from samemodel.tracing.result import Traced

Name = str | PathLike[str]
Models = Name | Sequence[Name]  # a list, or the file that holds one

_COSTLY_PROMPTS = 1000  # by default, where each is paid for or is the best of several
COMMON_PARENTS = DATA / "provenance" / "common_parents.txt"


def trace(
    model: Name,
    parents: Models = (),
    *,
    parent: Name | None = None,
    controls: Models = (),
    prompts: Source | None = None,
    column: str | None = None,
    n_prompts: int | None = None,
    k: int = 1,
    alpha: float = 0.05,
    tester: str = "weighted",
    skip_unusable: bool = False,
    dtype: str = "float32",
    device: str = "auto",
    trust_remote_code: bool = False,
    trust_pickle: bool = False,
    base_url: str | None = None,
    api_key_env: str | None = None,
    extra: Mapping[str, object] | str = "{}",
    concurrency: int = 4,
    timeout: float = 60,
    retries: int = 4,
    max_requests: int | None = None,
    collection: str | None = None,
    cache_dir: Name = "results/cache",
    out: Name | None = None,
    progress: Progress = quiet,
) -> Traced:
    """Name the one of `parents`, if any, from which `model` was derived.

    A model is a hub id or a folder; with `base_url`, `model` is its name at that endpoint. By default the
    parents are common base models. The keywords are the flags of `samemodel trace`.
    Raises UserError for what the caller can mend.

    >>> trace("distilbert/distilgpt2").parent  # doctest: +SKIP
    'openai-community/gpt2'
    """
    call = Call.of("trace", trace, locals())
    require_range("--alpha", alpha, LEVEL)
    require_range("--k", k, POSITIVE)
    require_known("tester", tester, TESTERS)
    if parent and parents:
        raise UserError("Give either --parents or --parent.")
    if not (parent or parents):
        parents, skip_unusable = COMMON_PARENTS, True
    config = replace(compose([]), dtype=dtype, cache_dir=str(cache_dir), models={})
    config.trust, config.compute.device = TrustConfig(trust_remote_code, trust_pickle), device
    validate(config)
    runner, candidates = Runner.of(config, progress), _names([parent] if parent else parents)
    listed = list(dict.fromkeys([*candidates, *_names(controls)]))
    usual = _COSTLY_PROMPTS if base_url or k > 1 else TESTERS[tester].prompts
    pool = _pool(prompts, column, n_prompts, k, usual, runner)

    child: FirstTokens | endpoint.RemoteModel
    if base_url:
        access = Access(
            base_url, str(model), api_key_env, extra, concurrency, timeout, retries, max_requests, collection
        )
        child = access.connect("completions", pool.count // k, runner.cache, progress)
        child.client.check()
    else:
        child = _plan_child(str(model), pool, runner)
    # A model agrees with itself on every prompt, which says nothing of where it came from.
    # An endpoint's name is only a claim, so the model of that name stays a candidate.
    names = [name for name in listed if base_url or locate(name).resolve() != locate(str(model)).resolve()]
    _require_rivals(names, candidates)
    # With no selection the child goes first, so that a broken one shows before the long wait.
    early = [child] if isinstance(child, FirstTokens) and k == 1 else []
    known, refused = _ask_known(names, pool, early, runner, skip_unusable, TESTERS[tester].top)
    _require_rivals(list(known), candidates)

    if k > 1:
        only = select_prompts(encode(map(_firsts, known.values())), np.arange(pool.count), k).tolist()
        pool = replace(pool, only=tuple(only))
        known = {name: [tokens[place] for place in only] for name, tokens in known.items()}
    answers: Sequence[str | None] = (
        _firsts(_ask(replace(child, prompts=pool), runner))
        if isinstance(child, FirstTokens)
        else endpoint.first_tokens(child, prompts_of(pool))
    )
    answered = [token is not None for token in answers]
    known = {name: list(compress(tokens, answered)) for name, tokens in known.items()}
    usable = {name: known[name] for name in candidates if name in known}
    result = provenance_test(list(compress(answers, answered)), usable, known, alpha=alpha, tester=tester)
    traced = Traced(
        child=child.label if isinstance(child, FirstTokens) else child.client.endpoint.title(),
        parent=result.parent,
        p_value=result.pvalue,
        similarity=result.similarity,
        candidates=tuple(usable),
        n_prompts=sum(answered),
        unanswered=answered.count(False),
        k=k,
        alpha=alpha,
        tester=tester,
        withheld=result.withheld,
        weights=result.weights,
        nearest_witness=_nearest_witness(result.parent, known),
        command=str(call),
        left_out={name: "It is the child itself." for name in listed if name not in names} | refused,
    )
    if out is not None:
        write_atomically(Path(out, "trace.json"), json.dumps(traced.to_dict(), indent=1))
        write_atomically(Path(out, "report.html"), trace_page(traced))
    return traced


def _firsts(tops: Sequence[Top]) -> list[str]:
    return [next(iter(top)) for top in tops]


def _nearest_witness(parent: str | None, known: Mapping[str, Sequence[Top]]) -> float | None:
    if parent is None:
        return None
    codes = dict(zip(known, encode(map(_firsts, known.values())), strict=True))
    return max(float((own == codes[parent]).mean()) for name, own in codes.items() if name != parent)


def _names(models: Models) -> list[str]:
    return read_models(locate(str(models))) if isinstance(models, str | PathLike) else list(map(str, models))


def _pool(
    prompts: Source | None, column: str | None, count: int | None, k: int, usual: int, runner: Runner
) -> Openings:
    """k prompts for each one that the child is asked."""
    if count is not None:
        require_range("--n-prompts", count, POSITIVE)
    if prompts is None or isinstance(prompts, str | PathLike):
        name = str(path := locate(str(prompts or DATA / "prompts" / "openings.txt")))
    else:
        name, path, column = "The given data", runner.save_prompts(read_prompts(prompts, column)), None
    size = count or (usual if prompts is None else None)
    pool = plan_openings(path, column, size and size * k)
    if pool.count < (needed := (count or 1) * k):
        raise UserError(
            f"{name} has {pool.count:,} distinct prompts, and {needed:,} are needed. "
            "Lower --n-prompts or --k, or give a larger file with --prompts."
        )
    return pool


def _plan_child(name: str, pool: Openings, runner: Runner) -> FirstTokens:
    found = runner.sources.look_up(name)
    spec = FirstTokens(weights=found.checkpoint, dtype=runner.config.dtype, prompts=pool, label=name)
    if not found.is_adapter:
        return spec
    if not found.base:
        raise UserError(f"{name} is an adapter that names no base model. Merge it into its base.")
    return replace(spec, weights=runner.sources.look_up(found.base).checkpoint, adapter=found.checkpoint)


def _ask_known(
    names: Sequence[str],
    pool: Openings,
    early: Sequence[FirstTokens],
    runner: Runner,
    skip_unusable: bool,
    top: int,
) -> tuple[dict[str, list[Top]], dict[str, str]]:
    """Each usable model's tokens, and why each other is not."""

    def check() -> None:
        # Without its true parent a child is apt to be given a sibling, so no model is dropped unasked.
        if refused and not skip_unusable:
            raise UserError("\n".join([*refused.values(), "Mend the list, or add --skip-unusable."]))

    specs, refused = ListedModels(runner.sources, pool, runner.config.dtype, top=top).plan_all(names)
    check()
    new = [x for x in ancestry([*early, *specs.values()], skip=runner.cache.has) if isinstance(x, Download)]
    if new:
        size = sum(weight_bytes(each.parameters, "float32") for each in new) / 1e9
        runner.progress(f"Models to download: {len(new)}, of up to {size:.1f} GB", 1)
    known = {}
    runner.fetch([*early, *specs.values()])
    for spec in early:
        _ask(spec, runner)
    for name, spec in specs.items():
        try:
            known[name] = _ask(spec, runner)
        except Unavailable as refusal:
            refused[name] = str(refusal)
            check()
    return known, refused


def _ask(spec: FirstTokens, runner: Runner) -> list[Top]:
    runner.make([spec], f"Querying {spec.label} on {len(spec.prompts.only) or spec.prompts.count:,} prompts")
    if cause := left_out.cause(runner.cache, spec):
        raise Unavailable(cause)
    return read_tops(spec, runner.context)


def _require_rivals(names: Sequence[str], candidates: Sequence[str]) -> None:
    if not set(names) & set(candidates):
        raise UserError("No candidate parent is left but the child itself, or none can be used. List others.")
    if len(names) < 2:
        raise UserError(
            f"{names[0]} has no model to be compared with, and a similarity alone means nothing. "
            "List unrelated base models with --controls."
        )
