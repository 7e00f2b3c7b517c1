"""OpenAI-compatible endpoints. Nothing here imports torch."""
