"""Black-box tests of which language model you were served, and where a model came from."""

from importlib import import_module
from typing import TYPE_CHECKING

from samemodel.errors import UserError

if TYPE_CHECKING:
    from samemodel.auditing.api import audit
    from samemodel.auditing.result import Verdict
    from samemodel.tracing.fingerprinting import fingerprint
    from samemodel.tracing.result import Traced
    from samemodel.tracing.trace import trace
    from samemodel.workflow.run import Results, load_results, run

__all__ = [
    "Results",
    "Traced",
    "UserError",
    "Verdict",
    "audit",
    "fingerprint",
    "load_results",
    "run",
    "trace",
]

# Each is imported on first use, so that `import samemodel` is quick and loads no torch.
_MODULES = {
    "audit": "auditing.api",
    "Verdict": "auditing.result",
    "trace": "tracing.trace",
    "Traced": "tracing.result",
    "fingerprint": "tracing.fingerprinting",
    **dict.fromkeys(["run", "load_results", "Results"], "workflow.run"),
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
