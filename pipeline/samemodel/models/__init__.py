"""Language models: loading, text in and out, training, and the sampling engine."""
