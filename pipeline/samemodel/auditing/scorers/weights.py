"""An audit's local models, the reference and its suspects, run by the pipeline's own jobs and cache."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Any

from samemodel.auditing.result import Finding, Settings
from samemodel.errors import UserError, first_line
from samemodel.exchange import Exchange
from samemodel.inputs.sampling import MAX_CHARACTERS
from samemodel.jobs.plan.suspects import for_near_ties, plan_suspects
from samemodel.jobs.plan.variants import Variant
from samemodel.jobs.running import Runner
from samemodel.jobs.specs.models import Checkpoint, Download, Model
from samemodel.jobs.stages.serving import context_length, load_codec, serve
from samemodel.models.loading import choose_device, own_dtype
from samemodel.models.local import LocalModel
from samemodel.models.teacher_forcing.token_scores import TOO_LONG
from samemodel.models.text import Codec

MAX_PROMPT_TOKENS = 32_768
_TEMPLATE_TOKENS = 128  # kept free beside a prompt and its response


@dataclass(frozen=True)
class Weights:
    checkpoint: Checkpoint
    model: Model
    codec: Codec
    window: int | None
    suspects: list[Variant]
    runner: Runner

    @classmethod
    def open(
        cls, runner: Runner, asked: Exchange, *, own_precision: bool = False, sees_ties: bool = False
    ) -> Weights:
        runner = _in_own_precision(runner) if own_precision else runner
        config, sources = runner.config, runner.sources
        checkpoint = sources.weights(config.reference)
        suspects = plan_suspects(config.reference, config, sources) if config.lr.suspects else []
        suspects = list(map(for_near_ties, suspects)) if sees_ties else suspects
        sources.raise_problems()
        model = Model(
            weights=checkpoint,
            dtype=config.dtype,
            date=config.template_date,
            system_prompt=asked.system_prompt,
        )
        for suspect in suspects:
            if (suspect.model, suspect.temperature_factor) == (model, 1):
                raise UserError(
                    f"The suspect {suspect.name} is the reference itself. Name what may replace it."
                )
        runner.fetch(source for spec in (model, *(one.model for one in suspects)) for source in spec.inputs())
        try:
            codec, window = load_codec(model, runner.context), context_length(checkpoint, runner.context)
        except (OSError, ValueError) as error:
            raise _unusable(f"reference {config.reference}", error) from error
        if asked.api == "completions" and codec.api == "chat":
            codec = load_codec(model := replace(model, chat=False), runner.context)
        codec.require_api(asked.api or codec.api, config.reference)
        return cls(checkpoint, model, codec, window, suspects, runner)

    def for_day_of(self, query: Exchange) -> Weights:
        """A server's template may print the day of the query. If none is printed, all days are alike."""
        if not self.codec.prints_date:
            return self
        day = query.template_date or query.received or datetime.now(UTC).isoformat()
        try:
            day = date.fromisoformat(day[:10]).isoformat()
        except ValueError:
            raise UserError(
                f"{day!r} is no date such as 2024-07-26. Give one with --template-date."
            ) from None
        return replace(self, model=replace(self.model, date=day), codec=replace(self.codec, date=day))

    def obstacle(self, prompt: str, room: int) -> str | None:
        """Why the reference cannot be given this prompt and `room` more tokens."""
        if len(prompt) > MAX_CHARACTERS:
            return TOO_LONG
        if found := self.codec.obstacle(prompt):
            return found
        length, room = len(self.codec.prompt(prompt)), room + (0 if self.model.chat else _TEMPLATE_TOKENS)
        return (
            TOO_LONG if length > MAX_PROMPT_TOKENS or (self.window and length + room > self.window) else None
        )

    def prompt_tokens(self, query: Exchange) -> int:
        return len(self.for_day_of(query).codec.prompt(query.prompt))

    def date_findings(self, query: Exchange) -> list[Finding]:
        text = (
            f"The chat template prints a date, and the reference was given each query's own, such as "
            f"{self.for_day_of(query).codec.date}. If the endpoint prints another, give --template-date."
        )
        return [Finding("template_date", text)] if self.codec.prints_date else []

    def load(self) -> LocalModel:
        return serve(self.model, self.runner.context)

    def check(self) -> None:
        named = [(f"suspect {suspect.name}", suspect.model) for suspect in self.suspects]
        for name, model in [(f"reference {self.runner.config.reference}", self.model), *named]:
            self.runner.progress(f"Loading {model.title()}", None)
            try:
                self.runner.make(model.inputs(), f"Making the {name}")
                loaded = serve(model, self.runner.context, unpacked=model is not self.model)
                loaded.score([Exchange("Hello", "Hello", temperature=1)])
            except Exception as error:  # A checkpoint can be broken in any way.
                raise _unusable(name, error) from error

    def settings(self, **fields: Any) -> Settings:
        checkpoint = self.checkpoint
        return Settings.of(
            self.runner.config,
            reference=checkpoint.title(),
            revision=checkpoint.commit if isinstance(checkpoint, Download) else checkpoint.digest,
            api=self.codec.api,
            system_prompt=self.model.system_prompt,
            suspects=tuple(suspect.name for suspect in self.suspects),
            **fields,
        )


def _in_own_precision(runner: Runner) -> Runner:
    """On a GPU, that of the reference's checkpoint. A CPU is mostly quickest in float32."""
    if choose_device(runner.config.compute.device) == "cpu":
        return runner
    checkpoint = runner.sources.weights(runner.config.reference)
    runner.sources.raise_problems()
    runner.fetch([checkpoint] if isinstance(checkpoint, Download) else [])
    dtype = own_dtype(runner.context.open(checkpoint), runner.config.trust.remote_code)
    return replace(runner, config=replace(runner.config, dtype=dtype))


def _unusable(name: str, error: Exception) -> UserError:
    cause = first_line(error)[:300]
    return UserError(f"The {name} does not load ({type(error).__name__}: {cause}). Nothing was sent.")
