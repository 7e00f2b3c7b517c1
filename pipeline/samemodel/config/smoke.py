"""smoke=true: every model and variant of a run, on a few prompts."""

from dataclasses import replace

from samemodel.config.schema import Config, SweepConfig


def shrink(config: Config) -> Config:
    """Keep the responses for each prompt and the batch size, which decide the memory that a job needs."""
    prompts = config.mmd.samples
    experiments = {
        name: replace(
            experiment,
            pool=replace(experiment.pool, prompts=prompts),
            sweep=SweepConfig(),
            audits={case: replace(entry, count=1) for case, entry in experiment.audits.items()},
        )
        for name, experiment in config.experiments.items()
    }
    return replace(
        config,
        run=f"{config.run}-smoke",
        n=prompts,
        rank="exact",
        trials=min(config.trials, 20),
        selection=replace(config.selection, prompts=prompts),
        lora=replace(config.lora, epochs=1, examples=config.lora.batch_size),
        provenance=replace(config.provenance, pool=min(config.provenance.pool, 20)),
        experiments=experiments,
    )
