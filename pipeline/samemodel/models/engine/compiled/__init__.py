"""The engine's C kernels for a CPU, compiled for the machine at first use.

Each does in one pass over memory what takes torch several operators. Those operators serve wherever the
kernels do not: on a GPU, in float16, and with no C compiler that has OpenMP.
"""

import ctypes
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
_PATIENCE = 120  # seconds for the compiler

Argument = Tensor | np.ndarray | int | float | None


class Kernels:
    """The kernels for tensors of one precision."""

    def __init__(self, library: ctypes.CDLL):
        self._library = library

    def __call__(self, name: str, *arguments: Argument) -> None:
        """Arrays must be contiguous, and of the types that the C function declares."""
        getattr(self._library, name)(*map(_to_c, (torch.get_num_threads(), *arguments)))


@cache
def kernels_for(device: torch.device, dtype: torch.dtype) -> Kernels | None:
    if device.type != "cpu" or dtype not in _PRECISIONS:
        return None
    try:
        return Kernels(_library([*shlex.split(os.environ.get("CC", "cc")), *_FLAGS, *_PRECISIONS[dtype]]))
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        cause = getattr(error, "stderr", None) or error
        log.info("Using torch's operators, which are slower, as no C kernels could be compiled: %s", cause)
        return None


def _library(compiler: list[str]) -> ctypes.CDLL:
    """It takes under a second, so it is not kept: no stale or foreign file can be loaded."""
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "kernels.so"))
        command = [*compiler, "-shared", "-o", library, *map(str, _HERE.glob("*.c")), "-lm"]
        subprocess.run(command, capture_output=True, text=True, check=True, timeout=_PATIENCE)
        return ctypes.CDLL(library)


def _to_c(argument: Argument) -> ctypes.c_void_p | ctypes.c_int64 | ctypes.c_float | None:
    if isinstance(argument, int):
        return ctypes.c_int64(argument)
    if isinstance(argument, float):
        return ctypes.c_float(argument)
    if argument is None:
        return None
    tensor = torch.from_numpy(argument) if isinstance(argument, np.ndarray) else argument
    if not (tensor.is_cpu and tensor.is_contiguous()):
        raise ValueError("a kernel was given an array that is not contiguous in the host's memory")
    return ctypes.c_void_p(tensor.data_ptr())
