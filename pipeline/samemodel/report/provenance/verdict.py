"""What `samemodel trace` says."""

from __future__ import annotations

from collections.abc import Sequence
from io import StringIO
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

from samemodel.report.content import printable

if TYPE_CHECKING:
    from samemodel.tracing.result import Traced

ENOUGH_MODELS = 8  # the fewest with which over 95% of the named parents were right, in results/hard
_BEYOND_SIBLINGS = 0.7  # a similarity; the closest published pair that was trained apart has 0.64
_NEARLY = 0.85


def further_columns(traced: Traced) -> dict[str, dict[str, str]]:
    """The cells that follow each model's similarity, by heading and model."""
    columns = {"blend": (traced.weights, "z.2f"), "embeddings": (traced.correlation, "z.3f")}
    return {
        heading: {name: format(values[name], form) if name in values else "–" for name in traced.similarity}
        for heading, (values, form) in columns.items()
        if values
    }


def key(traced: Traced) -> str:
    """What the further columns mean."""
    meanings = {
        "blend": "Blend is the model's coefficient in predicting the child's token.",
        "embeddings": "Embeddings is the correlation of its input embeddings with the child's.",
    }
    return " ".join(meanings[heading] for heading in further_columns(traced))


def as_text(traced: Traced) -> Group:
    further = further_columns(traced)
    headings = "similarity", "95% interval", *further
    numbers = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    table = Table(Column("model", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0))
    for name, (low, high) in traced.intervals.items():
        table.add_row(
            Text(printable(name if name in traced.candidates else f"{name} (control)")),
            f"{traced.similarity[name]:.3f}",
            f"{low:.3f} to {high:.3f}",
            *(cells[name] for cells in further.values()),
            style="bold" if name == traced.parent else None,
        )
    chosen = f", each the best of {traced.k}" if traced.k > 1 else ""
    heading = (
        f"Same first token as {traced.child}, on {traced.n_prompts:,} prompts{chosen}. {key(traced)}".rstrip()
    )
    notes = (Text(printable(f"Warning: {warning}"), style="yellow") for warning in warnings(traced))
    return Group(Text(printable(heading)), table, Text(printable(verdict(traced)), style="bold"), *notes)


def as_plain(traced: Traced) -> str:
    Console(file=(page := StringIO()), width=100, force_jupyter=False).print(as_text(traced))
    return page.getvalue().rstrip()


def verdict(traced: Traced) -> str:
    return _from_weights(traced) if traced.kin else _from_outputs(traced)


def _from_weights(traced: Traced) -> str:
    closest = traced.parent or traced.kin[0]
    alike = f"correlate at {traced.correlation[closest]:.3f}"
    if traced.evidence == "weights":
        return (
            f"{traced.child} looks derived from {closest}, by its weights: their embeddings {alike} "
            f"({_p(traced)}). Its outputs alone name {traced.outputs_parent or 'no parent'}."
        )
    if traced.parent:
        return (
            f"{traced.child} looks derived from {closest}. Their embeddings {alike}, but are no closer than "
            f"another listed model's, so the outputs decided ({_p(traced)}, alpha = {traced.alpha:g})."
        )
    if traced.family:
        return (
            f"{traced.child} is of the family of {_listed(traced.family)}: their embeddings {alike} with its "
            "own. Neither weights nor outputs can tell which of them is its parent."
        )
    if closest in traced.candidates:
        return f"No parent is named: the embeddings of {closest} {alike} with the child's, but {_p(traced)}."
    return (
        f"No candidate is named: the closest embeddings are those of {closest}, which is a control. "
        f"They {alike} with the child's, so the two are related."
    )


