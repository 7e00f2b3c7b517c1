"""The provenance trials: first tokens in, tables out. No model is loaded."""
