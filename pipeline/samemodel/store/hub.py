"""Asking the hub what a model or data set holds, within its rate limit."""

import json
import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from samemodel.errors import Unavailable, UserError

log = logging.getLogger(__name__)

Kind = Literal["model", "dataset"]
REFUSALS = (401, 403, 404, 410, 451)  # HTTP statuses that mean no, not "try again"

_WAITS, _WINDOW_SECONDS = 5, 300  # for one call; the hub counts calls in windows of five minutes
_CONVERTER = "SFconvertbot"  # the hub's own, which offers pickled weights as safetensors in a pull request


@dataclass(frozen=True)
class Revision:
    commit: str
    files: list[str]  # of a model, at its top level
    parameters: int | None = None
    base: str | None = None  # what an adapter says that it was made for


def adapter_base(config: Path) -> str | None:
    try:
        return json.loads(config.read_bytes()).get("base_model_name_or_path")
    except ValueError:
        raise Unavailable(f"{config} is not valid JSON.") from None


def look_up(kind: Kind, repository: str, revision: str | None) -> Revision:
    """A revision that is a date means the last commit before that day."""
    from huggingface_hub import HfApi, errors  # A run whose revisions are locked need not wait for this.

    api = HfApi()
    try:
        info = _info(api, kind, repository, revision)
        if getattr(info, "gated", False):
            _patiently(lambda: api.auth_check(repository, repo_type=kind))
        files, base = _files(info), None
        if "adapter_config.json" in files:
            base = adapter_base(
                Path(api.hf_hub_download(repository, "adapter_config.json", revision=info.sha))
            )
    except errors.GatedRepoError:
        raise Unavailable(
            f"The {kind} {repository} is gated. Ask for access on its hub page, then run `hf auth login`."
        ) from None
    except errors.RevisionNotFoundError:
        raise Unavailable(f"The {kind} {repository} has no revision {revision!r}.") from None
    except errors.HFValidationError:
        raise Unavailable(f"{repository!r} is neither a folder nor a hub id such as owner/name.") from None
    except Exception as error:  # The HTTP library's errors share no base class with the hub's.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in REFUSALS:
            raise Unavailable(
                f"The {kind} {repository} is not a folder, and the hub does not have it or refuses it "
                f"(HTTP {status}). Check the name; if it is gated, get access and run `hf auth login`."
            ) from None
        raise UserError(
            f"Cannot reach the hub to look up {repository} ({status or type(error).__name__}). "
            "Try again, or run `samemodel prefetch` where there is a network."
        ) from None
    weights = getattr(info, "safetensors", None)
    return Revision(str(info.sha), files if kind == "model" else [], weights.total if weights else None, base)


def _info(api: Any, kind: Kind, repository: str, revision: str | None) -> Any:
    def ask(at: str | None) -> Any:
        return _patiently(lambda: api.repo_info(repository, repo_type=kind, revision=at, timeout=30))

    def commits(at: str | None) -> list[Any]:
        return _patiently(lambda: api.list_repo_commits(repository, repo_type=kind, revision=at))

    day = revision if re.fullmatch(r"\d{4}-\d\d-\d\d", revision or "") else None
    info = ask(None if day else revision)
    if day and info.last_modified and str(info.last_modified) > day:
        earlier = [commit.commit_id for commit in commits(None) if str(commit.created_at) < day]
        info = ask(earlier[0]) if earlier else info
    files = _files(info)
    if "pytorch_model" in " ".join(files) and not any(name.endswith(".safetensors") for name in files):
        with suppress(OSError, KeyError):  # A mirror may have no pull requests.
            offers = _patiently(lambda: list(api.get_repo_discussions(repository, author=_CONVERTER)))
            for offer in (x for x in offers if x.is_pull_request and x.author == _CONVERTER):
                if [commit.commit_id for commit in commits(offer.git_reference)[1:2]] == [info.sha]:
                    return ask(offer.git_reference)
    return info


def _files(info: Any) -> list[str]:
    return [file.rfilename for file in info.siblings or [] if "/" not in file.rfilename]


def _patiently(call: Callable[[], Any]) -> Any:
    from huggingface_hub.errors import HfHubHTTPError

    for _ in range(_WAITS):
        try:
            return call()
        except HfHubHTTPError as error:
            if error.response.status_code != 429:
                raise
            headers = error.response.headers
            said = re.search(r"\bt=(\d+)", f"{headers.get('RateLimit')};t={headers.get('Retry-After')}")
            seconds = min(int(said[1]) if said else _WINDOW_SECONDS, _WINDOW_SECONDS) + 1
            log.warning("The hub's rate limit is reached. Waiting %d s.", seconds)
            time.sleep(seconds)
    return call()
