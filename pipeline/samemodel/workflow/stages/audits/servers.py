"""Real servers on loopback, with their default settings. Their programs are found on the PATH."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import torch

from samemodel.conversation import Conversation
from samemodel.errors import Unavailable
from samemodel.jobs.context import Context
from samemodel.jobs.specs.models import Model
from samemodel.jobs.stages.serving import load_codec
from samemodel.workflow.specs.audits import Server
from samemodel.workflow.stages.build_gguf import FILE

_HOST, _NAME = "127.0.0.1", "served"
_CONTEXT = 4096
_START_SECONDS, _STOP_SECONDS = 600, 30
_SYSTEM_TURN = re.compile(r"<\|im_start\|>system\n(.*?)<\|im_end\|>")


@contextmanager
def serving(server: Server, reference: Model, folder: Path, context: Context) -> Iterator[dict[str, str]]:
    """Start it, and give an audit's keywords for it. All that it writes goes in `folder`."""
    with socket.create_server((_HOST, 0)) as free:
        launch = _Launch(folder.absolute(), free.getsockname()[1], torch.get_num_threads())
    weights = context.open(server.weights).absolute()
    match server.program:
        case "transformers":
            running = launch.transformers(weights, server.format)
        case "vllm":
            running = launch.vllm(weights, server.format)
        case "llama-server":
            running = launch.llama_server(weights / FILE)
        case _:
            prompt = load_codec(reference, context).rendered(Conversation.of("Hello"))
            running = launch.ollama(weights / FILE, _SYSTEM_TURN.findall(prompt))
    with running:
        yield {"base_url": f"http://{_HOST}:{launch.port}/v1", "model": _NAME}


@dataclass(frozen=True)
class _Launch:
    folder: Path
    port: int
    threads: int

    def transformers(self, weights: Path, dtype: str) -> AbstractContextManager[None]:
        (self.folder / _NAME).symlink_to(weights)
        flags = f"--dtype={dtype} --host={_HOST} --port={self.port} --max-model-len={_CONTEXT}"
        command = [str(Path(sys.executable).with_name("transformers")), "serve", _NAME, *flags.split()]
        return self._running(command, {"HF_HUB_OFFLINE": "1"}, "/health")

    def vllm(self, weights: Path, dtype: str) -> AbstractContextManager[None]:
        """Its build for a CPU crashes on a seeded request whose prompt is read in chunks."""
        flags = f"--dtype={dtype} --host={_HOST} --port={self.port} --max-model-len={_CONTEXT}"
        flags += f" --served-model-name={_NAME} --enforce-eager --max-num-batched-tokens={4 * _CONTEXT}"
        settings = {"VLLM_HOST_IP": _HOST, "VLLM_NO_USAGE_STATS": "1", "HF_HUB_OFFLINE": "1"}
        settings |= {"VLLM_CPU_KVCACHE_SPACE": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "PYTHONPATH": ""}
        python = Path(_program("vllm")).resolve().with_name("python")  # That build's own command fails.
        command = [str(python), "-m", "vllm.entrypoints.openai.api_server", f"--model={weights}"]
        return self._running([*command, *flags.split()], settings, "/health")

    def llama_server(self, gguf: Path) -> AbstractContextManager[None]:
        flags = f"--alias {_NAME} --host {_HOST} --port {self.port} -c {_CONTEXT} --threads {self.threads}"
        return self._running([_program("llama-server"), "--model", str(gguf), *flags.split()], {}, "/health")

    @contextmanager
    def ollama(self, gguf: Path, system_prompts: Sequence[str]) -> Iterator[None]:
        """Ollama runs no Jinja, so an honest Modelfile states the system prompt that the template adds."""
        settings = {
            "OLLAMA_HOST": f"{_HOST}:{self.port}",
            "OLLAMA_CONTEXT_LENGTH": str(_CONTEXT),
            "OLLAMA_MODELS": str(self.folder / "models"),
            "OLLAMA_NO_CLOUD": "1",  # or it asks its maker's site for news
            "HOME": str(self.folder),
        }
        lines = [f'FROM "{gguf}"', f"PARAMETER num_thread {self.threads}"]
        (self.folder / "Modelfile").write_text("\n".join([*lines, *(f"SYSTEM {x}" for x in system_prompts)]))
        with self._running([program := _program("ollama"), "serve"], settings, "/api/version"):
            create, env = [program, "create", _NAME], os.environ | settings
            done = subprocess.run(create, cwd=self.folder, env=env, capture_output=True, text=True)
            if done.returncode:
                raise Unavailable(f"Ollama did not import the model: {done.stderr[-300:]}")
            yield

    @contextmanager
    def _running(self, command: Sequence[str], settings: Mapping[str, str], health: str) -> Iterator[None]:
        """What the server prints goes to the job's log."""
        deadline = time.monotonic() + _START_SECONDS
        # A variable such as LLAMA_ARG_TOP_K would replace a default.
        env = {name: text for name, text in os.environ.items() if not name.startswith(("LLAMA_", "OLLAMA_"))}
        with subprocess.Popen(command, cwd=self.folder, env={**env, **settings}) as process:
            try:
                while not self._answers(health):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise Unavailable(f"{Path(command[0]).name} did not start. The job's log says why.")
                    time.sleep(0.2)
                yield
            finally:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
                process.kill()

    def _answers(self, route: str) -> bool:
        connection = HTTPConnection(_HOST, self.port, timeout=5)
        try:
            connection.request("GET", route)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


def _program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not on the PATH. `make evidence` installs it, and puts it there.")
    return path
