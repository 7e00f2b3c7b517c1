"""A call of the library, as the command that repeats it."""

import inspect
import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

_LOCAL = ("progress", "out", "cache_dir")  # They say nothing of the test.
_OF_AN_ENDPOINT = ("api_key_env", "extra")  # Only an endpoint checks that these hold no key.
_POSITIONAL = (("trace", "model"), ("fingerprint", "models"), ("inspect", "responses"))
_REPEATED = ("where", "by", "suspect", "precision", "config_dir")


@dataclass(frozen=True)
class Call:
    command: str
    given: Mapping[str, Any]  # the keywords that are not at their defaults

    @classmethod
    def of(cls, command: str, function: Callable[..., object], arguments: Mapping[str, Any]) -> "Call":
        defaults = {
            name: parameter.default for name, parameter in inspect.signature(function).parameters.items()
        }
        given = {name: arguments[name] for name in defaults if name not in _LOCAL}
        return cls(command, {name: x for name, x in given.items() if not _is_default(x, defaults[name])})

    def as_text(self, name: str) -> str | None:
        """Rows and data frames have no name, so they stand as FILE."""
        value = self.given.get(name)
        if name == "extra" and isinstance(value, Mapping):
            return json.dumps(dict(value))
        if value is None:
            return None
        return str(value) if isinstance(value, str | PathLike | float | int) else "FILE"

    def values(self, name: str) -> list[str]:
        """Of a flag that may be repeated."""
        value = self.given.get(name, ())
        if isinstance(value, Mapping):
            return [f"{key}={wanted}" for key, wanted in value.items()]
        return [str(value)] if isinstance(value, str | PathLike) else list(map(str, value))

    def __str__(self) -> str:
        return shlex.join(["samemodel", self.command, *self._words()])

    def _words(self) -> Iterator[str]:
        for name, value in self.given.items():
            if name in _OF_AN_ENDPOINT and "base_url" not in self.given:
                continue
            if (self.command, name) in _POSITIONAL or value is True:
                yield flag(name) if value is True else str(self.as_text(name))
            else:
                for text in self.values(name) if name in _REPEATED else [str(self.as_text(name))]:
                    yield from [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]


def flag(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')}"


def _is_default(value: object, default: object) -> bool:
    if isinstance(value, list | dict) and default == ():
        return not value
    return value is None or (isinstance(value, str | float | int | tuple | list) and value == default)
