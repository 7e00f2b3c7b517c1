"""The known models of a trace: who is a candidate, who a control, and who need not be run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from samemodel.bundle import DATA, locate
from samemodel.errors import UserError
from samemodel.tracing.asking import Name, Observed
from samemodel.tracing.fingerprints import Fingerprint, read_fingerprints

SHIPPED = DATA / "provenance" / "fingerprints"

_COPY = 0.99  # a similarity. A light fine-tune can pass 0.9, and its base must stay to be compared with it.


@dataclass(frozen=True)
class Lineup:
    """A sibling passes for a parent unless a relative of that parent stands by. So every model whose
    fingerprint covers the prompts is a control, listed or not, since it costs nothing.
    """

    candidates: list[str]
    listed: list[str]  # the candidates, and the controls that were asked for
    stored: dict[str, Fingerprint]
    prompts: Sequence[str]
    left_out: dict[str, str]

    @classmethod
    def of(
        cls,
        suspects: Sequence[str],
        controls: Sequence[str],
        folder: Name | None,
        prompts: Sequence[str],
        child: str | None,
    ) -> "Lineup":
        """With no `suspects`, the candidates are the models with a fingerprint, shipped or in `folder`."""
        library = read_fingerprints(SHIPPED) | (read_fingerprints(locate(str(folder))) if folder else {})
        candidates = list(suspects or library)
        listed = list(dict.fromkeys([*candidates, *controls]))
        # A model agrees with itself on every prompt, which says nothing of where it came from.
        itself = {name for name in (*listed, *library) if child and _is_same(name, child)}
        left_out = {name: "It is the child itself." for name in listed if name in itself}
        # A folder may have changed since its fingerprint was made.
        usable = (
            name for name in library if name not in itself and not (name in listed and locate(name).is_dir())
        )
        stored = {name: library[name] for name in usable if library[name].covers(prompts)}
        lineup = cls(candidates, [name for name in listed if name not in itself], stored, prompts, left_out)
        lineup._require_comparison({*lineup.listed, *stored})
        return lineup

    @property
    def to_run(self) -> list[str]:
        return [name for name in self.listed if name not in self.stored]

    def complete(self, run: Mapping[str, Observed]) -> dict[str, Observed]:
        """All known models, given those that were run."""
        stored = {
            name: Observed(found.tops(self.prompts), found.sketch) for name, found in self.stored.items()
        }
        observed = {**run, **stored}
        listed = {name: observed[name] for name in self.listed if name in observed}
        # A listed model may be a copy of an unlisted one, which would only tie with it.
        known = listed | {
            name: control
            for name, control in stored.items()
            if all(control.similarity(other) < _COPY for other in listed.values())
        }
        self._require_comparison(known)
        return known

    def _require_comparison(self, names: Collection[str]) -> None:
        if not set(names) & set(self.candidates):
            raise UserError(
                "No candidate parent is left but the child itself, or none can be used. List others."
            )
        if len(names) < 2:
            raise UserError(
                f"{min(names)} has no model to be compared with, and a similarity alone means nothing. "
                "List unrelated base models with --controls."
            )


def _is_same(name: str, other: str) -> bool:
    return locate(name).resolve() == locate(other).resolve()
