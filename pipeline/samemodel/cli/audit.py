"""samemodel audit"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import samemodel
from samemodel.choices import TRUSTED_SAMPLES
from samemodel.cli import TROUBLE
from samemodel.cli.arguments import new_parser
from samemodel.cli.model_flags import PER_ENDPOINT, Once, add_model_flags
from samemodel.cli.steps import shown
from samemodel.config.validate import DTYPES
from samemodel.decoding import TRUNCATIONS
from samemodel.exchange import ERRORS, SETTINGS
from samemodel.models.endpoint.access import Access
from samemodel.models.endpoint.request import APIS
from samemodel.report.call import flag

_TRUSTED = {"reference_url": "base_url", "reference_model": "model", "reference_key_env": "api_key_env"}
_OF_COLLECTING = {
    *("collect", "prompts", "column", "n", "seed", "reference_samples", "config_dir", "cache_dir"),
    *(*TRUNCATIONS, *SETTINGS, *(field.name for field in fields(Access))),
}
_STATUS = {"no-evidence": 0, "different": 3, None: TROUBLE}


def main(arguments: Sequence[str]) -> int:
    flags = vars((parser := _parser()).parse_args(arguments))
    as_json = flags.pop("json", False)
    targets = _targets(flags, parser)
    flags |= targets[0] if len(targets) == 1 else {}
    if "collect" in flags:
        if len(targets) > 1:
            parser.error("--collect asks one endpoint. Give each a command of its own")
        return _collect(_to_collect(flags, parser), as_json)
    has_reference = bool(flags.keys() & {"reference", "reference_url", "reference_responses"})
    if not (has_reference or targets[0] or "responses" in flags):
        parser.error("--reference is required, with --base-url or --responses")
    flags.setdefault("out", Path("results", "audits", f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"))
    if len(targets) > 1 and (has_reference or "series" in flags):
        return _each(targets, flags, as_json)
    return _one(targets, flags, as_json)


def _one(targets: list[dict[str, str]], flags: dict[str, Any], as_json: bool) -> int:
    """One verdict: on a lone target, or on several that are compared with each other."""
    from samemodel.auditing.several import audit_together
    from samemodel.report.audit.text import labelled

    with shown() as progress:
        if len(targets) > 1:
            verdict = audit_together(targets, **flags, progress=progress)
        else:
            verdict = samemodel.audit(**flags, progress=progress)
    saved = labelled("Saved", f"{flags['out'] / 'report.html'}, and the files beside it")
    print(json.dumps(verdict.to_dict(), indent=1) if as_json else "\n".join([str(verdict), *saved]))
    return _STATUS[verdict.verdict]


def _targets(flags: dict[str, Any], parser: argparse.ArgumentParser) -> list[dict[str, str]]:
    """Each file's or endpoint's own flags. The n-th key goes with the n-th address, so counts must agree."""
    files = [{"responses": file} for file in flags.pop("responses", ())]
    if len(files) > 1:
        if flags.keys() & set(PER_ENDPOINT):
            parser.error("give several --responses, or endpoints, but not both")
        return files
    flags |= files[0] if files else {}
    given = {name: flags.pop(name) for name in PER_ENDPOINT if name in flags}
    count = len(given.get("base_url", ())) or 1
    for name, values in given.items():
        if len(values) != count:
            blank = "" if name == "model" else " ('' for none)"
            parser.error(f"give {flag(name)} once for each --base-url, in order{blank}")
    if count > 1 and "model" not in given:
        parser.error("give --model once for each --base-url, in order")
    return [{name: x[i] for name, x in given.items() if x[i] or name == "model"} for i in range(count)]


def _to_collect(flags: dict[str, Any], parser: argparse.ArgumentParser) -> dict[str, Any]:
    """The flags, with the one endpoint that is asked under the audited endpoint's names."""
    if trusted := {own: flags.pop(name) for name, own in _TRUSTED.items() if name in flags}:
        if flags.keys() & _TRUSTED.values():
            parser.error(
                "--collect asks one endpoint. Give either --base-url, --model and --api-key-env, "
                "or --reference-url, --reference-model and --reference-key-env"
            )
        flags = {"reference_samples": TRUSTED_SAMPLES} | flags | trusted
    if "base_url" not in flags:
        parser.error("--collect needs --base-url or --reference-url")
    for name in flags.keys() - _OF_COLLECTING:
        parser.error(f"--collect only asks, so {flag(name)} would do nothing. Give it to the audit")
    return flags


def _each(targets: list[dict[str, str]], flags: dict[str, Any], as_json: bool) -> int:
    from samemodel.auditing.several import audit_each
    from samemodel.report.audit.text import as_table

    with shown() as progress:
        found = audit_each(targets, **flags, progress=progress)
    rows = [
        {"target": name, "verdict": None, "error": x} if isinstance(x, str) else x.to_dict()
        for name, x in found
    ]
    table = f"{as_table(found, flags.get('alpha', 0.05))}\nSaved: {flags['out']}, with a folder for each"
    print(json.dumps({"audits": rows}, indent=1) if as_json else table)
    return max(_STATUS[row["verdict"]] for row in rows)


