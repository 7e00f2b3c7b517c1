"""Pinning what the config names: hub ids to commits, and files and folders to their content."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from samemodel.bundle import DATA, locate
from samemodel.config.names import unknown
from samemodel.config.schema import DataConfig, ModelConfig, TrustConfig
from samemodel.errors import Unavailable, UserError
from samemodel.inputs.examples import read_examples
from samemodel.inputs.files import read_prompts
from samemodel.inputs.text import read_text
from samemodel.jobs.specs.data import DataFile, Dataset
from samemodel.jobs.specs.models import Checkpoint, Download, Folder
from samemodel.store.cache import Cache
from samemodel.store.folders import folder_digest
from samemodel.store.hub import Kind, Revision, adapter_base
from samemodel.store.pools import Pins
from samemodel.store.revisions import Revisions
from samemodel.store.spec import Spec, Value, ancestry, digest, from_json, to_json

V = TypeVar("V", bound=Value)

PLACEHOLDER = "unresolved"
ADAPTER_CONFIG = "adapter_config.json"
_WHOLE_WEIGHTS = re.compile(r"(pytorch_)?model([-.].*)?\.(safetensors|bin)")


@dataclass(frozen=True)
class Found(Value):
    checkpoint: Checkpoint
    is_adapter: bool = False
    base: str | None = None  # what an adapter says that it was made for
    has_adapter: bool = False  # alone, or left beside whole weights

    @classmethod
    def among(cls, files: Sequence[str], checkpoint: Checkpoint, base: str | None) -> "Found":
        """Merging an adapter often leaves its files behind. The whole weights are then the model."""
        has_adapter = ADAPTER_CONFIG in files
        return cls(checkpoint, has_adapter and not _is_whole(files), base, has_adapter)


@dataclass
class Sources:
    """Looks up each source once. What is missing goes on `problems`, so that all is told in one message.

    A dry run never asks the hub and writes nothing: what is not locked yet gets a placeholder.
    What is found goes on `pins`. What an `earlier` run pinned is not looked for again.
    """

    cache: Cache
    models: dict[str, ModelConfig] = field(default_factory=dict)
    trust: TrustConfig = field(default_factory=TrustConfig)
    dry_run: bool = False
    update: bool = False  # move each locked revision to the hub's current one
    problems: list[str] = field(default_factory=list)
    # The problems that a run can go on without, by source.
    refused: dict[str, str] = field(default_factory=dict)
    pins: Pins = field(default_factory=Pins)
    earlier: Pins | None = None
    _found: dict[str, Found] = field(default_factory=dict)
    _revisions: dict[tuple[Kind, str, str | None], Revision] = field(default_factory=dict)
    _prompts: dict[tuple[Path, str | None], list[str]] = field(default_factory=dict)

    def for_experiment(self, models: dict[str, ModelConfig]) -> "Sources":
        """These sources, with pins of their own. The problems and the hub's answers are shared."""
        return replace(self, models=models, pins=Pins(), _found={})

    def find(self, name: str) -> Found:
        """A model or adapter: a name from conf/model, a hub id or a folder."""
        if name not in self._found:
            try:
                self._found[name] = self.look_up(name)
            except Unavailable as problem:
                self.problems.append(str(problem))
                if "/" in name or name in self.models:  # Any other name is a slip.
                    self.refused[name] = str(problem)
                self._found[name] = Found(_placeholder(ModelConfig(name)))
        return self._found[name]

    def weights(self, name: str) -> Checkpoint:
        found = self.find(name)
        if found.is_adapter:
            raise UserError(f"{name} is an adapter, not a whole model. Use it as a variant of {found.base}.")
        return found.checkpoint

    def look_up(self, name: str, revision: str | None = None) -> Found:
        """As `find`, but raises Unavailable. A revision in conf/model comes before this one."""
        model = self.models.get(name, ModelConfig(name))
        key = f"model {model.source}@{model.revision or revision or 'main'}"
        try:
            if self.earlier and key in self.earlier.left_out:
                raise Unavailable(self.earlier.left_out[key])
            return self._pinned(key, lambda: self._look_up(name, model, revision))
        except Unavailable as refusal:
            self.pins.left_out[key] = str(refusal)
            raise

    def _look_up(self, name: str, model: ModelConfig, revision: str | None) -> Found:
        if (folder := locate(model.source)).is_dir():
            return self._folder(folder, model)
        if model.source.startswith(("/", ".", "~")):
            raise Unavailable(f"The model folder {model.source} does not exist.")
        if "/" not in model.source and name not in self.models:
            close = unknown("model", name, self.models)
            raise Unavailable(f"{close} A folder, or a hub id such as owner/name, works too.")
        locked = self._revision("model", model.source, model.revision or revision)
        if locked is None:
            return Found(_placeholder(model))
        files = self._needed(model.source, locked.files)
        download = Download(
            repository=model.source,
            commit=locked.commit,
            code=any(name.endswith(".py") for name in files),
            files=files,
            parameters=locked.parameters or (model.billions or 1) * 1e9,
        )
        return Found.among(locked.files, download, locked.base)

    def prompts(self, data: DataConfig, count: int) -> DataFile | Dataset:
        """A source of at least `count` prompts, as far as can be told without a tokenizer."""
        return self._pinned_data("prompts", data, lambda: self._read_prompts(data, count))

    def examples(self, data: DataConfig) -> DataFile | Dataset:
        return self._pinned_data("examples", data, lambda: self._read_examples(data))

    def file(self, source: str, find: Callable[[], Path | None]) -> Path | None:
        """A small file that planning reads. `find` gives None if it is not at hand."""
        if _is_bundled(source):
            return locate(source)
        self.pins.is_bundled = False
        path = Path(self.earlier.files[source]) if self.earlier and source in self.earlier.files else find()
        if path and path.is_file():
            self.pins.files[source] = str(path)
        return path

    def _pinned(self, key: str, find: Callable[[], V]) -> V:
        found = from_json(self.earlier.values[key]) if self.earlier and key in self.earlier.values else find()
        self.pins.values[key] = to_json(found)
        return found

    def _pinned_data(self, kind: str, data: DataConfig, read: Callable[[], V]) -> V:
        self.pins.is_bundled &= bool(data.file and _is_bundled(data.file))
        key = f"{kind} {digest(asdict(data))}"
        found = self._pinned(key, read)
        if isinstance(found, DataFile):  # Pins are published, so they leave out where samemodel lies.
            self.pins.values[key]["path"] = data.file
        return found

    def _read_prompts(self, data: DataConfig, count: int) -> DataFile | Dataset:
        if not data.file:
            if not data.column:
                raise UserError("A prompt set needs a file, or a dataset and its column.")
            return self._dataset(data)
        path = locate(data.file)
        if (path, data.column) not in self._prompts:
            self._prompts[path, data.column] = read_prompts(path, data.column)
        prompts = self._prompts[path, data.column]
        if (distinct := len(set(prompts) - {""})) < count:
            raise UserError(
                f"{path} has {distinct} distinct prompts, and the run needs {count}. "
                "Add prompts, or lower pool.prompts and n."
            )
        return DataFile(digest=digest(sorted(prompts)), path=str(path), column=data.column)

    def _read_examples(self, data: DataConfig) -> DataFile | Dataset:
        if not data.file:
            return self._dataset(data)
        path = locate(data.file)
        return DataFile(digest=digest([asdict(example) for example in read_examples(path)]), path=str(path))

    def system_prompt(self, variant: str, file: str) -> str:
        if (path := self.file(file, lambda: locate(file))) and path.exists():
            return read_text(path).strip()
        self.problems.append(
            f"The variant {variant} reads its system prompt from {file}, which does not exist. "
            f"Save it there, set variants.{variant}.system_prompt_file, or choose other variants."
        )
        return f"{PLACEHOLDER} {file}"

    def refusal(self, spec: Spec) -> str | None:
        """Why this job cannot be done, if one of the models and data sets behind it was refused."""
        if self.earlier and self.earlier.left_out:
            causes = (self.earlier.left_out.get(source.name) for source in ancestry([spec]))
            if cause := next(filter(None, causes), None):
                return cause
        parts = (x for job in ancestry([spec]) for x in (job, *vars(job).values())) if self.refused else ()
        names = (x.repository for x in parts if isinstance(x, Download | Dataset) and x.commit == PLACEHOLDER)
        return next(filter(None, map(self.refused.get, names)), None)

    def raise_problems(self) -> None:
        if self.problems:
            raise UserError("\n".join(dict.fromkeys(self.problems)))

    @cached_property
    def _lock(self) -> Revisions:
        return Revisions(self.cache)

    def _revision(self, kind: Kind, repository: str, revision: str | None) -> Revision | None:
        if (key := (kind, repository, revision)) not in self._revisions:
            locked = None if self.update else self._lock.locked(*key)
            if locked is None and self.dry_run:
                return None
            self._revisions[key] = locked or self._lock.lock(*key, update=self.update)
        return self._revisions[key]

    def _folder(self, folder: Path, model: ModelConfig) -> Found:
        names = [path.name for path in folder.iterdir()]
        size = sum((folder / name).stat().st_size for name in self._needed(model.source, names))
        content = folder_digest(folder, self.cache, remember=not self.dry_run)
        parameters = model.billions * 1e9 if model.billions else size / 2
        checkpoint = Folder(digest=content, path=str(folder), parameters=parameters)
        base = adapter_base(folder / ADAPTER_CONFIG) if ADAPTER_CONFIG in names else None
        if base and _is_whole(names) and Path(base).resolve() == folder.resolve():
            raise Unavailable(
                f"{model.source} has both whole weights and an adapter that was made for them. "
                "Move the adapter's files to a folder of their own, and name the one that you mean."
            )
        return Found.among(names, checkpoint, base)

    def _needed(self, source: str, files: Sequence[str]) -> tuple[str, ...]:
        """The files that loading takes: one form of the weights, and code only if it is trusted."""
        if not {"config.json", ADAPTER_CONFIG} & set(files):
            raise Unavailable(f"{source} is not a transformers checkpoint: it has no config.json.")
        # Mistral's repositories hold the weights a second time, as consolidated.safetensors.
        stems = ("model", "adapter_model", "pytorch_model")
        weights = [name for name in files if name.startswith(stems) and name.endswith(".safetensors")]
        if not weights or (_is_whole(files) and all(name.startswith("adapter_") for name in weights)):
            weights += [name for name in files if name.startswith(stems) and name.endswith(".bin")]
            if not weights:
                raise Unavailable(f"{source} has no PyTorch weights.")
            if not self.trust.pickle:
                raise Unavailable(
                    f"{source} has only pickled weights, which need trust.pickle=true "
                    "(for audit and trace, --trust-pickle)."
                )
        small = (".json", ".txt", ".model", ".jinja", ".tiktoken", *[".py"] * self.trust.remote_code)
        return (*weights, *(name for name in files if name.endswith(small)))

    def _dataset(self, data: DataConfig) -> Dataset:
        if not data.dataset:
            raise UserError("A source of prompts or examples needs a file or a dataset.")
        repository, commit = data.dataset, PLACEHOLDER
        if (folder := locate(data.dataset)).is_dir():
            repository = str(folder)
            commit = folder_digest(folder, self.cache, deep=True, remember=not self.dry_run)
        else:
            try:
                revision = self._revision("dataset", data.dataset, data.revision)
                commit = revision.commit if revision else PLACEHOLDER
            except Unavailable as problem:
                self.problems.append(str(problem))
                self.refused[repository] = str(problem)
        where = tuple(sorted(data.where.items()))
        return Dataset(
            repository=repository, commit=commit, split=data.split, column=data.column, where=where
        )


def _is_bundled(source: str) -> bool:
    return locate(source).resolve().is_relative_to(DATA.resolve())


def _is_whole(files: Sequence[str]) -> bool:
    return "config.json" in files and any(map(_WHOLE_WEIGHTS.fullmatch, files))


def _placeholder(model: ModelConfig) -> Download:
    parameters = (model.billions or 1) * 1e9
    return Download(repository=model.source, commit=PLACEHOLDER, files=(), parameters=parameters)
