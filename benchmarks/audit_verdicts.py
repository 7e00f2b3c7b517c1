"""Audit `transformers serve` on loopback, as it serves SmolLM2-135M-Instruct honestly and dishonestly.

python benchmarks/audit_verdicts.py [honest nf4 360m] [--work DIR]

With a new --work folder, the first case is a first audit with the defaults. An interrupted run goes on.
"""

import argparse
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
# For the calibration only. Batching without a top_k ignores temperature 0, which withholds a verdict.
BATCHING = ["--continuous-batching", "--cb-block-size=16", "--cb-num-blocks=768", "--cb-max-batch-tokens=128"]
CASES = {
    "honest": (REFERENCE, []),
    "nf4": (REFERENCE, ["--quantization=bnb-4bit"]),
    "360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", []),
}


@contextmanager
def served(repository: str, flags: list[str], folder: Path) -> Iterator[str]:
    """Serve a model under the reference's name, and give the base URL."""
    _link(repository, folder / REFERENCE, sampling=BATCHING[0] in flags)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # A collection belongs to its URL, so a restart keeps the port.
    if (saved := folder / "port").exists():
        port = int(saved.read_text())
    saved.write_text(str(port))
    command = [BIN / "transformers", "serve", REFERENCE, "--host=127.0.0.1", f"--port={port}", *flags]
    command += ["--device=cpu", "--dtype=float32", "--max-model-len=1024"]
    log, offline = folder / "server.log", os.environ | {"HF_HUB_OFFLINE": "1"}
    with (
        log.open("w") as file,
        subprocess.Popen(
            list(map(str, command)), cwd=folder, env=offline, stdout=file, stderr=file
        ) as server,
    ):
        try:
            while "Uvicorn running" not in log.read_text():
                if server.poll() is not None:
                    raise SystemExit(f"The server stopped: see {log}.")
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def _link(repository: str, folder: Path, sampling: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = Path(snapshot_download(repository, allow_patterns=["*.txt", "*.safetensors", "[cgstv]*.json"]))
    for file in filter(Path.is_file, files.iterdir()):
        (folder / file.name).unlink(missing_ok=True)
        if sampling and file.name == "generation_config.json":
            # With continuous batching, a request can set only what the model's own settings switch on.
            settings = json.loads(file.read_text()) | {"do_sample": True, "temperature": 0.5, "top_k": 0}
            (folder / file.name).write_text(json.dumps(settings))
        else:
            (folder / file.name).symlink_to(file.resolve())


def audit(name: str, work: Path) -> str:
    repository, flags = CASES[name]
    with served(repository, flags, work / name) as url:
        command = [str(BIN / "samemodel"), "audit", "--reference", REFERENCE, "--model", REFERENCE]
        command += ["--base-url", url, f"--cache-dir={work / 'cache'}", f"--out={work / name / 'audit'}"]
        command += ["--collection=first", "--timeout=300"]
        started = time.monotonic()
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        seconds = time.monotonic() - started
    return (
        f"{name}: exit status {os.waitstatus_to_exitcode(status)} after {seconds:.0f} s; the audit itself "
        f"took {usage.ru_utime + usage.ru_stime:.0f} core-seconds and {usage.ru_maxrss / 1e6:.1f} GB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--work", type=Path, default=Path("results/audits/benchmark"))
    options = parser.parse_args()
    for name in options.cases:
        print(audit(name, options.work.absolute()), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
