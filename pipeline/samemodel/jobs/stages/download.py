"""Fetch a model into the Hugging Face cache, and link to its files."""

from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open

from samemodel.errors import Unavailable, UserError, first_line
from samemodel.jobs.context import Context
from samemodel.jobs.specs.models import Download
from samemodel.store.hub import REFUSALS


def run(spec: Download, out: Path, context: Context) -> None:
    fetch(spec, out, context)


def fetch(spec: Download, out: Path, context: Context, *, private: bool = False) -> None:
    """If `private`, files that the Hugging Face cache lacks are kept inside `out`, and so go with it."""
    for done, name in enumerate(spec.files):
        context.progress(done / len(spec.files))
        aside = private and not _is_cached(spec, name)
        try:
            cache_dir = out / ".hub" if aside else None
            get = partial(hf_hub_download, spec.repository, name, revision=spec.commit, cache_dir=cache_dir)
            (out / name).symlink_to(get(force_download=_is_cut_short(get())))
        except Exception as error:  # The HTTP library's errors share no base class with the hub's.
            cause = first_line(error)
            if spec.optional and (status := _status(error)) in REFUSALS:
                raise Unavailable(f"The hub refuses {name} of {spec.repository} (HTTP {status}).") from error
            raise UserError(
                f"Cannot download {name} of {spec.repository}: {cause}\nRun again where there is a network. "
                "If the locked revision is gone, `samemodel prefetch --update` locks the current one."
            ) from error


def is_downloaded(spec: Download) -> bool:
    """Whether the Hugging Face cache has all its files, so that only the links are left to make."""
    return all(_is_cached(spec, name) for name in spec.files)


def _is_cached(spec: Download, name: str) -> bool:
    return isinstance(try_to_load_from_cache(spec.repository, name, revision=spec.commit), str)


def _is_cut_short(path: str) -> bool:
    """The Hugging Face cache never checks a file that it has."""
    if not path.endswith(".safetensors"):
        return False
    try:
        with safe_open(path, "numpy"):
            return False
    except SafetensorError:
        return True


def _status(error: BaseException) -> int | None:
    """The hub's library wraps some refusals in the error that it also gives for a lost connection."""
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", None)
