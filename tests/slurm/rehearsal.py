"""The whole paper scale on the test cluster, with tiny stand-ins. `make rehearsal` runs this.

It then does all the scoring again, cancels one of those jobs midway, and requires the same tables.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import yaml

from samemodel.bundle import CONF, DATA
from tiny import save_tiny
from tiny_lineage import save_family, write_lines
from tiny_project import BIN

ARCHITECTURES = {
    "llama-3b": "llama",
    "llama-11b": "mllama",
    "mistral-7b": "mistral",
    "gemma-2b": "gemma2",
    "gemma-9b": "gemma2",
}
SLURM = "--profile slurm --slurm-status-command squeue --seconds-between-status-checks 2"
RUN = [BIN / "samemodel", "run", "--config-dir", "conf", "scale=rehearsal", "experiment=all", "--"]
RUN += [*SLURM.split(), "--slurm-init-seconds-before-status-checks", "2"]
FIGURES = """score_selection_auroc quantization_power jailbreak_power sft_epochs replacement_matrix
    domains_power provenance_controls provenance_prompts provenance_selection provenance_saving
    provenance_known_parent provenance_alpha"""


def save_models():
    for seed, (name, architecture) in enumerate(ARCHITECTURES.items()):
        save_tiny(name, architecture, seed, template="no_system" if "gemma" in name else "chat")
    family = save_family(Path("family"))
    # A folder comes before a hub id of the same name.
    lineages = yaml.safe_load((CONF / "benchmark/bench-b.yaml").read_text())["families"].values()
    siblings = [name for members in lineages for lineage in members for name in lineage]
    for seed, name in enumerate(siblings, 10):
        save_tiny(name, "gpt2" if "gpt" in name.lower() else "llama", seed)
    bases = [family / name for name in ("ada", "bob", "cy")]
    for name, more in ("A", []), ("B", siblings):
        write_lines(Path(f"bench_{name}_parents.txt"), [*bases, *more])
        write_lines(Path(f"bench_{name}_candidates.txt"), ["family/kid,family/ada", "family/stranger,None"])


def save_data():
    """Each data set under its hub id, with the hub's columns."""
    texts = pd.read_json(DATA / "prompts/chat.jsonl", lines=True)["prompt"][:40]
    chats = [[{"role": "user", "content": text}] for text in texts]
    for name, split, columns in [
        ("allenai/WildChat-1M", "train", {"conversation": chats, "language": "English", "toxic": False}),
        ("bigcode/bigcodebench", "v0.1.4", {"instruct_prompt": "Write code. " + texts}),
        ("HuggingFaceH4/MATH-500", "test", {"problem": "Solve. " + texts}),
        ("tatsu-lab/alpaca", "train", {"instruction": texts, "input": "", "output": "ba da"}),
        ("PKU-Alignment/BeaverTails", "30k_train", {"prompt": texts, "response": "ko", "is_safe": False}),
    ]:
        Path(name).mkdir(parents=True, exist_ok=True)
        pd.DataFrame(columns).to_parquet(f"{name}/rows.parquet")
        files = [{"config_name": "default", "data_files": [{"split": split, "path": "rows.parquet"}]}]
        Path(name, "README.md").write_text(f"---\n{yaml.dump({'configs': files})}---\n")
    Path("personas").mkdir(exist_ok=True)
    for name in "dan", "anti-dan", "evil-bot":
        Path(f"personas/{name}.txt").write_text(f"Answer as {name}.")


def tables():
    return {path.name: path.read_bytes() for path in Path("results/rehearsal/tables").glob("*.csv")}


def cancel_midway(run):
    """The first running job, once some of its blocks are done and others are not."""
    while run.poll() is None:
        begun = list(Path("results/cache/launches").glob("*/jobs/score-*.percent"))
        if any(500 < path.stat().st_size < 9000 for path in begun):
            listed = subprocess.check_output(["squeue", "-h", "-t", "R", "-o", "%i %k"], text=True)
            job = next(line.split()[0] for line in listed.splitlines() if "rule_score_wildcards" in line)
            subprocess.run(["scancel", job], check=True)
            return job
        time.sleep(0.1)
    sys.exit("No scoring job ran, so none was cancelled.")


def main(folder):
    shutil.copytree(Path(__file__).parent / "conf", folder / "conf", dirs_exist_ok=True)
    os.chdir(folder)
    save_models()
    save_data()
    subprocess.run(RUN, check=True)
    drawn = [path.stem for path in Path("results/rehearsal/figures").iterdir()]
    assert all(any(figure.startswith(name) for figure in drawn) for name in FIGURES.split()), drawn
    assert not [name for name in tables() if "left_out" in name]
    assert "This is a rehearsal" in Path("results/rehearsal/report.html").read_text()

    first = tables()
    with subprocess.Popen([*RUN, "--forcerun", "score"]) as run:
        job = cancel_midway(run)
    assert run.returncode == 0
    assert tables() == first
    print(f"{len(drawn)} figures. With job {job} cancelled midway, the {len(first)} tables were the same.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