def _collect(flags: dict[str, Any], as_json: bool) -> int:
    from samemodel.auditing.collect import collect
    from samemodel.auditing.options import asked_by
    from samemodel.auditing.sources.endpoint import Endpoint

    def given(*names: str) -> dict[str, Any]:
        return {name: flags[name] for name in names if name in flags}

    access = Access(**given(*(field.name for field in fields(Access)))).resolved()
    file, n = flags["collect"], flags.get("n")
    source = Endpoint(access, flags.get("prompts"), flags.get("column"), asked_by(flags), n)
    with shown() as progress:
        exchanges = collect(
            file, source, progress, n=n, **given("config_dir", "cache_dir", "seed", "reference_samples")
        )
        for reason, count in source.tally.set_aside.items():
            progress(f"Set aside: {count} {reason}.", None)
        missing = Counter(reply.error for reply in exchanges if reply.error)
        if missing["failed"]:
            progress(
                f"To try only the failed ones again, add --collection {source.journal.collection}.", None
            )
    count = len(exchanges) - missing.total()
    if as_json:
        print(json.dumps({"file": str(file), "n": count, "missing": missing}))
    else:
        print(f"{file} has {count} responses to {len(exchanges)} queries.")
        print(*(f"Missing: {times} {ERRORS[name]}.\n" for name, times in missing.items()), sep="", end="")
    return 0 if count else TROUBLE


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "audit",
        usage="%(prog)s [--reference MODEL] (--base-url URL --model NAME | --responses FILE) [OPTIONS]",
        epilog="With no reference, several --base-url or --responses, or one log's providers, are "
        "compared with each other; and --series compares an endpoint's days with its first ones. "
        "Exit status: 3 for a different model, 0 for no evidence of one, 2 for trouble or no verdict.",
    )
    parser.argument_default = argparse.SUPPRESS  # The defaults are the library's.
    add = parser.add_argument
    add("--reference", metavar="MODEL", help="the model that is claimed: a hub id or a folder")
    add(
        "--model",
        action="append",
        metavar="NAME",
        help="the endpoint's name for it, unless it serves only one",
    )
    add(
        "--responses",
        action="append",
        type=Path,
        metavar="FILE",
        help="prompts and responses, in place of an endpoint; may be repeated",
    )
    add(
        "--collect",
        type=Path,
        metavar="FILE",
        help="only query, and save a file for --responses or --reference-responses",
    )
    add(
        "--prompts",
        metavar="FILE",
        help="your own, or wildchat, chat (default), code or maths; a batch's input",
    )
    add("--column", metavar="NAME", help="the column of prompts, if it has no usual name")
    add("--response-column", metavar="NAME", help="the column of --responses that the model wrote")
    add(
        "--where",
        action="append",
        metavar="COLUMN=VALUE",
        help="only these rows of --responses; may be repeated",
    )
    add(
        "--by",
        action="append",
        metavar="COLUMN",
        help="test each of its values apart too; with no reference, compare them",
    )
    add("--out", type=Path, metavar="DIR", help="for the verdict and report (default: results/audits/TIME)")
    add("--quote", action="store_true", help="let the report quote prompts and responses")
    add(
        "--config-dir",
        action="append",
        metavar="DIR",
        help="a folder with your own tests, scores or variants",
    )

    add = parser.add_argument_group("without the weights, in place of --reference").add_argument
    add("--reference-url", action=Once, metavar="URL", help="an endpoint that you trust")
    add("--reference-model", action=Once, metavar="NAME", help="its name for the model")
    add("--reference-key-env", action=Once, metavar="NAME", help="the variable that holds its key")
    add("--reference-responses", type=Path, metavar="FILE", help="its saved replies")
    add("--scorer", metavar="MODEL", help="any small local model, to score both sides' text")

    add = parser.add_argument_group("the test").add_argument
    add("--stop-early", action="store_true", help="stop as soon as the evidence is in, or after n queries")
    add("--series", metavar="NAME", help="add a day to this running watch")
    add(
        "--test",
        metavar="NAME",
        help="rut: the paper's rank test; combined: it and a test of surprise; pit: those two with no random "
        "tie-break; lr: the likelihood-ratio test; tokens: whole responses, with no sampled references; "
        "near_ties: whether greedy replies lean toward a suspect; wording: two endpoints' replies, with no "
        "model; or one from --config-dir (default: pit; tokens at temperature 0; wording without the "
        "weights. A suspect adds lr, or at temperature 0 near_ties)",
    )
    add(
        "--suspect",
        action="extend",
        nargs="+",
        metavar="VARIANT",
        help="what may be served instead, such as int8, nf4 or a model; may be repeated",
    )
    add(
        "--precision",
        action="append",
        choices=DTYPES,
        help="a precision that lr takes for honest; may be repeated (replaces float32 and bfloat16)",
    )
    add("-n", "--n", type=int, help="prompts (default: 100, or all of --responses)")
    add(
        "--choose-from",
        type=int,
        metavar="N",
        help="at temperature 0, try N prompts on your machine, and send the n that say most of a suspect",
    )
    add(
        "--reference-samples",
        type=int,
        metavar="M",
        help=(
            "references for each prompt (default: 30, or 10 from --reference-url); "
            "with --collect or no reference, an endpoint's replies to each: 1, or 10 in a series"
        ),
    )
    add("--alpha", type=float, help="the rate of false alarms (default: 0.05)")
    add("--seed", type=int, help="for the prompts, references and permutations (default: 0)")
    add("--temperature", type=float, help="to ask at (default: 0.5), or of the rows that state none")
    add("--top-k", type=int, metavar="K", help="likewise (default: off)")
    add("--top-p", type=float, metavar="P", help="likewise (default: off)")
    add("--min-p", type=float, metavar="P", help="likewise (default: off)")
    add(
        "--max-tokens",
        "--max-new-tokens",
        type=int,
        metavar="N",
        help="to ask for (default: 30), or to read of a file's responses",
    )
    add("--api", choices=APIS, help="default: chat, or completions for a reference with no chat template")
    add("--system-prompt", metavar="TEXT", help="one that the responses were made under; it is not sent")
    add("--template-date", metavar="DATE", help="for a template that prints one (default: the queries' day)")
    add_model_flags(parser, several=True)
    return parser
