"""An audit's local models, the reference and its suspects, run by the pipeline's own jobs and cache."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain

import pandas as pd

from samemodel.auditing.measured import Measured
from samemodel.auditing.reasoning import Reasoning
from samemodel.auditing.score import scored_replies
from samemodel.auditing.screen import Screened, screen
from samemodel.auditing.verdict import Finding, Settings
from samemodel.errors import UserError, first_line
from samemodel.exchange import Exchange
from samemodel.inputs.sampling import MAX_CHARACTERS
from samemodel.jobs.plan.references import plan_references
from samemodel.jobs.plan.suspects import plan_suspect_scores, plan_suspects
from samemodel.jobs.plan.variants import Variant
from samemodel.jobs.running import Runner
from samemodel.jobs.specs.data import DataFile
from samemodel.jobs.specs.models import Checkpoint, Download, Model
from samemodel.jobs.specs.responses import Generate, SamplePrompts
from samemodel.jobs.stages.ratios import read_ratios
from samemodel.jobs.stages.responses import read_responses
from samemodel.jobs.stages.score_suspect import with_log_ratios
from samemodel.jobs.stages.serving import context_length, load_codec, serve
from samemodel.models.loading import choose_device, own_dtype
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from samemodel.stats.lr import expected_power
from samemodel.stats.pool import Ratios
from samemodel.stats.scores import ScoreFunction
from samemodel.store.spec import Spec, ancestry, digest

TOO_LONG = "too long for the reference"
_TEMPLATE_TOKENS = 128  # kept free beside a prompt and its response


@dataclass(frozen=True)
class Suspected:
    """The suspects that could be tested, with L for the responses and for the samples beside them."""

    names: tuple[str, ...] = ()
    ratios: Ratios | None = None
    findings: tuple[Finding, ...] = ()
    artifacts: tuple[str, ...] = ()  # all that the audit used


@dataclass(frozen=True)
class Reference:
    weights: Checkpoint
    model: Model
    codec: Codec
    window: int | None
    suspects: list[Variant]
    runner: Runner

    @classmethod
    def open(cls, runner: Runner, asked: Exchange) -> Reference:
        config, sources = runner.config, runner.sources
        weights = sources.weights(config.reference)
        suspects = plan_suspects(config.reference, config, sources) if config.lr.suspects else []
        sources.raise_problems()
        model = Model(
            weights=weights, dtype=config.dtype, date=config.template_date, system_prompt=asked.system_prompt
        )
        for each in suspects:
            if (each.model, each.temperature_factor) == (model, 1):
                raise UserError(f"The suspect {each.name} is the reference itself. Name what may replace it.")
        runner.fetch(source for each in (model, *(one.model for one in suspects)) for source in each.inputs())
        try:
            codec, window = load_codec(model, runner.context), context_length(weights, runner.context)
        except (OSError, ValueError) as error:
            raise _unusable(f"reference {config.reference}", error) from error
        if asked.api == "completions" and codec.api == "chat":
            codec = load_codec(model := replace(model, chat=False), runner.context)
        codec.require_api(asked.api or codec.api, config.reference)
        return cls(weights, model, codec, window, suspects, runner)

    def on(self, day: str | None) -> Reference:
        """A server's template may print the day of the query. If none is printed, all days are alike."""
        if not self.codec.prints_date:
            return self
        try:
            day = (date.fromisoformat(day[:10]) if day else datetime.now(UTC).date()).isoformat()
        except ValueError:
            raise UserError(
                f"{day!r} is no date such as 2024-07-26. Give one with --template-date."
            ) from None
        return replace(self, model=replace(self.model, date=day), codec=replace(self.codec, date=day))

    @property
    def api(self) -> str:
        return self.codec.api

    @property
    def prints_date(self) -> bool:
        return self.codec.prints_date

    def obstacle(self, prompt: str) -> str | None:
        """Why the reference cannot be given this prompt, in words that follow a count."""
        if len(prompt) > MAX_CHARACTERS:
            return TOO_LONG
        if found := self.codec.obstacle(prompt):
            return found
        room = self.runner.config.max_new_tokens + (0 if self.model.chat else _TEMPLATE_TOKENS)
        return TOO_LONG if self.window and len(self.codec.prompt(prompt)) + room > self.window else None

    def unfit(self, exchange: Exchange) -> str | None:
        return self.obstacle(exchange.prompt)

    def load(self) -> LocalModel:
        return serve(self.model, self.runner.context)

    def check_loads(self) -> None:
        named = [(f"suspect {each.name}", each.model) for each in self.suspects]
        for name, model in [(f"reference {self.runner.config.reference}", self.model), *named]:
            self.runner.progress(f"Loading {model.title()}", None)
            try:
                self.runner.make(model.inputs(), f"Making the {name}")
                loaded = serve(model, self.runner.context, unpacked=model is not self.model)
                loaded.score([Exchange("Hello", "Hello", temperature=1)])
            except Exception as error:  # A checkpoint can be broken in any way.
                raise _unusable(name, error) from error

    def foresee(self, queries: Sequence[Exchange]) -> None:
        """Say what power these queries have against each suspect. The audit reuses all that this samples."""
        if not self.suspects:
            return
        runner, dated = self.runner, self.on(queries[0].template_date)
        plan = plan_suspect_scores(self.suspects, dated.sample(queries), (), runner.config)
        runner.make(plan.inputs(), "Sampling and scoring for the suspects")
        ratios = read_ratios(replace(plan, targets=plan.own), runner.context)
        for index, name in enumerate(plan.names if runner.config.m > 1 else ()):
            whole, part = expected_power(ratios, index, (1, 0.25), runner.config.alpha / 2 / len(plan.names))
            text = f"Power of {len(queries)} queries against {name}: about {whole:.0%} if it answers all"
            runner.progress(f"{text}, and {part:.0%} if it answers a quarter.", None)

    def measure(self, exchanges: Sequence[Exchange]) -> Measured:
        blocks = self.sample(exchanges)
        return Measured(exchanges, *self.score(exchanges, blocks), blocks)

    def screen(
        self, measured: Measured, scores: Mapping[str, ScoreFunction], earlier: Mapping[str, str]
    ) -> Screened:
        limit = self.runner.config.max_new_tokens
        overran = any((each.max_tokens or 0) > limit for each in measured.exchanges)
        return screen(measured.targets, measured.references, limit, scores, earlier, overran=overran)

    def sample(self, queries: Sequence[Exchange]) -> tuple[Generate, ...]:
        """Put references in the cache, where every endpoint and file with these prompts finds them.

        Each query's references have its own temperature, cuts and penalties.
        """
        config, blocks = self.runner.config, list[Generate]()
        for temperature, decoding in dict.fromkeys((each.temperature, each.decoding) for each in queries):
            prompts = [x.prompt for x in queries if (x.temperature, x.decoding) == (temperature, decoding)]
            sample = SamplePrompts(
                source=DataFile(digest=digest(sorted(prompts)), path=str(self.runner.save_prompts(prompts))),
                reference=self.weights,
                date=self.model.date,
                max_tokens=10**9,
                reserve=0,
                count=len(prompts),
                seed=config.seed,
            )
            settings = {"temperature": temperature, "decoding": tuple(decoding.changed().items())}
            blocks += [replace(x, **settings) for x in plan_references(self.model, sample, config.m, config)]  # type: ignore[arg-type]
        self.runner.make(blocks, f"Sampling {config.m} references for each of {len(queries)} prompts")
        return tuple(blocks)

    def score(
        self, exchanges: Sequence[Exchange], blocks: Sequence[Generate]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The responses and the references, both scored, and with their prompts in the same order."""
        references = pd.concat(
            [read_responses(self.runner.context.open(x)) for x in blocks], ignore_index=True
        )
        if (reasoning := Reasoning.of(references, self.codec)).thinking:
            exchanges = reasoning.replies(exchanges, self._is_cut)
            joined = [
                Exchange(prompt, reasoning.joined(prompt, text), sample=sample)
                for prompt, sample, text in references[["prompt", "sample", "text"]].to_numpy()
            ]
            rejoined = self._scored(joined, blocks)
            references = rejoined.assign(
                raw=references["raw"], rejoined=rejoined["text"] != references["text"]
            )
        return self._scored(exchanges, blocks), references

    def _scored(self, exchanges: Sequence[Exchange], blocks: Sequence[Generate]) -> pd.DataFrame:
        work = partial(scored_replies, exchanges, self.codec)
        return pd.DataFrame(chain(*self.runner.map(work, blocks, "Scoring the responses")))

    def _is_cut(self, reply: Exchange) -> bool:
        """By the audit's own limit. A longer reply could hold a whole answer."""
        tokens = len(self.codec.response(reply.response or ""))
        return reply.finish_reason != "stop" and abs(tokens - self.runner.config.max_new_tokens) <= 2

    def score_suspects(
        self, blocks: Sequence[Generate], targets: pd.DataFrame, references: pd.DataFrame, cut: int | None
    ) -> Suspected:
        runner, kept, notes = self.runner, [], []
        texts = {*targets["text"], *references["text"]} if cut else ()
        for each in self.suspects:
            codec = load_codec(each.model, runner.context)
            if "rejoined" in references and references["rejoined"].any():
                reason = "the references' reasoning was joined again, which changed texts that it had scored."
                notes.append(Finding("suspect_left_out", f"The suspect {each.name} was not tested: {reason}"))
            elif all(codec.response(text) == self.codec.response(text) for text in texts):
                kept.append(each)
            else:  # It gives L for a whole text only, so it would tell the two sides apart by their lengths.
                reason = "it has another tokenizer, so it cannot score a text's first tokens alone."
                notes.append(Finding("suspect_left_out", f"The suspect {each.name} was not tested: {reason}"))
        ratios = None
        jobs: list[Spec] = [*blocks]
        if kept:
            plan = plan_suspect_scores(kept, blocks, (), runner.config)
            runner.make(jobs := [*jobs, *plan.inputs()], "Sampling and scoring for the suspects")
            scorers, title = [own[0].suspect for own in plan.own], "Scoring the responses under the suspects"
            ratios = read_ratios(
                plan, runner.context, runner.map(partial(with_log_ratios, targets), scorers, title), cut
            )
        artifacts = tuple(spec.name for spec in ancestry(jobs))
        return Suspected(tuple(each.name for each in kept), ratios, tuple(notes), artifacts)

    def settings(self, suspects: Sequence[str], exchanges: Iterable[Exchange]) -> Settings:
        config, weights = self.runner.config, self.weights
        return Settings.of(
            config,
            exchanges,
            reference=weights.title(),
            revision=weights.commit if isinstance(weights, Download) else weights.digest,
            api=self.codec.api,
            system_prompt=self.model.system_prompt,
            template_date=self.model.date,
            suspects=tuple(suspects),
            precisions=tuple(sorted({config.dtype, *config.lr.precisions})) if suspects else (),
        )


def in_own_precision(runner: Runner) -> Runner:
    """On a GPU, that of the reference's checkpoint. A CPU is mostly quickest in float32."""
    if choose_device(runner.config.compute.device) == "cpu":
        return runner
    weights = runner.sources.weights(runner.config.reference)
    runner.sources.raise_problems()
    runner.fetch([weights] if isinstance(weights, Download) else [])
    dtype = own_dtype(runner.context.open(weights), runner.config.trust.remote_code)
    return replace(runner, config=replace(runner.config, dtype=dtype))


def _unusable(name: str, error: Exception) -> UserError:
    cause = first_line(error)[:300]
    return UserError(f"The {name} does not load ({type(error).__name__}: {cause}). Nothing was sent.")
