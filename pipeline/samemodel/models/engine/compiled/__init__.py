"""The engine's C kernels for a CPU, compiled for the machine at first use.

Each does in one pass over memory what takes torch several operators. Those operators serve wherever the
kernels do not: on a GPU, in float16, and with no C compiler that has OpenMP.
"""

import ctypes
import hashlib
import logging
import os
import shlex
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

log = logging.getLogger(__name__)

_HERE = Path(__file__).parent
_FLAGS = ["-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-fno-strict-aliasing", "-fPIC"]
_PRECISIONS = {torch.float32: [], torch.bfloat16: ["-DBFLOAT16"]}

Argument = Tensor | np.ndarray | int | float | None


class Kernels:
    """The kernels for tensors of one precision."""

    def __init__(self, library: Path):
        self._library = ctypes.CDLL(str(library))

    def __call__(self, name: str, *arguments: Argument) -> None:
        """Arrays must be contiguous, and of the types that the C function declares."""
        getattr(self._library, name)(*map(_to_c, (torch.get_num_threads(), *arguments)))


@cache
def kernels_for(device: torch.device, dtype: torch.dtype) -> Kernels | None:
    if device.type != "cpu" or dtype not in _PRECISIONS:
        return None
    try:
        return Kernels(_compiled([*shlex.split(os.environ.get("CC", "cc")), *_FLAGS, *_PRECISIONS[dtype]]))
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        log.info("Using torch's operators, as the C kernels could not be compiled: %s", error)
        return None


def _compiled(compiler: list[str]) -> Path:
    """Kept under a name that differs with the source, the compiler and the processor's instructions."""
    macros = subprocess.run([*compiler, "-dM", "-E", "-"], input=b"", capture_output=True, check=True).stdout
    sources = [path.read_bytes() for path in sorted(_HERE.glob("*.[ch]"))]
    name = hashlib.sha256(repr([compiler, macros, sources]).encode()).hexdigest()[:20]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "samemodel")
    if not (library := folder / f"kernels-{name}.so").exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            made = Path(scratch, library.name)
            command = [*compiler, "-shared", "-o", str(made), *map(str, _HERE.glob("*.c")), "-lm"]
            subprocess.run(command, capture_output=True, check=True)
            made.replace(library)
    return library


def _to_c(argument: Argument) -> ctypes.c_void_p | ctypes.c_int64 | ctypes.c_float | None:
    if isinstance(argument, int):
        return ctypes.c_int64(argument)
    if isinstance(argument, float):
        return ctypes.c_float(argument)
    if argument is None:
        return None
    tensor = torch.from_numpy(argument) if isinstance(argument, np.ndarray) else argument
    if not tensor.is_contiguous():
        raise ValueError("a kernel was given an array that is not contiguous")
    return ctypes.c_void_p(tensor.data_ptr())
