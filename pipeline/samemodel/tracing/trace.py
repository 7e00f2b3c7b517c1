"""One trace, top to bottom."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from samemodel.choices import EVIDENCE
from samemodel.config.names import require_known
from samemodel.config.schema import TrustConfig
from samemodel.config.validate import LEVEL, POSITIVE, require_range
from samemodel.errors import UserError
from samemodel.inputs.tables import Source
from samemodel.jobs.specs.first_tokens import FirstTokens
from samemodel.jobs.stages.token_files import prompts_of
from samemodel.models.endpoint.access import Access
from samemodel.progress import Progress, quiet
from samemodel.report.call import Call
from samemodel.report.one_page import trace_page
from samemodel.stats.provenance import provenance_test
from samemodel.stats.provenance.selection import select_prompts
from samemodel.stats.provenance.testers import TESTERS
from samemodel.stats.provenance.tokens import encode
from samemodel.store.files import write_atomically
from samemodel.tracing import endpoint
from samemodel.tracing.asking import Asker, Models, Name, Observed, names_of, new_runner, plan_prompts
from samemodel.tracing.lineup import Lineup
from samemodel.tracing.result import Traced

_COSTLY_PROMPTS = 1000  # by default, where each is paid for or is the best of several


def trace(
    model: Name,
    parents: Models = (),
    *,
    parent: Name | None = None,
    controls: Models = (),
    fingerprints: Name | None = None,
    evidence: str = "all",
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
    parents are common base models, whose fingerprints ship with samemodel. The keywords are the flags of
    `samemodel trace`. Raises UserError for what the caller can mend.

    >>> trace("distilbert/distilgpt2").parent  # doctest: +SKIP
    'openai-community/gpt2'
    """
    call = Call.of("trace", trace, locals())
    require_range("--alpha", alpha, LEVEL)
    require_range("--k", k, POSITIVE)
    require_known("tester", tester, TESTERS)
    require_known("kind of evidence", evidence, EVIDENCE)
    if parent and parents:
        raise UserError("Give either --parents or --parent.")
    runner = new_runner(dtype, device, TrustConfig(trust_remote_code, trust_pickle), cache_dir, progress)
    usual = _COSTLY_PROMPTS if base_url or k > 1 else TESTERS[tester].prompts
    pool = plan_prompts(prompts, column, n_prompts, k, usual, runner)
    suspects = names_of([parent] if parent else parents)
    asker = Asker(runner, pool, evidence == "all" and not base_url, skip_unusable or not suspects)

    child: FirstTokens | endpoint.RemoteModel
    if base_url:
        access = Access(
            base_url, str(model), api_key_env, extra, concurrency, timeout, retries, max_requests, collection
        )
        child = access.connect("completions", pool.count // k, runner.cache, progress)
        child.client.check()
    else:
        child = asker.plan_child(str(model))
    # An endpoint's name is only a claim, so the model of that name stays a candidate.
    itself = None if base_url else str(model)
    lineup = Lineup.of(suspects, names_of(controls), fingerprints, prompts_of(pool), itself)
    specs = asker.plan_listed(lineup.to_run, TESTERS[tester].top).values()
    # With no selection the child goes first, so that a broken one shows before the long wait.
    early = [child] if isinstance(child, FirstTokens) and k == 1 else []
    asker.fetch([*early, *specs])
    for spec in early:
        asker.ask(spec)
    known = lineup.complete(asker.ask_listed(specs))

    if k > 1:
        codes = encode(observed.firsts for observed in known.values())
        only = select_prompts(codes, np.arange(pool.count), k).tolist()
        pool = replace(pool, only=tuple(only))
        known = {name: observed.on(only) for name, observed in known.items()}
    answers: Sequence[str | None]
    if isinstance(child, FirstTokens):
        observed = asker.ask(replace(child, prompts=pool))
        title, answers, sketch = child.label, observed.firsts, observed.sketch
    else:
        title, sketch = child.client.endpoint.title(), None
        answers = endpoint.first_tokens(child, prompts_of(pool))
    answered = [place for place, token in enumerate(answers) if token is not None]
    known = {name: observed.on(answered) for name, observed in known.items()}

    candidates = [name for name in lineup.candidates if name in known]
    result = provenance_test(
        [answers[place] for place in answered],
        {name: known[name].tops for name in candidates},
        {name: observed.tops for name, observed in known.items()},
        alpha=alpha,
        tester=tester,
        child_sketch=sketch,
        sketches={name: observed.sketch for name, observed in known.items() if observed.sketch},
    )
    traced = Traced(
        child=title,
        parent=result.parent,
        p_value=result.pvalue,
        similarity=result.similarity,
        candidates=tuple(candidates),
        n_prompts=len(answered),
        unanswered=len(answers) - len(answered),
        k=k,
        alpha=alpha,
        tester=tester,
        withheld=result.withheld,
        weights=result.weights,
        nearest_witness=_nearest_witness(result.parent, known),
        evidence=result.evidence,
        family=result.family,
        outputs_parent=result.outputs_parent,
        correlation=result.correlation,
        kin=result.kin,
        fingerprints={name: found.origin.revision for name, found in lineup.stored.items() if name in known},
        command=str(call),
        left_out=lineup.left_out | asker.refused,
    )
    if out is not None:
        write_atomically(Path(out, "trace.json"), json.dumps(traced.to_dict(), indent=1))
        write_atomically(Path(out, "report.html"), trace_page(traced))
    return traced


def _nearest_witness(parent: str | None, known: Mapping[str, Observed]) -> float | None:
    if parent is None:
        return None
    return max(known[parent].similarity(other) for name, other in known.items() if name != parent)
