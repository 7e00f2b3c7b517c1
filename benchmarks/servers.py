"""Real servers on loopback, each under the name of SmolLM2-135M-Instruct."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download

REFERENCE = "HuggingFaceTB/SmolLM2-135M-Instruct"
BIN = Path(sys.executable).parent
PEERS = Path(".peers").absolute()  # made by `make peers`
SLOTS = 32  # queries that a batching server takes at once

_BATCHING = "--continuous-batching --cb-block-size=16 --cb-num-blocks=768 --cb-max-batch-tokens=128"
_TRANSFORMERS = {
    "honest": (REFERENCE, ""),
    "nf4": (REFERENCE, "--quantization=bnb-4bit"),
    "int8": (REFERENCE, "--quantization=bnb-8bit"),
    "360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", ""),
    # Honest too, but it ignores temperature 0, which would withhold a verdict of DIFFERENT.
    "batching": (REFERENCE, _BATCHING),
}
SERVERS = [*_TRANSFORMERS, "llama"]


@contextmanager
def served(name: str, folder: Path) -> Iterator[str]:
    """Start one of SERVERS, and give its base URL."""
    folder.mkdir(parents=True, exist_ok=True)
    port, log = _port(folder), folder / "server.log"
    command = _llama() if name == "llama" else _transformers(name, folder)
    command += ["--host", "127.0.0.1", "--port", str(port)]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, env=offline, stdout=file, stderr=file) as server,
    ):
        try:
            while not any(sign in log.read_text() for sign in ("Uvicorn running", "server is listening")):
                if server.poll() is not None:
                    raise SystemExit(f"The server stopped: see {log}.")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _port(folder: Path) -> int:
    """A collection belongs to its URL, so a restart keeps the port."""
    if not (saved := folder / "port").exists():
        with socket.create_server(("127.0.0.1", 0)) as free:
            saved.write_text(str(free.getsockname()[1]))
    return int(saved.read_text())


def _llama() -> list[str]:
    flags = f"--alias {REFERENCE} --parallel {SLOTS} --ctx-size {256 * SLOTS} --cache-ram 0"
    flags += f" --threads {len(os.sched_getaffinity(0))}"
    return [str(PEERS / "bin" / "llama-server"), "--model", str(PEERS / "model.gguf"), *flags.split()]


def _transformers(name: str, folder: Path) -> list[str]:
    repository, flags = _TRANSFORMERS[name]
    (folder := folder / REFERENCE).mkdir(parents=True, exist_ok=True)
    files = Path(snapshot_download(repository, allow_patterns=["*.txt", "*.safetensors", "[cgstv]*.json"]))
    for file in filter(Path.is_file, files.iterdir()):
        (folder / file.name).unlink(missing_ok=True)
        if name == "batching" and file.name == "generation_config.json":
            # With continuous batching, a request can set only what the model's own settings switch on.
            settings = json.loads(file.read_text()) | {"do_sample": True, "temperature": 0.5, "top_k": 0}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file.resolve())
    flags += " --device=cpu --dtype=float32 --max-model-len=1024"
    return [str(BIN / "transformers"), "serve", REFERENCE, *flags.split()]
