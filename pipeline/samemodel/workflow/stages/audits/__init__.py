"""Run `samemodel.audit`, as a user would, on each of some blocks of prompts. Every audit is counted."""

import inspect
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from samemodel.auditing.api import audit
from samemodel.auditing.result import Verdict
from samemodel.config.names import require_known
from samemodel.jobs.context import Context
from samemodel.jobs.specs.responses import Block, Generate
from samemodel.jobs.stages.frames import write_tables
from samemodel.jobs.stages.responses import read_responses, sampled_prompts
from samemodel.workflow.specs.audits import Audits
from samemodel.workflow.stages.audits.servers import serving

_PLANNED = {"reference", "responses", "prompts", "base_url", "model", "seed", "cache_dir", "collection"}
_OPTIONS = sorted(inspect.signature(audit).parameters.keys() - _PLANNED - {"progress"})


def run(spec: Audits, out: Path, context: Context) -> None:
    runtime, rows, options = context.runtime, [], json.loads(spec.options)
    for option in options:
        require_known(f"option of the audits {spec.label}", option, _OPTIONS)
    options |= {
        "reference": context.open(spec.reference.weights),
        "dtype": options.get("dtype", spec.reference.dtype),
        "cache_dir": runtime.cache_dir,
        "device": runtime.device,
        "trust_remote_code": runtime.remote_code,
        "trust_pickle": runtime.pickle,
    }
    with ExitStack() as stack:
        if spec.server:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=out)))
            options |= stack.enter_context(serving(spec.server, spec.reference, folder, context))
            options["collection"] = folder.name  # An earlier server may have had this port, and this name.
            targets = [{"prompts": _prompts(block, context)} for block in spec.blocks]
        else:
            # A log is taken whole. Asking for n rows would fail if one of them were set aside.
            options |= {"n": None, "template_date": spec.reference.date}
            targets = [{"responses": _log(responses, context)} for responses in spec.responses]
        for block, target in zip(spec.blocks, targets, strict=True):
            rows.append({"first_prompt": block.start} | _row(audit(**options, **target, seed=block.start)))
            context.progress(len(rows) / len(targets))
    write_tables(out, audits=pd.DataFrame(rows))


def _prompts(block: Block, context: Context) -> pd.DataFrame:
    return pd.DataFrame({"prompt": sampled_prompts(context.open(block.sample))[block.start : block.stop]})


def _log(responses: Generate, context: Context) -> pd.DataFrame:
    """Text alone. It states only the settings that the options do."""
    return read_responses(context.open(responses), ["prompt", "raw"]).rename(columns={"raw": "response"})


def _row(found: Verdict) -> dict[str, Any]:
    leans = found.details.leans.values() if found.details else ()
    lean = max(leans, key=lambda lean: lean.value, default=None)
    return {
        "verdict": found.verdict or "no-verdict",
        "p_value": found.p_value,
        "tests": ", ".join(f"{name} {part.p_value:.3g}" for name, part in found.tests.items()),
        "tested": found.n,
        "flips": lean and lean.flips,
        "lean": lean and lean.value,
        "tool_calls": found.details and found.details.tool_calls,
        "findings": " ".join(finding.name for finding in found.findings),
        "named_settings": " ".join(
            f"{name}={value}" for finding in found.findings for name, value in finding.settings.items()
        ),
    }