def _from_outputs(traced: Traced) -> str:
    (best, top), (second, next_best) = list(traced.similarity.items())[:2]
    p = _p(traced)
    if traced.parent:
        how = (
            "predicts its tokens with little help from any other listed model"
            if traced.weights
            else "is more similar to it than every other listed model"
        )
        return (
            f"{traced.child} looks derived from {traced.parent}, by its outputs: that model {how} "
            f"({p}, alpha = {traced.alpha:g})."
        )
    if traced.family:
        return (
            f"{traced.child} looks like one of the family of {_listed(traced.family)}, but no parent is "
            "named. Its outputs cannot decide whether it descends from a listed model of that family, or "
            "from a sibling that was trained apart on like data."
        )
    if traced.outputs_parent:
        return (
            f"No parent is named: the outputs point to {traced.outputs_parent}, but the embeddings show no "
            "kinship, and the child is too far from that model to be its student or a disguised copy."
        )
    if traced.withheld:
        return (
            f"No parent is named: {best} is clearly the most similar, but the evidence cannot tell descent "
            "from shared training data" + f" (for descent, {p})" * (traced.p_value < 1) + ". "
            f"{traced.child} may be its sibling, or a sibling's child. "
            "A child that was distilled or trained for long, or too few prompts, can give this verdict too."
        )
    if top == next_best:
        reason = f"{best} and {second} tie as the most similar"
    elif best not in traced.candidates:
        reason = f"the most similar model, {best}, is a control"
    elif traced.weights:
        reason = f"{best} is the most similar, but no model takes clearly most of the blend ({p})"
    else:
        reason = f"{best} is the most similar, but not clearly more so than {second} ({p})"
    return (
        f"No parent is named: {reason}. That is no proof of independence: heavy training can hide a parent."
    )


def warnings(traced: Traced) -> list[str]:
    found = _cautions_on_weights(traced) if traced.kin else _cautions_on_outputs(traced)
    if traced.unanswered:
        found.append(f"{traced.unanswered} prompts got no response, and were left out for every model.")
    if traced.k > 1:
        found.append("Selected prompts are not independent, so the p-value and intervals are only a guide.")
    if traced.k > 1 and traced.withheld:
        found.append("The guard withholds true parents more often on selected prompts. Try without --k.")
    return [*found, *(f"{name} was left out. {cause}" for name, cause in traced.left_out.items())]


def _cautions_on_weights(traced: Traced) -> list[str]:
    found = [
        "Weights show kinship, not direction. A related model may also descend from the child, "
        "or both from a model that is not listed."
    ]
    if traced.parent and (others := [name for name in traced.kin if name != traced.parent]):
        found.append(
            f"The child's weights are also related to those of {_listed(others)}. A grandchild has several "
            "ancestors, and a merge has several parents."
        )
    return found


def _cautions_on_outputs(traced: Traced) -> list[str]:
    found = []
    if traced.parent and traced.correlation:
        found.append(
            "The embeddings show no kinship. If the child descends from that model, its weights were "
            "rotated, trained for very long, or started afresh."
        )
    if traced.parent:
        found.append(
            "Shared training data can look like descent. A model that was trained apart on the same data, "
            "or a sibling of an unlisted parent, may be named in its place."
        )
    if (traced.parent or traced.family) and len(traced.similarity) < ENOUGH_MODELS:
        found.append(
            f"Only {len(traced.similarity)} models were compared: too few controls for a finding to mean "
            f"much, since one of any few is the closest. List {ENOUGH_MODELS} or more, like the child in "
            "size and domain."
        )
    if traced.parent and traced.k == 1 and traced.similarity[traced.parent] < 0.5:
        found.append(
            "The child is far from every listed model. Such a child is often given its parent's sibling."
        )
    if traced.withheld and not traced.family:
        found.append(
            f"Telling a child of {traced.withheld} from a sibling takes a relative of it on the list. If "
            "there is none, add a control from the same maker and data, such as another size."
        )
    if _lacks_witness(traced):
        found.append(
            "This list cannot support the verdict: no other model is nearly as similar to "
            f"{traced.parent} as the child is, so a sibling would be named too. Add a control from the "
            "same maker and data, such as another size."
        )
    return found


def _p(traced: Traced) -> str:
    return "p < 0.0001" if traced.p_value < 1e-4 else f"p = {traced.p_value:.2g}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _lacks_witness(traced: Traced) -> bool:
    if traced.parent is None or traced.nearest_witness is None:
        return False
    return traced.nearest_witness / _NEARLY < traced.similarity[traced.parent] < _BEYOND_SIBLINGS
