"""Telling a broken model from a machine in trouble."""

import errno
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from samemodel.errors import Unavailable, first_line

log = logging.getLogger(__name__)

# torch and safetensors pass the machine's troubles on as plain RuntimeErrors and OSErrors.
_MACHINE_TROUBLE = re.compile(
    r"out of memory|allocate|CUDA|CUBLAS|cuDNN|No space left|quota exceeded|Input/output error|Stale file"
)


@contextmanager
def blaming(model: str, folder: Path) -> Iterator[None]:
    """Take an error for the model's fault, unless it is the machine's: that must fail the job."""
    try:
        yield
    except Exception as error:  # A stranger's checkpoint can be broken in any way.
        of_system = isinstance(error, OSError) and error.errno not in (None, errno.ENOENT)
        if of_system or isinstance(error, MemoryError | Unavailable) or _MACHINE_TROUBLE.search(str(error)):
            raise
        log.info("%s cannot be queried.", model, exc_info=True)
        if "trust_remote_code" in str(error):
            raise Unavailable(
                f"{model} would run code of its own, which needs trust.remote_code=true "
                "(for trace, --trust-remote-code)."
            ) from error
        words = first_line(error).replace(str(folder), model)[:300]
        raise Unavailable(f"{model} is broken or unsupported ({type(error).__name__}: {words})") from error
