"""The one exception that is shown without a traceback."""

import errno
import os

FINISHED_WORK = "Finished work is kept; the same command goes on from it."


class UserError(Exception):
    """A problem that the user can mend. Its message names the cause and the next step."""


class Unavailable(UserError):
    """A model or data set is gated, gone or broken. A run can go on without it."""


def first_line(error: BaseException) -> str:
    """A library's message often goes on for a page."""
    return str(error).strip().partition("\n")[0]


def is_disk_full(error: Exception) -> bool:
    # safetensors and pyarrow pass the system's words on in errors of their own.
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))


def disk_full(place: object) -> str:
    return f"The disk is full. Free space for {place} (see `samemodel prune`), and run again."
