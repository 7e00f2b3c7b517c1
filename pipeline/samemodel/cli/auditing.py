"""Judging replies against a reference, in this process, with the pipeline's own jobs and cache."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

import huggingface_hub.constants
import pandas as pd
from rich.console import Console
from transformers import AutoConfig

from samemodel.cli import audit_suspects
from samemodel.cli.querying import shown
from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.models.text import Codec
from samemodel.plan.audit import plan_references
from samemodel.plan.sources import Sources
from samemodel.plan.suspects import plan_suspects, plan_suspicion
from samemodel.plan.variants import Variant
from samemodel.report.audit import Audit, Part, Settings, Usage
from samemodel.specs.job import Runtime
from samemodel.specs.models import Checkpoint, Download, Model
from samemodel.specs.responses import Generate
from samemodel.stages import diagnosis
from samemodel.stages.context import Context, make
from samemodel.stages.pvalues import Tests, shares_of
from samemodel.stages.received import prints_date, require_api, scored_replies
from samemodel.stages.responses import read_responses
from samemodel.stages.screening import screen
from samemodel.stages.serving import load_codec, serve
from samemodel.stats.missing import known_ranks
from samemodel.store.replies import Reply
from samemodel.store.spec import Spec, ancestry

_TEMPLATE_TOKENS = 128  # kept free beside a prompt and its response


@dataclass(frozen=True)
class Judgement:
    audit: Audit
    replies: list[Reply]  # with what screening found wrong in them
    probe_prompts: list[str]
    artifacts: list[str]


@dataclass(frozen=True)
class Reference:
    weights: Checkpoint
    model: Model
    codec: Codec
    window: int | None
    suspects: list[Variant]
    config: Config
    context: Context
    console: Console

    @classmethod
    def open(
        cls, config: Config, sources: Sources, console: Console, *, api: str | None, system_prompt: str | None
    ) -> "Reference":
        weights = sources.weights(config.reference)
        suspects = plan_suspects(config.reference, config, sources) if config.lr.suspects else []
        sources.raise_problems()
        runtime = Runtime(
            cache_dir=str(sources.cache.root), device=config.compute.device, **vars(config.trust)
        )
        context = Context(runtime)
        model = Model(
            weights=weights, dtype=config.dtype, date=config.template_date, system_prompt=system_prompt
        )
        needed = [source for each in (model, *(one.model for one in suspects)) for source in each.inputs()]
        for job in ancestry(needed, skip=sources.cache.has):
            if job.network:
                console.print(f"Fetching {job.title()}")
                make(job, context)
        try:
            codec = load_codec(model, context)
            shape = AutoConfig.from_pretrained(context.open(weights), trust_remote_code=runtime.remote_code)
        except (OSError, ValueError) as error:
            raise _unusable(f"reference {config.reference}", error) from error
        if api == "completions" and codec.tokenizer.chat_template:
            codec = load_codec(model := replace(model, chat=False), context)
        if api:
            require_api(api, codec, config.reference)
        window = getattr(shape.get_text_config(), "max_position_embeddings", None)
        return cls(weights, model, codec, window, suspects, config, context, console)

    @property
    def api(self) -> str:
        return "chat" if self.codec.tokenizer.chat_template else "completions"

    @property
    def prints_date(self) -> bool:
        return prints_date(self.codec)

    @property
    def penalises_repeats(self) -> bool:
        """By its own settings, which many servers apply unless a request turns them off."""
        file = self.context.open(self.weights) / "generation_config.json"
        return file.exists() and json.loads(file.read_bytes()).get("repetition_penalty") not in (None, 1)

    def on(self, day: str | None) -> "Reference":
        """A server's template may print the day of the query. If none is printed, all days are alike."""
        if not self.prints_date:
            return self
        try:
            day = (date.fromisoformat(day[:10]) if day else datetime.now(UTC).date()).isoformat()
        except ValueError:
            raise UserError(
                f"{day!r} is no date such as 2024-07-26. Give one with --template-date."
            ) from None
        return replace(self, model=replace(self.model, date=day), codec=replace(self.codec, date=day))

    def fits(self, prompt: str) -> bool:
        room = self.config.max_new_tokens + (0 if self.model.chat else _TEMPLATE_TOKENS)
        return not self.window or len(self.codec.prompt(prompt)) + room <= self.window

    def check_loads(self) -> None:
        # Model jobs run offline, or importing bitsandbytes would fetch a compiled kernel from the hub.
        huggingface_hub.constants.HF_HUB_OFFLINE = True
        models = {f"reference {self.config.reference}": self.model}
        for name, model in (models | {f"suspect {each.name}": each.model for each in self.suspects}).items():
            self.console.print(f"Loading {model.title()}")
            try:
                for job in ancestry(model.inputs(), skip=self.context.cache.has):
                    make(job, self.context)
                serve(model, self.context).trace(["Hello"], [["Hello"]], temperature=1)
            except Exception as error:  # A checkpoint can be broken in any way.
                raise _unusable(name, error) from error

    def sample(self, prompts: Sequence[str]) -> list[Generate]:
        """Put these prompts' references in the cache."""
        blocks = plan_references(self.model, self.weights, prompts, self.config, self.context.cache.root)
        self._make(blocks, f"Sampling {self.config.m} references for each of {len(prompts)} prompts")
        return blocks

    def score(
        self, replies: Sequence[Reply], blocks: Sequence[Generate]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The replies and the references, both scored, and with their prompts in the same order."""
        rows = []
        with shown(self.console, "Scoring the responses") as bar:
            for done, block in enumerate(blocks):
                part = replace(self.context, progress=bar).part(done / len(blocks), (done + 1) / len(blocks))
                rows += scored_replies(replies, block, self.codec, part)
        references = [read_responses(self.context.open(block)) for block in blocks]
        return pd.DataFrame(rows), pd.concat(references, ignore_index=True)

    def judge(
        self, target: str, replies: Sequence[Reply], earlier: Mapping[str, str], test: str | None
    ) -> Judgement:
        config, blocks = self.config, self.sample([reply.prompt for reply in replies])
        targets, references = self.score(replies, blocks)
        screened = screen(targets, references, config.max_new_tokens, earlier)
        jobs: list[Spec] = [*blocks]
        ratios = share = None
        if self.suspects:
            suspicion = plan_suspicion(self.suspects, blocks, (), config)
            jobs += suspicion.inputs()
            self._make(jobs, "Sampling and scoring for the suspects")
            ratios = audit_suspects.score_replies(suspicion, targets, screened, self.context, self.console)
            share = audit_suspects.likeliest_share(suspicion.names, ratios, screened)
        tests = Tests(shares_of(test, has_suspects=bool(self.suspects)), config.seed, ratios)
        found = tests.each(screened)
        audit = Audit(
            target=target,
            p_value=tests.together(found).pvalue,
            least_p_value=tests.together(found).least,
            tests={name: Part(each.pvalue, tests.shares[name]) for name, each in found.items()},
            share=share,
            ranks=known_ranks(screened.target[:, 0], screened.reference, config.seed).tolist(),
            missing=screened.missing,
            findings=diagnosis.diagnose(screened, references, tests, config.alpha),
            settings=self._settings(),
            usage=Usage.of(replies),
        )
        probes = diagnosis.probe_prompts(screened.responses, references)
        errors = dict(zip(targets["prompt"], screened.errors, strict=True))
        marked = [replace(reply, error=errors[reply.prompt] or None) for reply in replies]
        return Judgement(audit, marked, probes, [spec.name for spec in ancestry(jobs)])

    def _make(self, specs: Sequence[Spec], title: str) -> None:
        if jobs := ancestry(specs, skip=self.context.cache.has):
            with shown(self.console, title) as bar:
                whole, done = replace(self.context, progress=bar), 0.0
                for job in jobs:
                    share = job.flops() / (sum(each.flops() for each in jobs) or 1)
                    make(job, whole.part(done, done := done + share))

    def _settings(self) -> Settings:
        config, weights = self.config, self.weights
        return Settings(
            reference=weights.title(),
            revision=weights.commit if isinstance(weights, Download) else weights.digest,
            dtype=config.dtype,
            api=self.api,
            temperature=config.temperature,
            max_new_tokens=config.max_new_tokens,
            system_prompt=self.model.system_prompt,
            template_date=self.model.date,
            m=config.m,
            alpha=config.alpha,
            seed=config.seed,
            suspects=[each.name for each in self.suspects],
            precisions=sorted({config.dtype, *config.lr.precisions}) if self.suspects else [],
        )


def _unusable(name: str, error: Exception) -> UserError:
    cause = str(error).strip().partition("\n")[0][:300]
    return UserError(f"The {name} does not load ({type(error).__name__}: {cause}). Nothing was sent.")
