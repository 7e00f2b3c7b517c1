"""`samemodel.audit`."""

import inspect
from collections.abc import Mapping
from os import PathLike
from typing import Any

from samemodel.auditing.assembly import audited
from samemodel.auditing.config import Names
from samemodel.auditing.options import Options
from samemodel.auditing.result import Verdict
from samemodel.inputs.tables import Source
from samemodel.progress import Progress, quiet
from samemodel.report.call import Call


def audit(
    reference: str | PathLike[str] | None = None,
    responses: Source | None = None,
    *,
    base_url: str | None = None,
    model: str | None = None,
    reference_url: str | None = None,
    reference_model: str | None = None,
    reference_key_env: str | None = None,
    reference_responses: Source | None = None,
    scorer: str | PathLike[str] | None = None,
    prompts: Source | None = None,
    column: str | None = None,
    response_column: str | None = None,
    where: Mapping[str, object] | Names = (),
    by: Names = (),
    n: int | None = None,
    choose_from: int | None = None,
    test: str | None = None,
    stop_early: bool = False,
    series: str | None = None,
    suspect: Names = (),
    precision: Names = (),
    reference_samples: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    temperature: float | None = None,
    top_k: int | None = None,
    top_p: float | None = None,
    min_p: float | None = None,
    max_tokens: int | None = None,
    api: str | None = None,
    system_prompt: str | None = None,
    template_date: str | None = None,
    dtype: str | None = None,
    device: str = "auto",
    trust_remote_code: bool = False,
    trust_pickle: bool = False,
    api_key_env: str | None = None,
    extra: Mapping[str, object] | str = "{}",
    concurrency: int = 4,
    timeout: float = 60,
    retries: int = 4,
    max_requests: int | None = None,
    collection: str | None = None,
    config_dir: Names = (),
    cache_dir: str | PathLike[str] = "results/cache",
    out: str | PathLike[str] | None = None,
    quote: bool = False,
    progress: Progress = quiet,
) -> Verdict:
    """Test whether some responses, or an endpoint's, come from the `reference` model or a trusted endpoint's.

    `responses` is a file, a list of rows or a DataFrame, with a prompt and its response in each row. Without
    it, `prompts` are sent to `model` at `base_url`. The keywords are the flags of `samemodel audit`. Only
    the cache is written, unless `out` names a folder. Raises UserError for what the caller can mend.

    With no reference, the providers in `responses` are compared with each other. Or, with `series`, an
    endpoint's days are compared with its first ones.

    >>> audit("HuggingFaceTB/SmolLM2-135M-Instruct", "responses.csv").verdict  # doctest: +SKIP
    'no-evidence'
    """
    options = options_of(**locals())
    with audited([options], str(options.call), progress) as verdict:
        return verdict


def options_of(**keywords: Any) -> Options:
    """From `audit`'s keywords, with its defaults for the rest."""
    (bound := inspect.signature(audit).bind(**keywords)).apply_defaults()
    return Options.of(Call.of("audit", audit, bound.arguments), bound.arguments)
