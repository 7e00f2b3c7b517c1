"""One query at a time, on the `openai` client, whose retries back off and honour Retry-After."""

import json
import re
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import openai

from samemodel.decoding import TRUNCATIONS
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.inputs.completions import FILTER, joined_stream, read_completion
from samemodel.models.endpoint import effort
from samemodel.models.endpoint.optional import OPTIONAL, after_refusal, left_out, named_in
from samemodel.models.endpoint.request import Endpoint, Request
from samemodel.models.endpoint.servers import Server, server_behind, server_listing
from samemodel.models.endpoint.transport import BoundedClient

_CONNECT_SECONDS = 5
_SAID = (
    "response",
    "reasoning",
    "tool_calls",
    "logprobs",
    "finish_reason",
    "model",
    "provider",
    "system_fingerprint",
)
_PATHS = {"chat": "chat/completions", "completions": "completions"}
_GRACE_SECONDS = 2  # after Ctrl-C, for the replies in flight, which are paid for
_Refusal = openai.BadRequestError | openai.UnprocessableEntityError


class BudgetSpent(UserError, openai.OpenAIError):
    """The client does not retry its own kind of error."""


class Client:
    def __init__(self, endpoint: Endpoint, budget: int):
        self.endpoint, self.budget = endpoint, budget
        self.sent = 0  # requests, retries included
        self.faults: Counter[str] = Counter()  # of single requests
        self.optional: dict[str, Any] = dict(OPTIONAL)  # what the endpoint has not refused
        self.proven = False  # it has taken a query as it is now sent
        self.server: Server | None = None  # if it says what it is
        self.models: list[str] | None = None  # those that it lists, once it has been asked
        self._takes_arguments: bool | None = None  # for its chat template, once it has shown that
        self._taken: set[tuple[str, float]] = set()  # the truncations' values in requests that it answered
        self.last_failure = ""
        self._key, self._counting = endpoint.api_key(), threading.Lock()
        self._headers: dict[str, Any] = {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}
        base, _, version = endpoint.base_url.partition("?api-version=")
        if version and self._key:  # Azure
            self._headers |= {"api-key": self._key}
        self._http = _Client(self, endpoint.timeout)
        self._openai = _OpenAI(
            base_url=base,
            default_query={"api-version": version} if version else None,
            api_key=self._key or "none",
            timeout=openai.Timeout(endpoint.timeout, connect=_CONNECT_SECONDS),
            max_retries=endpoint.retries,
            http_client=self._http,
        )

    def stop(self) -> None:
        """Send nothing more, and soon give up on what was sent."""
        self.budget, self._http.stop_at = 0, time.monotonic() + _GRACE_SECONDS

    def check(self) -> None:
        """Find a wrong address or key at no cost. Many servers list no models, so nothing else counts."""
        try:
            self._list_models()
        except openai.AuthenticationError as error:
            raise self._fatal(error) from None
        except openai.APIError as error:
            if type(error.__cause__).__name__.startswith("Connect"):
                raise UserError(
                    f"Cannot connect to {self.endpoint.base_url}: {self._describe(error)}. Check the URL."
                ) from None

    def unset(self, request: Request) -> set[str]:
        """The settings of a `Decoding` that may be at the server's defaults: unsent, refused or ignored."""
        return left_out(request.body("", self.optional)) | (self.server.ignores if self.server else set())

    def recognise(self, server: Server | None) -> bool:
        """Send from now on what this server understands. False if that is nothing new."""
        if server is None or server == self.server:
            return False
        more = {**server.fields, **(server.chat_fields if self.endpoint.api == "chat" else {})}
        self.server, self.optional = server, more | self.optional
        return True

    def ask(self, request: Request, query: Exchange) -> Exchange:
        """A refusal or a blank is never asked again: that would select among the responses."""
        if self.models is None:
            with suppress(openai.APIError):  # The query itself will show what is wrong.
                self._list_models()
        self._require_heeded(request)
        optional = self.optional
        body = request.body(query.prompt, optional | ({"seed": query.seed} if "seed" in optional else {}))
        if self._takes_arguments is False and effort.has_copy(body):
            del body[effort.ARGUMENTS]
        try:
            text = self._openai.post(
                _PATHS[self.endpoint.api], cast_to=str, body=body, options=self._options()
            )
        except openai.APIError as error:
            if isinstance(error, _Refusal) and self._drop_refused(error, request, optional, body):
                with self._counting:  # Our own question of what it takes is no fault of the endpoint's.
                    self.faults -= Counter([f"HTTP {error.status_code}"])
                return self.ask(request, query)
            reply = replace(query, error=self._classify(error))
            self.last_failure = self._describe(error)
        else:
            reply = read_completion(query, _parse(text))
            if not self.proven and self.recognise(server_behind(reply)):
                return self.ask(request, query)  # Whatever its text, it was not asked as the rest will be.
            self.proven = True
            if effort.ARGUMENTS in body:
                self._takes_arguments = True
            self._taken |= {(name, body[name]) for name in TRUNCATIONS if name in body}
        said: dict[str, Any] = {name: self._redact(x) for name in _SAID if (x := getattr(reply, name))}
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return replace(reply, **said, seed=body.get("seed"), endpoint=self.endpoint.title(), received=now)

    def _list_models(self) -> None:
        self.models = []
        options = self._options(max_retries=0, timeout=_CONNECT_SECONDS)
        listing = _parse(self._openai.get("models", cast_to=str, options=options))
        entries = listing.get("data") if isinstance(listing, dict) else listing
        entries = [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
        self.models = [self._redact(entry["id"]) for entry in entries if isinstance(entry.get("id"), str)]
        self.recognise(server_listing([str(entry.get("owned_by")) for entry in entries]))

    def _require_heeded(self, request: Request) -> None:
        if self.server and (ignored := sorted(self.server.ignores & request.truncation.keys())):
            raise UserError(
                f"{self.endpoint.base_url} is {self.server.name}'s OpenAI API, which ignores "
                f"{' and '.join(ignored)}. Leave that out, or ask another server."
            )

    def _options(self, **options: Any) -> Any:
        return {"headers": self._headers, **options}

    def spend(self, request: Any) -> None:
        if request.method == "POST":
            with self._counting:
                if self.sent >= self.budget:
                    raise BudgetSpent(
                        f"The budget of {self.budget} requests is spent. "
                        "The replies so far are kept; the same command goes on from them."
                    )
                self.sent += 1

    def inspect(self, response: Any) -> None:
        """A 200 that holds an error, or no completion, is a bad gateway: the client then retries it."""
        if response.request.method != "POST":
            return
        fault = f"HTTP {response.status_code}"
        if response.is_success:
            if read_completion(Exchange(""), _parse(response.text)).error != "failed":
                return
            response.status_code, fault = 502, "an error or no completion inside a 200"
            response.extensions["fault"] = fault
        with self._counting:
            self.faults[fault] += 1

    def _drop_refused(
        self, error: _Refusal, request: Request, optional: dict[str, Any], body: Mapping[str, Any]
    ) -> bool:
        """Leave out from now on what this refusal blames, if the query can do without it."""
        said = error.response.text
        untried = [name for name in TRUNCATIONS if name in body and (name, body[name]) not in self._taken]
        if self.proven:  # Then the prompt is to blame, unless a value is named that it never took.
            optional = {name: optional[name] for name in untried if name in optional}
        if not named_in(said, optional):
            if effort.ARGUMENTS in said and effort.has_copy(body) and not self._takes_arguments:
                self._takes_arguments = False
                return True
            for name in named_in(said, [name for name in untried if name in request.truncation]):
                refusal = f"{self.endpoint.title()} refuses {name} {body[name]}"
                raise UserError(f"{refusal}: {self._describe(error)}") from None
            if self.proven:
                return False
        if (rest := after_refusal(optional, said)) is None:
            return False
        self.optional = {name: x for name, x in self.optional.items() if name not in optional} | rest
        return True

    def _classify(self, error: openai.APIError) -> str:
        status = getattr(error, "status_code", 500)
        if status >= 500 or status in (408, 409, 429):
            return "failed"
        if status in (400, 403, 422, 451) and FILTER.search(self._describe(error, limit=None)):
            return "filtered"
        if self.proven and status in (400, 413, 422):
            return "rejected"
        raise self._fatal(error) from None

    def _fatal(self, error: Any) -> UserError:
        endpoint = self.endpoint
        key = (
            f"Check the key in {endpoint.key_variable}."
            if self._key
            else "No key was sent: name its variable."
        )
        advice = {401: key, 402: "Check your credit.", 403: key}.get(
            error.status_code,
            f"Check the model's name ({endpoint.model}), the base URL, which often ends in /v1, "
            f"and that it serves {_PATHS[endpoint.api]}.",
        )
        return UserError(f"{endpoint.base_url} answered {self._describe(error)}\n{advice}")

    def _describe(self, error: openai.APIError, limit: int | None = 300) -> str:
        if isinstance(error, openai.APIStatusError):
            status = error.response.extensions.get("fault") or f"HTTP {error.status_code}"
            text = f"{status}: {error.response.text}"
        else:
            text = str(error.__cause__ or "") or error.message
        return "".join(c if c.isprintable() else " " for c in self._redact(text)[:limit]).strip()

    def _redact(self, text: str) -> str:
        """Servers echo keys. A placeholder such as EMPTY is no secret, and could be a response's own word."""
        if not self._key or len(self._key) < 8:
            return text
        # Each character as it is, or escaped for JSON, a URL or HTML.
        forms = r"(?:\\*{0}|(?i:\\+u00{1:02x}|%{1:02x}|&#x0*{1:x};|&#0*{1};))"
        return re.sub("".join(forms.format(re.escape(c), ord(c)) for c in self._key), "[key]", text)


class _OpenAI(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        """None from the environment: what OPENAI_CUSTOM_HEADERS and its like hold is for another host."""
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
            **self.platform_headers(),
        }


class _Client(BoundedClient):
    """Every attempt passes through here, the `openai` client's retries too."""

    def __init__(self, owner: Client, seconds: float):
        super().__init__(seconds)
        self._owner = owner

    def send(self, request: Any, **options: Any) -> Any:
        self._owner.spend(request)
        self._owner.inspect(response := super().send(request))
        return response


def _parse(body: str) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return joined_stream(body)  # Some gateways stream whatever they are told.
