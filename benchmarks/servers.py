"""Real servers on loopback, with their default settings, each under the name of SmolLM2-135M-Instruct.

`make servers` installs them. Each takes as many threads as OMP_NUM_THREADS says, or else every core.
"""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPException
from importlib import metadata
from pathlib import Path

from hub_files import model_folder

REFERENCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVERS = ("transformers", "llama", "ollama")
LARGER = "HuggingFaceTB/SmolLM2-360M-Instruct"
MODELS = ("honest", "q4", "360m")  # that every server can serve
PRECISIONS = {"f32": "float32", "f16": "float16", "bf16": "bfloat16"}  # of the honest weights
WEIGHTS = dict.fromkeys(["honest", *PRECISIONS, "q8", "q4"], REFERENCE) | {"360m": LARGER, "360m-q8": LARGER}
INSTALLED = Path(__file__).parents[1] / ".servers"
LLAMA, OLLAMA = INSTALLED / "llama/bin/llama-server", INSTALLED / "ollama/bin/ollama"

_CONTEXT = 4096
_START_SECONDS = 600
# Ollama runs no Jinja. In place of a GGUF file's template it picks the nearest of its own, here plain ChatML,
# which lacks the system prompt that SmolLM2's template adds. So an honest Modelfile states that prompt.
_SYSTEM = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"


@dataclass(frozen=True)
class Served:
    base_url: str
    model: str
    version: str  # of the server


@contextmanager
def served(server: str, weights: str, folder: Path, slots: int | None = None) -> Iterator[Served]:
    """Start one of SERVERS on one of WEIGHTS. All that it writes goes in `folder`.

    `slots` is the number of queries that llama-server answers at once, if not its default.
    """
    (folder := folder.absolute()).mkdir(parents=True, exist_ok=True)
    threads = os.environ.get("OMP_NUM_THREADS") or str(os.cpu_count())
    starts: dict[str, Callable[..., AbstractContextManager[str]]] = {
        "transformers": _transformers,
        "llama": partial(_llama, slots=slots),
        "ollama": _ollama,
    }
    with starts[server](weights, folder, port := _port(folder), threads) as version:
        yield Served(f"http://127.0.0.1:{port}/v1", REFERENCE, version)


@contextmanager
def _transformers(weights: str, folder: Path, port: int, threads: str) -> Iterator[str]:
    if weights.endswith("q8"):
        raise SystemExit("Only llama-server and Ollama serve Q8_0 here.")
    (model := folder / REFERENCE).mkdir(parents=True, exist_ok=True)
    links = {file.name: file for file in model_folder(WEIGHTS[weights]).iterdir() if file.is_file()}
    if weights == "q4":
        links["model.safetensors"] = _installed(INSTALLED / "q4.safetensors")
    for name, file in links.items():
        (model / name).unlink(missing_ok=True)
        (model / name).symlink_to(file.resolve())
    command = [Path(sys.executable).with_name("transformers"), "serve", REFERENCE]
    command += [f"--dtype={PRECISIONS.get(weights, 'auto')}"]
    command += ["--host=127.0.0.1", f"--port={port}", f"--max-model-len={_CONTEXT}"]
    with _running(command, {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": threads}, folder, port, "/health"):
        yield metadata.version("transformers")


@contextmanager
def _llama(weights: str, folder: Path, port: int, threads: str, slots: int | None) -> Iterator[str]:
    flags = f"--alias {REFERENCE} --host 127.0.0.1 --port {port} --ctx-size {_CONTEXT} --threads {threads}"
    flags += f" --parallel {slots} --kv-unified" if slots else ""
    command = [_installed(LLAMA), "--model", _gguf(weights), *flags.split()]
    with _running(command, {}, folder, port, "/health"):
        yield _version("llama", "llama.cpp")


@contextmanager
def _ollama(weights: str, folder: Path, port: int, threads: str) -> Iterator[str]:
    settings = {
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_CONTEXT_LENGTH": str(_CONTEXT),
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",  # or it asks its maker's site for news
        "HOME": str(folder),
    }
    gguf = _gguf(weights).resolve()
    (folder / "Modelfile").write_text(f'FROM "{gguf}"\nSYSTEM {_SYSTEM}\nPARAMETER num_thread {threads}\n')
    with _running([_installed(OLLAMA), "serve"], settings, folder, port, "/api/version"):
        command = [str(OLLAMA), "create", REFERENCE]
        done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"Ollama did not import {gguf}: {done.stderr[-300:]}")
        yield _version("ollama", "ollama")


@contextmanager
def _running(
    command: list[object], settings: dict[str, str], folder: Path, port: int, health: str
) -> Iterator[None]:
    log, deadline = folder / "server.log", time.monotonic() + _START_SECONDS
    # A variable such as LLAMA_ARG_TOP_K would replace a default.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("LLAMA_", "OLLAMA_"))}
    with (
        log.open("w") as file,
        subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env | settings, stdout=file, stderr=file
        ) as server,
    ):
        try:
            while not _answers(port, health):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"The server did not start: see {log}.")
                time.sleep(0.5)
            yield
        finally:
            server.terminate()


def _answers(port: int, route: str) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", route)
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()


def _port(folder: Path) -> int:
    """A collection belongs to its URL, so a restart keeps the port, unless something else has taken it."""
    saved = folder / "port"
    try:
        free = socket.create_server(("127.0.0.1", int(saved.read_text())))
    except OSError:
        free = socket.create_server(("127.0.0.1", 0))
    with free:
        saved.write_text(str(port := free.getsockname()[1]))
    return port


def _gguf(weights: str) -> Path:
    return _installed(INSTALLED / f"{'honest' if weights == 'f32' else weights}.gguf")


def _installed(path: Path) -> Path:
    if not path.exists():
        raise SystemExit(f"{path} is missing. Run `make servers`.")
    return path


def _version(prefix: str, package: str) -> str:
    record = next((INSTALLED / prefix / "conda-meta").glob(f"{package}-*.json"))
    return json.loads(record.read_bytes())["version"]
