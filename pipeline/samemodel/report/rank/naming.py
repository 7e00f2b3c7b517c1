"""Words for subjects and settings: what differs goes in a label, what is shared in the caption."""

from collections.abc import Sequence

from samemodel.report.run import Row, distinct, grouped

STAND_IN = "A stand-in is a bundled, harmless persona or training set in place of the paper's."
_SUBJECT = ("reference", "variant", "prompts", "routing", "epoch")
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
    "suspects": "suspects {}",
    "trials": "{} trials",
    "pool_prompts": "a pool of {:g} prompts",
    "pool_responses": "{:g} responses a prompt",
}


def label_columns(rows: Sequence[Row]) -> list[str]:
    """The columns that tell these rows' subjects apart. The variant is always one."""
    differs = {name: len(distinct(rows, name)) > 1 for name in _SUBJECT} | {"variant": True}
    differs["dtype"] = len(grouped(rows, "reference", "dtype")) > len(distinct(rows, "reference"))
    return [name for name, different in differs.items() if different]


def labelled(rows: Sequence[Row], **further: str) -> tuple[list[Row], dict[str, str]]:
    """The rows and the labels of a table of them."""
    labels = {name: f"{{{name}}}" for name in label_columns(rows)} | further
    return [row | {"variant": variant(row)} for row in rows], labels


def subject(row: Row, columns: Sequence[str], separator: str = "\n") -> str:
    reference = f"for {row['reference']}" if "reference" in columns else ""
    return separator.join(filter(None, [variant(row), reference, details(row, columns)]))


def details(row: Row, columns: Sequence[str]) -> str:
    names = [name for name in columns if name not in ("reference", "variant") and row[name] is not None]
    return ", ".join(phrase(name, row[name]) for name in names)


def variant(row: Row) -> str:
    return f"{row['variant']} (stand-in)" if row["stand_in"] else row["variant"]


def phrase(setting: str, value: object) -> str:
    return _PHRASES[setting].format(value)


def setting_of(rows: Sequence[Row], without: Sequence[str] = ()) -> str:
    """The end of a caption: the settings that all the rows share, and the terms that they use."""
    shared = []
    for name in _PHRASES:
        values = distinct(rows, name)
        if len(values) == 1 and values[0] not in (None, "constant") and name not in without:
            shared.append(phrase(name, values[0]))
    sentences = [f"Setting: {', '.join(shared)}."] if shared else []
    sentences += [sentence for routing, sentence in _ROUTINGS.items() if routing in distinct(rows, "routing")]
    sentences += [STAND_IN] if any(distinct(rows, "stand_in")) else []
    return " ".join(sentences)
