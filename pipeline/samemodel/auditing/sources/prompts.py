"""The prompts that an audit sends."""

from collections import Counter
from collections.abc import Callable, Iterable
from os import PathLike

from samemodel.auditing.config import require_enough
from samemodel.bundle import locate
from samemodel.config.schema import DataConfig
from samemodel.inputs.requests import read_conversations
from samemodel.inputs.sampling import select, shuffled
from samemodel.inputs.tables import Source
from samemodel.jobs.running import Runner
from samemodel.jobs.stages.sample_prompts import candidates_of

_MAX_CHARACTERS = 16_000  # Counting tokens would need the reference, which --collect does without.
_PUBLIC = (
    "Warning: the bundled prompts are public. A provider can recognise them and answer them honestly: "
    "prefer your own, or --prompts wildchat."
)


def choose_prompts(
    source: Source | None,
    column: str | None,
    n: int | None,
    runner: Runner,
    obstacle: Callable[[str], str | None],
    count: int,
) -> tuple[list[str], Counter[str]]:
    """Up to `count`, from rows, a file or a prompt set, in a seeded random order; and those passed over."""
    config, name, set_aside = runner.config, "The given data", Counter[str]()
    if source is None or isinstance(source, str | PathLike):
        name = str(source or config.prompts.name)
        data = config.prompt_sets.get(name) or DataConfig(file=name, column=column)
        if (data.file or "").startswith("bundled:"):
            runner.progress(_PUBLIC, None)
        source, column = locate(data.file) if data.file else None, data.column
    candidates: Iterable[str | None]
    if source is None:
        dataset = runner.sources.prompts(data, count)
        runner.sources.raise_problems()
        candidates = candidates_of(dataset, config.seed)
    else:
        prompts, set_aside = read_conversations(source, column)
        candidates = shuffled(prompts, config.seed)

    def fits(prompt: str) -> bool:
        reason = f"over {_MAX_CHARACTERS:,} characters" if len(prompt) > _MAX_CHARACTERS else obstacle(prompt)
        set_aside.update(filter(None, [reason]))
        return not reason

    chosen = select(candidates, count=count, fits=fits, exhaust=False)
    require_enough(len(chosen.prompts), n, name, set_aside, things="distinct prompts")
    return list(chosen.prompts), set_aside
