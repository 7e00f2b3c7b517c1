"""The command to run next, when an audit has no verdict."""

from dataclasses import replace

from samemodel.auditing.config import QUERIES
from samemodel.auditing.result import Verdict
from samemodel.report.call import Call

_OF_A_FILE = ("column", "response_column", "where")


def next_command(verdict: Verdict, call: Call) -> str | None:
    causes, given = {finding.name for finding in verdict.findings if finding.explains}, call.given
    if not causes or causes & {"replays", "trusted_replays"}:  # More replies from a cache would not help.
        return None
    if verdict.rejects:  # A series' alarm is explained once, so only a single audit can say more.
        given = {name: value for name, value in given.items() if name != "series"}
    if "responses" in given and causes & {"untested", "missing"}:
        return str(
            Call("inspect", {name: given[name] for name in ("responses", *_OF_A_FILE) if name in given})
        )
    if "responses" in given and "n" in given:
        return str(replace(call, given={name: value for name, value in given.items() if name != "n"}))
    if "responses" in given and "reference_responses" not in given and "series" not in given:
        # An endpoint can be asked for more, at settings that are known.
        kept = {
            name: x for name, x in given.items() if name not in ("responses", "prompts", "by", *_OF_A_FILE)
        }
        return str(replace(call, given=kept | {"base_url": "URL", "model": "NAME"}))
    if (
        "base_url" in given
        and "series" not in given
        and not ("missing" in causes and "failed" in verdict.missing)
    ):
        fresh = {name: value for name, value in given.items() if name != "collection"}
        more = max(2 * verdict.usage.queries, QUERIES)
        return str(replace(call, given=fresh | {"n": more, "seed": verdict.settings.seed + 1}))
    return str(call)  # once there are more rows, or to ask the failed queries again
