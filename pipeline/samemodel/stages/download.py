"""Fetch a model into the Hugging Face cache, and link to its files."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from samemodel.errors import UserError
from samemodel.specs.models import Download
from samemodel.stages.context import Context


def run(spec: Download, out: Path, context: Context) -> None:
    for done, name in enumerate(spec.files):
        context.progress(done / len(spec.files))
        try:
            (out / name).symlink_to(hf_hub_download(spec.repository, name, revision=spec.commit))
        except Exception as error:  # The HTTP library's errors share no base class with the hub's.
            cause = str(error).strip().partition("\n")[0]
            raise UserError(
                f"Cannot download {name} of {spec.repository}: {cause}\nRun again where there is a network. "
                "If the locked revision is gone, `samemodel prefetch --update` locks the current one."
            ) from error
