"""Each command of the manual: an audit or a trace on tiny models, and a run as a dry run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from live_endpoint import proxied
from samemodel.bundle import ROOT
from samemodel.config.compose import compose
from tiny_lineage import OPENINGS, write_lines
from tiny_logs import logged, saved

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, kind):
    return re.findall(rf"(?s)```{kind}\n(.*?)```", page.read_text())


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return list(filter(None, (shlex.split(line, comments=True) for line in lines)))


@pytest.fixture
def tiny(project, proxy, family, monkeypatch):
    """The files that the manual names, and what stands for each of its placeholders."""
    for text in (x for page in PAGES for x in blocks(page, "yaml")):
        (path := Path(text.splitlines()[0].removeprefix("# "))).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    logs = [logged(range(12), seed=seed) for seed in range(3)]
    for name, rows in zip("abc", logs, strict=True):
        saved(rows, f"{name}.jsonl")
    labels = [{"region": "east", "provider": name, "deployment": name} for name in "ab"]
    saved([row | label for rows, label in zip(logs, labels, strict=False) for row in rows])
    hosted = compose([]).hosted
    public = [x.file.format(name=name) for x in hosted.corpora.values() for name in x.endpoints.values()]
    for name in *public, *(series.file for series in hosted.series.values()):  # A plan only hashes them.
        (path := Path("DIR", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    write_lines(Path("eval.csv"), ["prompt,output", *(f"Question {i}?,ba" for i in range(12))])
    write_lines(Path("mine.csv"), ["prompt", *OPENINGS])
    write_lines(Path("bases.txt"), [family / "ada", family / "bob"])
    shutil.copytree(ROOT / "examples", "examples")
    for name in "quick", "small-360m":
        shutil.copytree(ROOT / "results/small-360m", f"results/{name}")
    Path("results/small").symlink_to(ROOT / "results/small")  # The manual only reads it.
    monkeypatch.setenv("PROVIDER_KEY", "not-a-key")
    models = dict.fromkeys(["MODEL", "distilbert/distilgpt2"], project.reference)
    with proxied(proxy.upstream) as other:
        yield models | {"URL": proxy.url, "OTHER_URL": other.url, "NAME": proxy.upstream.model}


@pytest.mark.parametrize("page", [each for each in PAGES if commands(each)], ids=lambda page: page.name)
def test_each_command_works(page, tiny, command):
    for program, *words in commands(page):
        if program == "make":
            assert re.search(rf"(?m)^{words[0]}:", (ROOT / "Makefile").read_text())
        elif program == "python":
            assert (ROOT / words[0]).is_file()
        elif program != "source":
            assert program == "samemodel"
            done = command(*small([tiny.get(word, word) for word in words]))
            assert done.status in (0, 3) or "NO VERDICT" in done.out, (words, done.err)


def small(words):
    name, *rest = words
    if "-m" in rest:
        return [*words, "--cfg=job"]
    if name in ("run", "prefetch") and "--cfg" not in rest:
        return ["status", *rest[: rest.index("--") if "--" in rest else None]]  # It plans, and does no job.
    of_files = "--responses" in rest and not any(word.startswith("--reference") for word in rest)
    more = {
        "audit": [
            *["--max-tokens=4"] * ("--max-tokens" not in rest),
            *["-n=6"] * (not of_files and not {"--series", "--responses"} <= set(rest)),
            *["--reference-samples=2"] * (not of_files and not {"tokens", "--temperature"} & set(rest)),
        ],
        "trace": ["--n-prompts=40"],
        "fingerprint": ["--n-prompts=40"],
        "prune": ["--yes"],
        "figures": ["style.dpi=50"],
    }
    return [*words, *more.get(name, [])]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], path
