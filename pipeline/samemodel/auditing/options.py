"""An audit's keywords, checked once. None is ever ignored: one that would change nothing is refused."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from samemodel.auditing.admission import require_known_beforehand
from samemodel.auditing.config import QUERIES, as_list
from samemodel.auditing.scorers.trusted_replies import COLLECTION
from samemodel.choices import TRUSTED_SAMPLES
from samemodel.config.schema import TrustConfig
from samemodel.decoding import TRUNCATIONS, Decoding
from samemodel.errors import UserError
from samemodel.exchange import SETTINGS, Exchange
from samemodel.inputs.files import PROMPT_COLUMNS
from samemodel.inputs.logs import Log
from samemodel.inputs.rows import column_key
from samemodel.inputs.tables import Source
from samemodel.models.endpoint.access import Access
from samemodel.report.call import Call, flag

REFERENCES = ("reference", "reference_url", "reference_responses")
_LIMITS = ("concurrency", "timeout", "retries", "max_requests")
_NEEDS = {
    "model": ("base_url",),
    "reference_model": ("reference_url",),
    "reference_key_env": ("reference_url",),
    "scorer": ("reference_url", "reference_responses"),
    "suspect": ("reference",),
    **dict.fromkeys(["precision", "choose_from"], ("suspect",)),
    **dict.fromkeys(["test", "stop_early"], REFERENCES),
    "response_column": ("responses", "reference_responses"),
    "where": ("responses",),
    **dict.fromkeys(["api_key_env", "extra", "collection"], ("base_url",)),
    **dict.fromkeys(_LIMITS, ("base_url", "reference_url")),
    **dict.fromkeys(["dtype", "device", "trust_remote_code", "trust_pickle"], ("reference", "scorer")),
    "template_date": ("reference", "scorer"),
}
_EXCLUDES = {"stop_early": ("series",), "series": ("collection",), "choose_from": ("responses",)}
_SAMPLED_ONLY = ("reference_samples", "precision")


@dataclass(frozen=True)
class Method:
    """The tests and their schedule."""

    test: str | None
    stop_early: bool
    series: str | None
    by: list[str]
    n: int | None
    choose_from: int | None  # so many prompts, of which the n most telling are sent


@dataclass(frozen=True)
class Options:
    call: Call
    asked: Exchange  # the settings that the flags give
    method: Method
    log: Log | None  # the responses, unless an endpoint is asked for them
    target: Access | None
    prompts: Source | None
    column: str | None
    trusted_log: Log | None
    trusted: Access | None
    config: Mapping[str, Any]  # the keywords of `configure`
    out: Path | None
    quote: bool

    @classmethod
    def of(cls, call: Call, keywords: Mapping[str, Any]) -> "Options":
        def given(*names: str) -> dict[str, Any]:
            return {name: keywords[name] for name in names}

        _check(call)
        asked = asked_by(keywords)
        by = [column_key(name) for name in as_list(keywords["by"])]
        require_known_beforehand([*by, *(condition.partition("=")[0] for condition in call.values("where"))])
        if set(by) & {*PROMPT_COLUMNS, "system_prompt"}:
            raise UserError("--by cannot take a prompt, which the report would show. Give each one a label.")
        log = target = trusted = trusted_log = None
        if keywords["responses"] is None:
            target = Access(**given("base_url", "model", "api_key_env", "extra", "collection", *_LIMITS))
            if set(by) - {"day", "provider"}:
                raise UserError("An endpoint's replies have only day and provider for --by.")
        else:
            columns = given("column", "response_column")
            log = Log(
                keywords["responses"], keywords["prompts"], **columns, where=call.values("where"), by=by
            )
        if keywords["reference_url"]:
            address = given("reference_url", "reference_model", "reference_key_env").values()
            trusted = Access(*address, **given(*_LIMITS), collection=COLLECTION)  # type: ignore[misc]
        elif keywords["reference_responses"] is not None:
            trusted_log = Log(
                keywords["reference_responses"], **given("response_column", *["column"] * bool(log))
            )
        samples, local = keywords["reference_samples"], keywords["reference"] or keywords["scorer"]
        config = given("config_dir", "n", "suspect", "precision", "alpha", "seed", "dtype", "device") | {
            "reference": str(local) if local else None,
            "reference_samples": _usual_samples(call) if samples is None else samples,
            "trust": TrustConfig(keywords["trust_remote_code"], keywords["trust_pickle"]),
            "cache_dir": str(keywords["cache_dir"]),
        }
        method = Method(**given("test", "stop_early", "series", "n", "choose_from"), by=by)
        if method.choose_from is not None and method.choose_from <= (n := method.n or QUERIES):
            raise UserError(
                f"--choose-from must be more than the {n} prompts that are sent. Raise it, or lower -n."
            )
        out = None if keywords["out"] is None else Path(keywords["out"])
        return cls(
            call,
            asked,
            method,
            log,
            target,
            keywords["prompts"],
            keywords["column"],
            trusted_log,
            trusted,
            config,
            out,
            keywords["quote"],
        )

    @property
    def has_reference(self) -> bool:
        return bool(self.call.given.keys() & set(REFERENCES))

    @property
    def implies_ranks(self) -> bool:
        """Whether a flag would lose its use, or a series its evidence so far, with the test of tokens."""
        return bool(self.call.given.keys() & {*_SAMPLED_ONLY, "suspect", "series"})

    def require_unsampled(self) -> None:
        for name in self.call.given.keys() & set(_SAMPLED_ONLY):
            raise UserError(f"The test of tokens samples no references. Leave out {flag(name)}.")


def asked_by(keywords: Mapping[str, Any]) -> Exchange:
    """The settings that the flags give."""
    truncation = {name: keywords[name] for name in TRUNCATIONS if keywords.get(name) is not None}
    try:
        decoding = Decoding.of(truncation)
    except ValueError as error:
        raise UserError(f"{error}.") from None
    settings: dict[str, Any] = {name: keywords.get(name) for name in SETTINGS}
    return Exchange("", **settings, decoding=decoding, stated=frozenset(truncation))


def _usual_samples(call: Call) -> int:
    given = call.given.keys()
    if given & {"reference", "reference_responses"}:
        return 30
    return TRUSTED_SAMPLES if given & {"reference_url", "series"} else 1


def _check(call: Call) -> None:
    given = call.given.keys()
    if len(given & set(REFERENCES)) > 1:
        raise UserError("Give one of --reference, --reference-url and --reference-responses.")
    if len(given & {"responses", "base_url"}) != 1:
        raise UserError("Give either --base-url and --model, or --responses.")
    for name in given:
        if name in _NEEDS and not given & set(_NEEDS[name]):
            raise UserError(f"{flag(name)} needs {' or '.join(map(flag, _NEEDS[name]))}.")
        for other in given & set(_EXCLUDES.get(name, ())):
            raise UserError(f"{flag(name)} does not go with {flag(other)}. Leave one out.")
    weights, target, trusted = (
        call.as_text(name) for name in ("reference", "responses", "reference_responses")
    )
    if weights and Path(weights).is_file():
        raise UserError(
            f"--reference takes a model, and {weights} is a file. For replies, use --reference-responses."
        )
    if target and trusted and Path(target).is_file() and Path(target).resolve() == Path(trusted).resolve():
        raise UserError(f"{target} would be compared with itself. Name another file on one side.")
    if given >= {"series", "responses", "n"}:
        raise UserError("A series takes every new row of --responses. Leave out -n.")
    if "responses" in given and not given & set(REFERENCES):
        for name in given & {"n", "reference_samples"}:
            raise UserError(f"With no reference, every row of --responses is used. Leave out {flag(name)}.")
