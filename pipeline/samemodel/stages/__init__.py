"""One module a stage. Each has `run(spec, out, context)`, which fills the folder `out`."""
