"""Each command of the manual: an audit or a trace on tiny models, and a run as a dry run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from live_endpoint import proxied
from report_runs import Tables
from samemodel.bundle import PROFILES, ROOT
from tiny_lineage import OPENINGS, write_lines
from tiny_logs import logged, saved

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
REAL_MODELS = ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]


def name_of(page):
    return str(page.relative_to(ROOT))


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
    labels = [{"region": "east", "provider": name} for name in "ab"]
    saved([row | label for rows, label in zip(logs, labels, strict=False) for row in rows])
    write_lines(Path("mine.csv"), ["prompt", *OPENINGS])
    write_lines(Path("bases.txt"), [family / "ada", family / "bob"])
    shutil.copytree(ROOT / "examples", "examples")
    Tables().curves().write(Path("results/quick"))
    Path("results/small").symlink_to(ROOT / "results/small")  # The manual only reads it.
    monkeypatch.setenv("PROVIDER_KEY", "not-a-key")
    models = dict.fromkeys(["MODEL", *REAL_MODELS], project.reference)
    with proxied(proxy.upstream) as other:
        addresses = {"URL": proxy.url, "OTHER_URL": other.url, "TRUSTED_URL": other.url}
        yield models | addresses | {"NAME": proxy.upstream.model}


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name_of)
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
        overrides = rest[: rest.index("--") if "--" in rest else None]
        return ["status", *(word for word in overrides if word != "-n")]  # It plans, and does no job.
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


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings], path


def test_the_guides_profile_is_the_bundled_one_with_an_account():
    (shown,) = map(yaml.safe_load, blocks(ROOT / "docs/guides/run-on-a-cluster.md", "yaml"))
    assert shown.pop("default-resources").keys() == {"slurm_account", "slurm_partition"}
    assert shown == yaml.safe_load((PROFILES / "slurm/config.yaml").read_text())


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / path for path in re.findall(r"\]\(([^)#]*)\)", index.read_text())}
    assert listed == set(PAGES) - {ROOT / "README.md", index}
