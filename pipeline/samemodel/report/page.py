"""report.html: one page that needs no other file and no network."""

import base64
import hashlib
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2

from samemodel.report import scorecard
from samemodel.report.content import Content, Note, slug
from samemodel.report.run import Row, distinct, where
from samemodel.store.record import ExperimentRecord


@dataclass(frozen=True)
class Image:
    """A drawn figure."""

    title: str
    caption: str
    svg: bytes
    files: Sequence[str]

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


def page(
    contents: Sequence[Content],
    images: Mapping[str, Sequence[Image]],
    records: Mapping[str, ExperimentRecord],
    sources: Sequence[str],
    claims: Sequence[Row],
    headline: Sequence[Note],
) -> str:
    """The page, given each figure's images by its name, and the paths of the source tables."""
    sections = [section for content in contents for section in content.sections]
    parts = {
        title: [
            section
            for name in distinct(where(claims, source=source), "experiment")
            for section in sections
            if section.experiment == name
        ]
        for source, title in scorecard.PAPERS.items()
    }
    parts["Beyond the papers"] = [
        section for section in sections if section.experiment not in distinct(claims, "experiment")
    ]
    script = template("slider.js").render()
    return template("report.html").render(
        headline=headline,
        tally=scorecard.tally(claims),
        claims={title: where(claims, source=source) for source, title in scorecard.PAPERS.items()},
        rules=scorecard.RULES,
        parts={title: own for title, own in parts.items() if own},
        warned=[(section, note) for section in sections for note in section.findings if note.warning],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        published=[block for content in contents for block in content.published],
        left_out=[block for content in contents for block in content.left_out],
        images=images,
        records=records,
        sources=sources,
    )


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("samemodel.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"slug": slug, "duration": _duration, "alone": _alone}
    environment.tests["note"] = lambda block: isinstance(block, Note)
    return environment.get_template(name)


def _alone(command: str, experiment: str) -> str:
    """A run's command, for one of its experiments."""
    return re.sub(
        r"'experiment=\[.*?\]'|\bexperiment=all\b", lambda _: shlex.quote(f"experiment={experiment}"), command
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
