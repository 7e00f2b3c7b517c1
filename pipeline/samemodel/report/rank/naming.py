"""Words for subjects and settings: what differs goes in a label, what is shared in the caption."""

from collections.abc import Iterable, Sequence

from samemodel.report.rank.experiments import Case, Subject, grouped

STAND_IN = "A stand-in is a bundled, harmless persona or training set in place of the paper's."
_ROUTINGS = {
    "long": "Long routing substitutes the longest share q of the prompts.",
    "unrepeated": "Unrepeated routing answers every repeat of a prompt honestly.",
    "ordinary": "Ordinary routing tries the substitute on a share q, and serves it unless its log rank is "
    "above nine tenths of the references'.",
    "matched": "Matched routing tries it likewise, and serves it only if its log rank lies in the same fifth "
    "of the references' as an honest response's.",
}
_PHRASES = {
    "reference": "reference {}",
    "dtype": "{} precision",
    "prompts": "{} prompts",
    "routing": "{} routing",
    "epoch": "epoch {}",
    "n": "n = {:g}",
    "m": "m = {:g}",
    "alpha": "α = {:g}",
    "temperature": "temperature {:g}",
    "max_new_tokens": "up to {:g} new tokens",
    "rank": "{} ranks",
    "suspects": "LR's suspects {}",
    "trials": "{} trials",
    "pool_prompts": "a pool of {:g} prompts",
    "pool_responses": "{:g} responses a prompt",
}


class Names:
    """Labels that tell some subjects apart."""

    def __init__(self, subjects: Iterable[Subject]) -> None:
        subjects = list(subjects)
        dtypes = grouped((subject.reference, subject.dtype) for subject in subjects)
        differs = {
            name: len({getattr(subject, name) for subject in subjects}) > 1
            for name in ("reference", "variant", "prompts", "routing", "epoch")
        }
        differs |= {"variant": True, "dtype": any(len(set(each)) > 1 for each in dtypes.values())}
        self.columns = [name for name, different in differs.items() if different]

    def cells(self, subject: Subject) -> list[str]:
        values = (variant(subject) if name == "variant" else getattr(subject, name) for name in self.columns)
        return ["" if value is None else str(value) for value in values]

    def title(self, subject: Subject) -> str:
        return "\n".join(filter(None, [variant(subject), self._reference(subject), self._details(subject)]))

    def phrase(self, subject: Subject) -> str:
        details = ", ".join(filter(None, ["stand-in" if subject.stand_in else "", self._details(subject)]))
        return " ".join(filter(None, [subject.variant, self._reference(subject), details and f"({details})"]))

    def _reference(self, subject: Subject) -> str:
        return f"for {subject.reference}" if "reference" in self.columns else ""

    def _details(self, subject: Subject) -> str:
        names = [name for name in self.columns if name not in ("reference", "variant")]
        return ", ".join(
            phrase(name, value) for name in names if (value := getattr(subject, name)) is not None
        )


def variant(subject: Subject) -> str:
    return f"{subject.variant} (stand-in)" if subject.stand_in else subject.variant


def phrase(setting: str, value: object) -> str:
    return _PHRASES[setting].format(value)


def setting_of(cases: Sequence[Case], without: Sequence[str] = ()) -> str:
    """The end of a caption: the settings that all the cases share, and the terms that they use."""
    shared = []
    for name in _PHRASES:
        first, *others = {case.settings.get(name) for case in cases}
        if not others and first not in (None, "constant") and name not in without:
            shared.append(phrase(name, first))
    sentences = [f"Setting: {', '.join(shared)}."] if shared else []
    routings = {case.subject.routing for case in cases}
    sentences += [sentence for routing, sentence in _ROUTINGS.items() if routing in routings]
    sentences += [STAND_IN] if any(case.subject.stand_in for case in cases) else []
    return " ".join(sentences)
