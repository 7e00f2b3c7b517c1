"""Rivals that run in a process of their own: the released engine, and vLLM."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from subjects import NEW_TOKENS, TEMPERATURE, Subject

from samemodel.bundle import ROOT

RELEASE = "3083369"
PEERS = ROOT / ".peers"  # made by `make peers`
VLLM = ROOT / ".vllm"  # made by `make vllm`

Peer = Callable[[list[str]], list[list[int]]]  # from prompts to the ranks of their references' tokens


@contextmanager
def released_checkout() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=folder, check=True)
        yield Path(folder)


@contextmanager
def released_engine(subject: Subject, m: int) -> Iterator[Peer]:
    with released_checkout() as checkout:
        path = os.pathsep.join([str(checkout / "pipeline"), str(checkout / "benchmarks" / "speed")])
        with _started(sys.executable, "release_peer.py", subject, m, {"PYTHONPATH": path}) as ask:
            yield ask


@contextmanager
def vllm(subject: Subject, m: int) -> Iterator[Peer]:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    settings = {"VLLM_CPU_KVCACHE_SPACE": "2", "VLLM_CPU_OMP_THREADS_BIND": cores, "VLLM_NO_USAGE_STATS": "1"}
    settings |= {"VLLM_HOST_IP": "127.0.0.1", "PYTHONPATH": ""}
    with _started(str(VLLM / "bin" / "python"), "vllm_peer.py", subject, m, settings) as ask:
        yield lambda prompts: ask(list(map(subject.codec.prompt, prompts)))


def vllm_build() -> str:
    return next(VLLM.glob("lib/*/site-packages/vllm*.dist-info")).stem


@contextmanager
def _started(
    python: str, script: str, subject: Subject, m: int, env: Mapping[str, str]
) -> Iterator[Callable]:
    """A peer answers each line of prompts with a line of ranks. It is paused between turns, lest it spin."""
    task = {"model": subject.source, "dtype": str(subject.model.dtype).removeprefix("torch."), "m": m}
    task |= {"temperature": TEMPERATURE, "max_tokens": NEW_TOKENS, "threads": torch.get_num_threads()}
    command = [python, str(Path(__file__).parent / "peers" / script), json.dumps(task)]
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, env=os.environ | env, process_group=0
    )

    def ask(prompts: list) -> list[list[int]]:
        assert process.stdin and process.stdout
        os.killpg(process.pid, signal.SIGCONT)
        print(json.dumps(prompts), file=process.stdin, flush=True)
        if not (line := next((line for line in process.stdout if line.startswith('{"ranks"')), None)):
            raise SystemExit(f"{script} ended early.")
        os.killpg(process.pid, signal.SIGSTOP)
        return json.loads(line)["ranks"]

    try:
        ask([])  # Loading is not timed.
        yield ask
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
