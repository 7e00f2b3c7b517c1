"""llama.cpp, from the peers' environment, with SmolLM2-135M-Instruct in float32."""

import json
import subprocess

import torch
from peer import PEERS
from subjects import NEW_TOKENS, Subject

_PROGRAM, _MODEL = PEERS / "bin" / "llama-batched-bench", PEERS / "model.gguf"


def is_installed() -> bool:
    return _PROGRAM.exists()


def convert(subject: Subject) -> None:
    from samemodel.models.gguf_files import write_servable  # The other rows do without its package.

    write_servable(subject.model, subject.codec.tokenizer, _MODEL)


def decoding_seconds(prompt_tokens: int, sequences: int) -> float:
    """As llama.cpp reports it: without loading, the shared prompt, sampling or scores."""
    context, threads = prompt_tokens + sequences * NEW_TOKENS + 256, torch.get_num_threads()
    flags = f"-c {context} -npp {prompt_tokens} -ntg {NEW_TOKENS} -npl {sequences} -pps -kvu -t {threads}"
    command = [str(_PROGRAM), "-m", str(_MODEL), *flags.split()]
    done = subprocess.run([*command, "--output-format", "jsonl"], capture_output=True, text=True, check=True)
    (line,) = (line for line in (done.stdout + done.stderr).splitlines() if '"t_tg"' in line)
    return json.loads(line[line.index("{") :])["t_tg"]


def version() -> str:
    return next((PEERS / "conda-meta").glob("llama.cpp-*.json")).stem
