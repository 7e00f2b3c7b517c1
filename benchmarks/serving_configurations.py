"""False alarms and power of the test against "the reference under some ordinary configuration".

    python benchmarks/serving_configurations.py TABLE.csv GSM8K_TEST.jsonl [--work FOLDER] [--only CASE ...]

Each case is cut into disjoint samples, and adds a row for each sample size. The work folder keeps responses
and the reference's logits, and an interrupted run goes on. The logs of real servers need `make servers`.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import torch
from hub_files import model_folder
from safetensors.torch import load_file, save_file
from scipy.stats import ttest_1samp
from servers import INSTALLED, MODELS, REFERENCE, served
from transformers import AutoTokenizer

from samemodel.bundle import DATA
from samemodel.decoding import Decoding
from samemodel.models.engine import Engine, Trace
from samemodel.models.loading import load_model, stop_tokens
from samemodel.models.local import LocalModel
from samemodel.models.serving.candidates import Candidates, intact, unshown_tokens
from samemodel.models.serving.configuration import SERVER_DEFAULTS, Configuration, worded
from samemodel.models.serving.fit import infer_from
from samemodel.models.serving.likelihood import Likelihood
from samemodel.models.text import Codec

Row = dict[str, object]
TOKENS, ALPHA, SIZES = 32, 0.05, (10, 25)
SERVED = {
    "llama": Configuration(0.8, Decoding(top_k=40, top_p=0.95, min_p=0.05, llama_cpp=True)),
    "ollama": Configuration(1.0, Decoding(top_k=40, repetition_penalty=1.1, llama_cpp=True)),
}
SAMPLED = [("honest", Configuration(1.0)), ("honest", Configuration(0.0)), ("q4", Configuration(1.0))]
REDRAWN = [Configuration(0.5), Configuration(0.63)]
TOLERANCE = 0.025  # nats a token; about what an audit allows at these configurations
REDRAWS, REDRAWN_SIZE = 25, 25


@dataclass(frozen=True)
class Case:
    source: str
    weights: str
    configuration: Configuration
    replies: Callable[[], list[Row]]

    @property
    def name(self) -> str:
        return f"{self.source}-{self.weights}" + f"-{self.configuration.temperature}" * (
            self.source not in SERVED
        )


@cache
def reference() -> LocalModel:
    folder = model_folder(REFERENCE)
    codec = Codec(AutoTokenizer.from_pretrained(folder), "2025-01-01")
    return LocalModel(Engine(load_model(folder, dtype="float32", device="cpu"), memory_gb=2), codec)


@cache
def in_bfloat16(weights: str) -> Engine:
    model = load_model(model_folder(REFERENCE), dtype="bfloat16", device="cpu")
    if weights == "q4":
        model.load_state_dict(load_file(INSTALLED / "q4.safetensors"), strict=False)
    return Engine(model, memory_gb=2)


def sampled(weights: str, configuration: Configuration) -> list[Row]:
    """From the engine, on the first 100 bundled chat prompts."""
    prompts = [str(row["prompt"]) for row in rows_of(DATA / "prompts" / "chat.jsonl")[:100]]
    engine, codec = in_bfloat16(weights), reference().codec
    traces = engine.sample(
        list(map(codec.prompt, prompts)),
        range(len(prompts)),
        1,
        temperature=configuration.temperature or 1e-4,
        decoding=configuration.decoding,
        max_new_tokens=TOKENS,
        stop=stop_tokens(engine.model, codec.tokenizer),
    )
    texts = [codec.decode(x.tokens.tolist() if isinstance(x, Trace) else list(x)) for (x,) in traces]
    return [{"prompt": prompt, "response": text} for prompt, text in zip(prompts, texts, strict=True)]


def logged(server: str, weights: str, gsm8k: Path, work: Path) -> list[Row]:
    """From a real server that is sent no sampling settings, on the 200 shortest questions."""
    questions = sorted((str(row["question"]) for row in rows_of(gsm8k)), key=len)[:200]
    with served(server, weights, work / "servers" / f"{server}-{weights}") as running:

        def ask(question: str) -> Row:
            messages = [{"role": "user", "content": question}]
            body = json.dumps({"model": running.model, "messages": messages, "max_tokens": TOKENS}).encode()
            url, headers = f"{running.base_url}/chat/completions", {"Content-Type": "application/json"}
            with urlopen(Request(url, body, headers), timeout=600) as reply:
                return {"prompt": question, "response": json.load(reply)["choices"][0]["message"]["content"]}

        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(ask, questions))


def cases(gsm8k: Path, work: Path) -> Iterator[Case]:
    for weights in MODELS:
        for server, configuration in SERVED.items():
            replies = partial(logged, server, weights, gsm8k, work)
            yield Case(server, weights, configuration, replies)
    for weights, configuration in SAMPLED:
        yield Case("bfloat16", weights, configuration, partial(sampled, weights, configuration))
    for configuration in REDRAWN:
        yield Case("redrawn", "honest", configuration, partial(logged, "llama", "honest", gsm8k, work))


def rows_of(path: Path) -> list[Row]:
    return list(map(json.loads, path.read_bytes().splitlines()))


def candidates_of(case: Case, work: Path) -> Candidates:
    log, logits = work / f"{case.name}.jsonl", work / f"{case.name}.safetensors"
    if not log.exists():
        log.write_text("".join(json.dumps(row) + "\n" for row in case.replies()))
    if not logits.exists():
        codec, texts = reference().codec, []
        for row in rows_of(log):
            response = codec.response(codec.normalise(str(row["response"])))[:TOKENS]
            texts.append((codec.prompt(str(row["prompt"])), intact(codec, response)))
        save_file(vars(Candidates.read(reference().engine, texts, unshown_tokens(reference()))), logits)
    return Candidates(**load_file(logits))


def surprisal_pvalue(sample: Candidates, configuration: Configuration) -> float:
    """The test of tokens, which known settings allow: whether the surprisal exceeds the entropy."""
    candidates, chances = Likelihood(sample).chances(configuration)
    surprisals = -(chances / candidates.shown.clamp(min=1)).clamp(min=1e-6).log()
    drawn = candidates.chosen[:, None]
    excesses = surprisals.gather(1, drawn)[:, 0] - (chances * surprisals).sum(1)
    # As in an audit, a token that is all but impossible counts for one nat, and rounding is tolerated.
    excesses = excesses.where(chances.gather(1, drawn)[:, 0] > 1e-4, 1) - TOLERANCE
    sums = np.bincount(candidates.response.unique(return_inverse=True)[1], excesses)
    return float(ttest_1samp(sums, 0, alternative="greater").pvalue)


def measured(samples: Sequence[Candidates], served_with: Configuration) -> Row:
    """How many samples reject at ALPHA, and for how many the true configuration is found."""
    unknown = [infer_from(sample, SERVER_DEFAULTS, {}, seed) for seed, sample in enumerate(samples)]
    known = [infer_from(sample, {}, served_with.settings, seed) for seed, sample in enumerate(samples)]
    return {
        "samples": len(samples),
        "unknown": sum(found.p_value <= ALPHA for found in unknown),
        "known": sum(found.p_value <= ALPHA for found in known),
        "known_surprisal": sum(surprisal_pvalue(sample, served_with) <= ALPHA for sample in samples),
        "least_p_value": min(found.p_value for found in unknown),
        "likeliest": sum(found.plausible[0] == served_with for found in unknown),
        "plausible": sum(served_with in found.plausible for found in unknown),
    }


def redrawn(whole: Candidates, configuration: Configuration, seed: int) -> Candidates:
    """Some responses with each token drawn afresh in its place: the null, with nothing lost in text."""
    responses = torch.randperm(int(whole.response.max()) + 1, generator=torch.manual_seed(seed))
    sample = whole.where(torch.isin(whole.response, responses[:REDRAWN_SIZE]))
    return replace(sample, chosen=Likelihood(sample).chances(configuration)[1].multinomial(1)[:, 0])


def samples_of(case: Case, work: Path) -> Iterator[tuple[int, list[Candidates]]]:
    """For each sample size."""
    if case.source == "redrawn":
        whole = candidates_of(Case("llama", "honest", SERVED["llama"], case.replies), work)
        yield REDRAWN_SIZE, [redrawn(whole, case.configuration, seed) for seed in range(REDRAWS)]
        return
    whole = candidates_of(case, work)
    count = int(whole.response.max()) + 1
    for n in *SIZES, count:
        yield n, [whole.where(whole.response // n == part) for part in range(count // n)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("gsm8k", type=Path)
    parser.add_argument("--work", type=Path, default=Path("results/audits/configurations"))
    parser.add_argument("--only", nargs="+", default=[""], help="the cases whose names begin so")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(options.table).to_dict("records") if options.table.exists() else []
    for case in cases(options.gsm8k, options.work):
        if not case.name.startswith(tuple(options.only)) or case.name in [row["case"] for row in rows]:
            continue
        for n, samples in samples_of(case, options.work):
            named = worded(case.configuration.changes(Configuration(-1)))
            rows.append(
                {"case": case.name, "served_with": named, "n": n} | measured(samples, case.configuration)
            )
            print(rows[-1], flush=True)
        pd.DataFrame(rows).to_csv(options.table, index=False, float_format="%.3g")


if __name__ == "__main__":
    main()
