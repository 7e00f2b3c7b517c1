"""The flags that `audit` and `trace` share: for local models, and for an endpoint."""

import argparse
from typing import Any

from samemodel.config.validate import DTYPES

PER_ENDPOINT = ("base_url", "model", "api_key_env", "extra")


class Once(argparse.Action):
    """For a flag that names an endpoint or its key. Were the last value to win, a key could change hosts."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest, None) is not None:
            raise argparse.ArgumentError(self, "give it only once")
        setattr(namespace, self.dest, values)


def add_local_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cache-dir", metavar="DIR", help="default: results/cache")
    add = parser.add_argument_group("local models").add_argument
    add("--dtype", choices=DTYPES, help="default: float32, or for an audit on a GPU the checkpoint's own")
    add("--device", choices=("auto", "cpu", "cuda"))
    add("--trust-remote-code", action="store_true", help="run Python code that comes with a model")
    add("--trust-pickle", action="store_true", help="load weights that are not in safetensors")


def add_model_flags(parser: argparse.ArgumentParser, *, several: bool = False) -> None:
    per_endpoint: str | type[Once] = "append" if several else Once
    add_local_flags(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")

    add = parser.add_argument_group("the endpoint").add_argument
    add(
        "--base-url",
        action=per_endpoint,
        metavar="URL",
        help="an OpenAI-compatible API, such as https://api.example.com/v1",
    )
    add(
        "--api-key-env",
        action=per_endpoint,
        metavar="NAME",
        help="the variable that holds the key; without it, none is sent",
    )
    add(
        "--extra",
        action=per_endpoint,
        metavar="JSON",
        help="more fields for each request; null leaves one out",
    )
    add("--concurrency", type=int, metavar="N", help="requests at once (default: 4)")
    add("--timeout", type=float, metavar="SECONDS", help="default: 60")
    add("--retries", type=int, metavar="N", help="of each query (default: 4)")
    add("--max-requests", type=int, metavar="N", help="the budget, with retries (default: 3 for each query)")
    add("--collection", metavar="NAME", help="keep the replies under this name, and use those that it has")
